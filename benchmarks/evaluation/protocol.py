"""Leave-one-out folds, hyperparameter selection inside a fold, and bootstrap intervals.

A *group* is what a fold leaves out: a stream, a series or a news event. A *statistic* maps an array
whose first axis is the observation to one number.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

type Statistic = Callable[[np.ndarray], float]

RESAMPLE_COUNT = 1000
PERCENTILES = 2.5, 97.5


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    low: float
    high: float
    sample_size: int  # the number of independently resampled clusters

    def __str__(self) -> str:
        digits = 1 if abs(self.value) >= 10 else 3
        value, low, high = (f"{x:.{digits}f}" for x in (self.value, self.low, self.high))
        return f"{self.name}: {value} ({low} to {high}), n = {self.sample_size:,}"


def iter_folds[T](groups: Mapping[str, T]) -> Iterator[tuple[str, T, list[T]]]:
    """Yield the name of each group, the group, and the other groups as its training set."""
    for name, group in groups.items():
        yield name, group, [other for key, other in groups.items() if key != name]


def select_in_folds[C](
    results: Mapping[C, Mapping[str, np.ndarray]], statistic: Statistic
) -> dict[str, C]:
    """For each group, return the candidate that maximizes `statistic` on the other groups.

    `results[candidate][group]` has the observations of `group` under one hyperparameter setting.
    The first candidate wins a tie.
    """
    scores: dict[str, dict[C, float]] = {}
    for candidate, groups in results.items():
        for name, _, training in iter_folds(groups):
            scores.setdefault(name, {})[candidate] = statistic(np.concatenate(training))
    return {name: max(by_candidate, key=by_candidate.get) for name, by_candidate in scores.items()}


def bootstrap_figure(
    name: str,
    observations: ArrayLike,
    statistic: Statistic = np.mean,
    clusters: ArrayLike | None = None,
) -> Figure:
    """Return `statistic(observations)` with its percentile bootstrap interval.

    Observations with the same label in `clusters`, such as the forecasts of one day, are resampled
    together. For a paired comparison, put both models' results in the columns of `observations`.
    """
    rows = np.asarray(observations)
    labels = np.arange(len(rows)) if clusters is None else clusters
    unique_labels, cluster_indices = np.unique(labels, return_inverse=True)
    size, rng = len(unique_labels), np.random.default_rng(0)
    multiplicities = rng.multinomial(size, np.full(size, 1 / size), RESAMPLE_COUNT)
    values = [statistic(rows.repeat(counts[cluster_indices], axis=0)) for counts in multiplicities]
    low, high = np.nanpercentile(values, PERCENTILES)
    return Figure(name, float(statistic(rows)), float(low), float(high), size)
