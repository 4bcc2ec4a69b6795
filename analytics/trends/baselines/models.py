"""The models of Gupta et al. 2012. Each fits on `train_indices` and classifies every example."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from analytics.core.arrays import FloatArray, IntArray
from analytics.trends.baselines.features import (
    HISTORY_LENGTH_HOURS,
    EventHistories,
    compute_feature_groups,
    compute_ratios,
)
from analytics.trends.classes import classify_change

BEST_FEATURE_GROUPS = "pop", "rt", "ratios"  # according to the paper
SERIES_HOURS = 48
SVM_COST = 3  # scores higher than the default of 1 on real streams; the kernel matters little

RIDGE_PENALTY = 1e-3  # most histories are all zeros, which makes the normal equations singular
LONG_AR_ORDER = 4  # of the autoregression whose residuals estimate the ARMA innovations


@dataclass(frozen=True)
class BaselineModels:
    examples: pl.DataFrame  # with `count` and `next_count`
    histories: EventHistories
    train_indices: IntArray

    @property
    def actual_classes(self) -> IntArray:
        return classify_change(*(self.examples[c].to_numpy() for c in ("count", "next_count")))

    def predict_all(self) -> dict[str, IntArray]:
        """The keys are the model names of the JSON output."""
        best, all_features = self._get_features(BEST_FEATURE_GROUPS), self._get_features()
        popularity = self._get_features(("pop",))
        posts, reposts = (
            np.log1p(counts[:, :SERIES_HOURS][:, ::-1])
            for counts in (self.histories.posts, self.histories.reposts)
        )
        ratios = [ratio[:, ::-1] for ratio in compute_ratios(self.histories, SERIES_HOURS + 1)]
        ar_weights = self._standardize_features(fit_lagged_regression([posts], 2)[0])
        importances = np.abs(self._fit_ridge(best).coef_)
        svm, knn = SVC(C=SVM_COST), KNeighborsClassifier(min(15, len(self.train_indices)))
        tree = DecisionTreeClassifier(min_samples_leaf=10, random_state=0)
        log_counts = {
            "linear": self._fit_ridge(popularity).predict(popularity),
            "linear_all_features": self._fit_ridge(all_features).predict(all_features),
            "ar1": predict_var([posts], 1),
            "ar2": predict_var([posts], 2),
            "arma": predict_arma(posts),
            "var": predict_var([posts, reposts, *ratios], 2),
        }
        counts = self.examples["count"].to_numpy()
        return {
            "svm": self._fit_predict(svm, best),
            "svm_all_features": self._fit_predict(svm, all_features),
            "nearest_neighbours": self._fit_predict(knn, best),
            "naive_bayes": self._fit_predict(GaussianNB(var_smoothing=1e-3), best),
            "decision_tree": self._fit_predict(tree, best),
            **{
                model: classify_change(counts, np.expm1(predicted.clip(0, 20)).round())
                for model, predicted in log_counts.items()
            },
            "hybrid_weights_as_features": self._fit_predict(svm, np.hstack([best, ar_weights])),
            "hybrid_weights_as_scales": self._fit_predict(svm, best * importances),
        }

    def predict_svm(
        self, groups: tuple[str, ...] = BEST_FEATURE_GROUPS, hours: int = HISTORY_LENGTH_HOURS
    ) -> IntArray:
        return self._fit_predict(SVC(C=SVM_COST), self._get_features(groups, hours))

    def _get_features(
        self, groups: tuple[str, ...] = (), hours: int = HISTORY_LENGTH_HOURS
    ) -> FloatArray:
        """Empty `groups` selects all groups."""
        tables = compute_feature_groups(self.examples, self.histories, hours)
        return self._standardize_features(np.hstack([tables[name] for name in groups or tables]))

    def _standardize_features(self, features: FloatArray) -> FloatArray:
        return np.asarray(StandardScaler().fit(features[self.train_indices]).transform(features))

    def _fit_predict(self, classifier: Any, features: FloatArray) -> IntArray:
        labels = self.actual_classes[self.train_indices]
        if len(set(labels)) == 1:
            return np.full(len(features), labels[0])
        return np.asarray(classifier.fit(features[self.train_indices], labels).predict(features))

    def _fit_ridge(self, features: FloatArray) -> Any:
        targets = np.log1p(self.examples["next_count"].to_numpy())
        return Ridge().fit(features[self.train_indices], targets[self.train_indices])


def fit_lagged_regression(series: list[FloatArray], order: int) -> tuple[FloatArray, FloatArray]:
    """Regress `series[0]` on an intercept and `order` lags of each of `series`.

    Each series has a row for each event, fitted separately, and a column for each hour, oldest
    first.

    Returns the weights, and the fitted values from hour `order` up to and including the next hour.
    """
    end, lags = series[0].shape[1] + 1, range(1, order + 1)
    lagged = [values[:, order - lag : end - lag] for values in series for lag in lags]
    design = np.stack([np.ones_like(lagged[0]), *lagged], axis=-1)
    observed = design[:, :-1]
    gram = observed.mT @ observed + RIDGE_PENALTY * np.eye(design.shape[-1])
    targets = series[0][:, order:, None]
    covariances = observed.mT @ targets
    weights = np.linalg.solve(gram, covariances)
    return weights[..., 0], (design @ weights)[..., 0]


def predict_var(series: list[FloatArray], order: int) -> FloatArray:
    """Predict the next value of `series[0]` by vector autoregression. One series gives AR."""
    return fit_lagged_regression(series, order)[1][:, -1]


def predict_arma(series: FloatArray) -> FloatArray:
    """Predict the next value by ARMA(1,1), fitted with the Hannan-Rissanen algorithm."""
    tail = series[:, LONG_AR_ORDER:]
    innovations = tail - fit_lagged_regression([series], LONG_AR_ORDER)[1][:, :-1]
    return predict_var([tail, innovations], 1)
