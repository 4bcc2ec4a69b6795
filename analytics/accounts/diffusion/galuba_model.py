"""The models of Galuba et al. (2010), fitted by gradient ascent on a smooth F-score.

The probability that account i shares item u is A x T. T is the CDF of i's log-normal delay. A
depends on the influence a of each followee that shared u, external influence b and virality g:

    At-Least-One      A = 1 - (1 - g b) x product(1 - g a)
    Linear Threshold  A = sigmoid(g b + sum(g a))

Stored parameters are unconstrained. At-Least-One applies a sigmoid to a, b and g, and Linear
Threshold an exponential to g.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, ndtr

from analytics.accounts.diffusion.candidates import CANDIDATES_PER_SOURCE, TOP_RANKED_COUNT
from analytics.accounts.diffusion.history import SharingHistory
from analytics.accounts.diffusion.prefixes import CascadePrefixes, PrefixAccountPairs
from analytics.accounts.diffusion.shares import Shares
from analytics.accounts.sparse import get_unique_pairs, sum_by_group
from analytics.core.adam import Adam
from analytics.core.arrays import BoolArray, FloatArray, IntArray
from analytics.core.times import DAY, HOUR

MAX_SAMPLE_SIZE = 200_000  # of adoptions, and of exposures
MAX_UNIFORM_PAIRS = 50_000  # negatives from all (item, account) pairs, which are mostly alike

STEP_COUNT, LEARNING_RATE = 80, 0.1
L2_PENALTY = 0.03  # on individual offsets; without it one adoption makes an edge certain
NEXT_HORIZON_SECONDS, LATER_HORIZON_SECONDS = HOUR, 365 * DAY

# Arrays by parameter name: "influence", "external", "virality", "mu" and "log_sigma". Gathered for
# cases, "influence" has one value for each exposure and the others one for each case.
type Parameters = dict[str, FloatArray]
type ValueAndGradients = tuple[FloatArray, Parameters]
type AdoptionFunction = Callable[[Parameters, ExposureCases], ValueAndGradients]  # computes A


@dataclass(frozen=True)
class ExposureCases:
    """(Item, account) cases with their exposures."""

    item: IntArray
    account: IntArray
    elapsed_seconds: IntArray  # from the first exposure until the outcome is observed
    # One entry for each exposure:
    case: IntArray
    edge: IntArray

    @classmethod
    def from_shares(
        cls,
        history: SharingHistory,
        shares: Shares,
        last_row: IntArray,
        account: IntArray,
        end_timestamp: IntArray | int,
    ) -> Self:
        """Use the exposures up to `last_row`, for an outcome observed at `end_timestamp`."""
        exposures = history.find_exposures(shares, last_row, account)
        elapsed = end_timestamp - shares.timestamp[exposures.find_first_sources(shares, last_row)]
        return cls(shares.item[last_row], account, elapsed, exposures.target, exposures.edge)


def sample_training_cases(history: SharingHistory) -> tuple[ExposureCases, BoolArray, FloatArray]:
    """Return cases, whether each is an adoption, and inverse inclusion probabilities as weights.

    Negative cases are drawn from the sharers' followers and from all (item, account) pairs.
    """
    shares, size, rng = history.shares, history.graph.account_count, np.random.default_rng(0)
    adoptions = np.flatnonzero(shares.rank)
    adoption_rate = min(MAX_SAMPLE_SIZE / max(len(adoptions), 1), 1)
    adoptions = adoptions[rng.random(len(adoptions)) < adoption_rate]

    follower_counts, matrix = history.follower_counts[shares.account], history.graph.follower_matrix
    exposure, exposure_rate = _sample_indices(int(follower_counts.sum()), MAX_SAMPLE_SIZE, rng)
    ends = np.cumsum(follower_counts)
    row = np.searchsorted(ends, exposure, side="right")
    follower = matrix.indices[matrix.indptr[shares.account[row] + 1] - (ends[row] - exposure)]
    pair, pair_rate = _sample_indices(len(shares.first_rows) * size, MAX_UNIFORM_PAIRS, rng)

    last_row, account = get_unique_pairs(
        np.r_[row + shares.remaining_count[row], shares.last_rows[pair // size]],
        np.r_[follower, pair % size],
    )
    is_negative = shares.find_rows(shares.item[last_row], account) < 0
    last_row = np.r_[adoptions - 1, last_row[is_negative]]
    account = np.r_[shares.account[adoptions], account[is_negative]]

    end_timestamp = int(shares.timestamp.max(initial=0))
    cases = ExposureCases.from_shares(history, shares, last_row, account, end_timestamp)
    labels = np.arange(len(last_row)) < len(adoptions)
    exposure_counts = np.bincount(cases.case, minlength=len(last_row))
    exclusion_rate = (1 - exposure_rate) ** exposure_counts * (1 - pair_rate)
    return cases, labels, 1 / np.where(labels, adoption_rate, 1 - exclusion_rate)


def _sample_indices(count: int, limit: int, rng: np.random.Generator) -> tuple[IntArray, float]:
    """Return a sorted sample of range(`count`) and the inclusion probability."""
    indices = rng.choice(count, min(count, limit), replace=False)
    return np.sort(indices), len(indices) / max(count, 1)


def compute_at_least_one(values: Parameters, cases: ExposureCases) -> ValueAndGradients:
    a, b, g = (expit(values[name]) for name in ("influence", "external", "virality"))
    internal, external = g[cases.case] * a, g * b
    failure = (1 - external) * np.exp(sum_by_group(cases.case, np.log1p(-internal), len(g)))
    internal_odds, external_odds = internal / (1 - internal), external / (1 - external)
    total_odds = external_odds + sum_by_group(cases.case, internal_odds, len(g))
    return 1 - failure, {
        "influence": failure[cases.case] * internal_odds * (1 - a),
        "external": failure * external_odds * (1 - b),
        "virality": failure * total_odds * (1 - g),
    }


def compute_linear_threshold(values: Parameters, cases: ExposureCases) -> ValueAndGradients:
    g = np.exp(values["virality"])
    log_odds = g * (values["external"] + sum_by_group(cases.case, values["influence"], len(g)))
    adoption = expit(log_odds)
    derivative = adoption * (1 - adoption)
    return adoption, {
        "influence": (derivative * g)[cases.case],
        "external": derivative * g,
        "virality": derivative * log_odds,
    }


def compute_share_probabilities(
    compute_adoption: AdoptionFunction, values: Parameters, cases: ExposureCases
) -> ValueAndGradients:
    """Return A x T for each case, and its partial derivatives."""
    adoption, gradients = compute_adoption(values, cases)
    sigma = np.exp(values["log_sigma"])
    z = (np.log1p(cases.elapsed_seconds) - values["mu"]) / sigma
    cdf, density = ndtr(z), adoption * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    gradients = _scale_gradients(gradients, cdf, cases)
    return adoption * cdf, gradients | {"mu": -density / sigma, "log_sigma": -density * z}


def _scale_gradients(gradients: Parameters, factor: FloatArray, cases: ExposureCases) -> Parameters:
    return {
        name: gradient * (factor[cases.case] if name == "influence" else factor)
        for name, gradient in gradients.items()
    }


@dataclass(frozen=True)
class ModelVariant:
    compute_adoption: AdoptionFunction
    initial_values: dict[str, float]  # by parameter name; the default is 0
    is_reduced: bool = False  # one influence parameter for each followee instead of each edge


MODEL_VARIANTS = {
    "at_least_one": ModelVariant(compute_at_least_one, {"influence": -1, "external": -6}),
    "linear_threshold": ModelVariant(compute_linear_threshold, {"influence": 3, "external": -6}),
    "linear_threshold_reduced": ModelVariant(
        compute_linear_threshold, {"influence": 3, "external": -6}, is_reduced=True
    ),
}


class SmoothFScore:
    """The L2-penalized F1 score of the predicted probabilities, as a function of `offsets`.

    A parameter is its initial value + an offset common to its name + an individual offset. Only
    parameters that the cases use have an individual offset.
    """

    def __init__(
        self, model: GalubaModel, cases: ExposureCases, labels: BoolArray, weights: FloatArray
    ) -> None:
        self._model, self._cases, self._labels, self._weights = model, cases, labels, weights
        self._initial_values = model.gather_parameters(cases)
        # By name: the used parameter indices, each use's offset index, the common offset's index.
        self._layout: dict[str, tuple[IntArray, IntArray, int]] = {}
        self.size = 0
        for name, indices in model.get_parameter_indices(cases).items():
            used, inverse = np.unique(indices, return_inverse=True)
            self._layout[name] = used, self.size + 1 + inverse, self.size
            self.size += 1 + len(used)
        self._penalty = np.full(self.size, L2_PENALTY / labels.sum())
        self._penalty[[common for *_, common in self._layout.values()]] = 0

    def compute_score_and_gradient(self, offsets: FloatArray) -> tuple[float, FloatArray]:
        cases, labels, weights = self._cases, self._labels, self._weights
        values = {
            name: self._initial_values[name] + offsets[common] + offsets[individual]
            for name, (_, individual, common) in self._layout.items()
        }
        compute_adoption = self._model.variant.compute_adoption
        probability, gradients = compute_share_probabilities(compute_adoption, values, cases)
        denominator = float((weights * (probability + labels)).sum())
        score = 2 * float((weights * probability)[labels].sum()) / denominator
        gradients = _scale_gradients(gradients, weights * (2 * labels - score) / denominator, cases)
        gradient = -self._penalty * offsets
        for name, (_, individual, common) in self._layout.items():
            gradient += sum_by_group(individual, gradients[name], self.size)
            gradient[common] += gradients[name].sum()
        return score - float((self._penalty * offsets**2).sum()) / 2, gradient

    def apply_offsets(self, offsets: FloatArray) -> Parameters:
        parameters = {}
        for name, (used, _, common) in self._layout.items():
            parameters[name] = self._model.parameters[name] + offsets[common]
            parameters[name][used] += offsets[common + 1 : common + 1 + len(used)]
        return parameters


@dataclass(frozen=True, eq=False)
class GalubaModel:
    variant: ModelVariant
    history: SharingHistory
    parameters: Parameters  # indexed by edge, account or item; the last virality is for new items

    @classmethod
    def from_history(cls, variant: ModelVariant, history: SharingHistory) -> Self:
        """Initialize delays from observations, and external influence from unexposed shares."""
        graph, (mu, sigma) = history.graph, history.delays
        sizes = {
            "influence": graph.account_count if variant.is_reduced else len(graph.follower),
            "external": graph.account_count,
            "virality": len(history.shares.links) + 1,
        }
        parameters = {
            name: np.full(size, variant.initial_values.get(name, 0.0), float)
            for name, size in sizes.items()
        }
        unexposed_counts = history.statistics.activity - history.exposed_adoption_counts + 1
        parameters["external"] += np.log(unexposed_counts / unexposed_counts.mean())
        return cls(variant, history, parameters | {"mu": mu, "log_sigma": np.log(sigma)})

    def fit(self, cases: ExposureCases, labels: BoolArray, weights: FloatArray) -> Self:
        """Return a fitted copy. Adam is needed because rare parameters have tiny gradients."""
        objective = SmoothFScore(self, cases, labels, weights)
        optimizer = Adam(beta1=0.8, beta2=0.99, epsilon=1e-12, bias_correction="rescale")
        offsets = np.zeros(objective.size)
        for _ in range(STEP_COUNT):
            gradient = objective.compute_score_and_gradient(offsets)[1]
            offsets += optimizer.compute_update(gradient, LEARNING_RATE)
        return replace(self, parameters=objective.apply_offsets(offsets))

    @property
    def influence(self) -> FloatArray:
        """The unconstrained influence of each edge."""
        influence = self.parameters["influence"]
        return influence[self.history.graph.followee] if self.variant.is_reduced else influence

    def get_parameter_indices(self, cases: ExposureCases) -> dict[str, IntArray]:
        followee = self.history.graph.followee
        influence = followee[cases.edge] if self.variant.is_reduced else cases.edge
        by_account = dict.fromkeys(("external", "mu", "log_sigma"), cases.account)
        return {"influence": influence, "virality": cases.item, **by_account}

    def gather_parameters(self, cases: ExposureCases) -> Parameters:
        indices = self.get_parameter_indices(cases)
        return {name: self.parameters[name][indices[name]] for name in indices}

    def select_candidates(self, prefixes: CascadePrefixes) -> PrefixAccountPairs:
        return prefixes.merge_candidates(
            prefixes.select_neighbors(self._follower_weights, 2 * CANDIDATES_PER_SOURCE),
            prefixes.select_top_ranked(self._external_ranking, TOP_RANKED_COUNT),
        )

    def score_next(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> FloatArray:
        return self._score_within(NEXT_HORIZON_SECONDS, prefixes[prefix], account)

    def score_later(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> FloatArray:
        return self._score_within(LATER_HORIZON_SECONDS, prefixes[prefix], account)

    def _score_within(
        self, seconds: int, prefixes: CascadePrefixes, account: IntArray
    ) -> FloatArray:
        shares, end = prefixes.shares, prefixes.timestamp + seconds
        cases = ExposureCases.from_shares(self.history, shares, prefixes.last_row, account, end)
        cases = replace(cases, item=np.full(len(account), -1))  # the virality of a new item
        values = self.gather_parameters(cases)
        return compute_share_probabilities(self.variant.compute_adoption, values, cases)[0]

    @cached_property
    def _external_ranking(self) -> IntArray:
        return np.argsort(-self.parameters["external"], kind="stable")

    @cached_property
    def _follower_weights(self) -> csr_array:
        return self.history.build_follower_matrix(np.exp(self.influence))
