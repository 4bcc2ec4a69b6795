from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logit

from analytics.accounts.diffusion import galuba_model
from analytics.accounts.diffusion.galuba_model import (
    MODEL_VARIANTS,
    ExposureCases,
    GalubaModel,
    SmoothFScore,
    compute_at_least_one,
    compute_linear_threshold,
    compute_share_probabilities,
    sample_training_cases,
)
from tests.analytics.accounts.diffusion.factories import make_link, make_predictor


def test_share_probabilities_match_published_formulas():
    cases = ExposureCases(*map(np.array, ([0], [0], [599], [0, 0], [0, 1])))
    delay = {"mu": np.log([300.0]), "log_sigma": np.log([1.5])}
    cdf = stats.lognorm(1.5, scale=300).cdf(600)
    values = {
        "influence": np.array([0.5, 0.2]),
        "external": np.array([0.1]),
        "virality": np.array([0.8]),
    }

    parameters = {name: logit(value) for name, value in values.items()} | delay
    actual, _ = compute_share_probabilities(compute_at_least_one, parameters, cases)
    assert actual == pytest.approx([(1 - 0.92 * 0.6 * 0.84) * cdf])

    parameters = values | delay | {"virality": np.log([0.8])}
    actual, _ = compute_share_probabilities(compute_linear_threshold, parameters, cases)
    assert actual == pytest.approx([cdf / (1 + np.exp(-0.8 * (0.1 + 0.5 + 0.2)))])


@pytest.mark.parametrize("name", MODEL_VARIANTS)
def test_gradient_matches_finite_differences(name):
    rng = np.random.default_rng(1)
    rows = [(int(rng.integers(5000)), f"u{rng.integers(8)}", make_link(i % 5)) for i in range(25)]
    follows = [(f"u{source}", f"u{target}") for source, target in rng.integers(8, size=(20, 2))]
    history = make_predictor(rows, follows).history
    cases, labels, weights = sample_training_cases(history)
    model = GalubaModel.from_history(replace(MODEL_VARIANTS[name], initial_values={}), history)
    objective = SmoothFScore(model, cases, labels, weights * rng.uniform(1, 3, len(weights)))

    point, evaluate = rng.normal(0, 0.5, objective.size), objective.compute_score_and_gradient
    steps = 1e-5 * np.eye(objective.size)
    expected = [(evaluate(point + step)[0] - evaluate(point - step)[0]) / 2e-5 for step in steps]
    assert evaluate(point)[1] == pytest.approx(expected, rel=1e-4, abs=1e-9)


@pytest.mark.parametrize(("name", "minimum"), [("at_least_one", 0.7), ("linear_threshold", 0.55)])
def test_fitted_influence_correlates_with_true_influence(simulation, evaluation, name, minimum):
    history = evaluation.history
    model = GalubaModel.from_history(MODEL_VARIANTS[name], history).fit(
        *sample_training_cases(history)
    )
    assert (
        np.corrcoef(model.influence, simulation.get_true_influence(history.graph))[0, 1] > minimum
    )


def test_sample_weights_estimate_population_totals(evaluation, monkeypatch):
    history, shares = evaluation.history, evaluation.history.shares

    def sum_weights():
        cases, labels, weights = sample_training_cases(history)
        return weights[labels].sum(), weights[~labels].sum(), weights[cases.case].sum()

    monkeypatch.setattr(galuba_model, "MAX_UNIFORM_PAIRS", 10**6)
    expected = sum_weights()
    assert expected[1] == len(shares.first_rows) * history.graph.account_count - len(shares)
    monkeypatch.setattr(galuba_model, "MAX_SAMPLE_SIZE", 4000)
    monkeypatch.setattr(galuba_model, "MAX_UNIFORM_PAIRS", 4000)
    assert sum_weights() == pytest.approx(expected, rel=0.05)
