"""The tables of Gupta et al. 2012, with the default model and a constant on the same test rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import Struct
from sklearn.metrics import f1_score

from analytics.core.arrays import BoolArray, IntArray
from analytics.events.phases import PHASES
from analytics.trends.baselines.features import HISTORY_LENGTH_HOURS
from analytics.trends.baselines.models import BEST_FEATURE_GROUPS, BaselineModels
from analytics.trends.classes import TREND_CLASSES, compute_credit

FEATURE_SETS = (
    *((name,) for name in ("urls", "social", "event", "category", "pop", "rt", "ratios")),
    ("pop", "rt"),
    BEST_FEATURE_GROUPS,
)
ABLATION_HOURS = HISTORY_LENGTH_HOURS, 24, 15, 10, 5, 2
TRAINING_PERCENTAGES = 10, 20, 40, 60, 80, 100
MIN_TRAINING_ROWS = 5

type Predictions = dict[str, dict[str, IntArray]]  # class indices, by case and then by model


class TrendScore(Struct, frozen=True):
    """The field names are those of the JSON output."""

    table: str
    case: str
    model: str
    rows: int
    credit: float
    exact: float
    macro_f1: float


class TrendEvaluation:
    """`baselines.examples` must have the predicted classes `default` and `default_no_prior`."""

    def __init__(self, baselines: BaselineModels, is_test: BoolArray) -> None:
        self._baselines, self._is_test, self._examples = baselines, is_test, baselines.examples
        default = self._examples["default"].to_numpy()
        self._main_models = {"default": default, "svm": baselines.predict_svm()}

    def score_all_tables(self) -> Iterator[TrendScore]:
        baselines, train = self._baselines, self._baselines.train_indices
        defaults = {c: self._examples[c].to_numpy() for c in ("default", "default_no_prior")}
        yield from self._score_table("learners", {"": defaults | baselines.predict_all()})
        by_groups = {"+".join(g): {"svm": baselines.predict_svm(g)} for g in FEATURE_SETS}
        yield from self._score_table("feature groups", by_groups)
        by_hours = {f"{n} hours": {"svm": baselines.predict_svm(hours=n)} for n in ABLATION_HOURS}
        yield from self._score_table("history length", by_hours)
        suffixes = {f"{n}%": train[len(train) * (100 - n) // 100 :] for n in TRAINING_PERCENTAGES}
        yield from self._score_table("training size", self._predict_from_subsets(suffixes))

        first_rank = pl.col("rank") // 5 * 5 + 1
        rank_range = pl.format("{} to {}", first_rank, first_rank + 4)
        yield from self._score_groups("rank", rank_range, pl.col("rank"))
        yield from self._score_groups("category", pl.col("category"), pl.col("category"))
        phase_order = pl.col("phase").cast(pl.Enum(PHASES))
        yield from self._score_groups("phase", pl.col("phase"), phase_order)

        phases = self._examples["phase"].to_numpy()
        train_phases = phases[train]
        subsets = {phase: train[train_phases == phase] for phase in PHASES}
        by_phase = self._predict_from_subsets(subsets)
        models = {f"svm from {phase}": predicted["svm"] for phase, predicted in by_phase.items()}
        for phase in PHASES:
            yield from self._score_table("across phases", {phase: models}, phases == phase)

    def score_main_models(
        self, table: str, case: str, row_mask: BoolArray | bool = True
    ) -> Iterator[TrendScore]:
        return self._score_table(table, {case: self._main_models}, row_mask)

    def _score_groups(self, table: str, label: pl.Expr, sort_key: pl.Expr) -> Iterator[TrendScore]:
        labels = self._examples.select(label).to_series()
        cases = self._examples.sort(sort_key).select(label.unique(maintain_order=True)).to_series()
        for case in cases:
            yield from self.score_main_models(table, case, (labels == case).to_numpy())

    def _predict_from_subsets(self, train_indices_by_case: dict[str, IntArray]) -> Predictions:
        return {
            case: {"svm": replace(self._baselines, train_indices=indices).predict_svm()}
            for case, indices in train_indices_by_case.items()
            if len(indices) >= MIN_TRAINING_ROWS
        }

    def _score_table(
        self, table: str, predictions: Predictions, row_mask: BoolArray | bool = True
    ) -> Iterator[TrendScore]:
        """Score each case's models, then the best constant class in hindsight (the median)."""
        is_scored = self._is_test & row_mask
        if not (is_scored.any() and predictions):
            return
        actual = self._baselines.actual_classes[is_scored]
        entries = [
            (case, model, predicted[is_scored])
            for case, models in predictions.items()
            for model, predicted in models.items()
        ]
        constant = np.full(len(actual), np.sort(actual)[len(actual) // 2])
        constant_case = next(iter(predictions)) if len(predictions) == 1 else ""
        entries.append((constant_case, "constant", constant))
        labels = range(len(TREND_CLASSES))
        for case, model, predicted in entries:
            f1 = f1_score(actual, predicted, labels=labels, average="macro", zero_division=0)
            scores = compute_credit(predicted, actual).mean(), (predicted == actual).mean(), f1
            yield TrendScore(table, case, model, len(actual), *(round(float(s), 4) for s in scores))
