"""Inferred follows: the AUC on the newest fifth of each stream's edges, fitted on the rest."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from analytics.accounts.follow_graph import build_follow_graph
from analytics.accounts.link_prediction.evaluation import hold_out_test_pairs, score_test_pairs
from analytics.accounts.link_prediction.features import PairFeatureExtractor
from evaluation.protocol import Figure, bootstrap_figure
from replay.engine.config import ReplayConfig

STREAMS = {
    "Charlie Hebdo": "charlie-hebdo-2015.jsonl.zst",
    "Ferguson": "ferguson-2014.jsonl.zst",
    "Zilliqa": "zilliqa-2018.csv.zst",
    "Weibo": "weibo-2013.csv.zst",
    "UK election": "uk-election-2015.jsonl.zst",
    "London": "london-2020.csv.zst",
}


def compute_figures(data_directory: Path) -> Iterator[Figure]:
    for name, file_name in STREAMS.items():
        store = ReplayConfig((data_directory / "streams" / file_name,)).open_store()
        posts = store.scan_posts(None, None)
        graph = build_follow_graph(posts, None)
        test = hold_out_test_pairs(PairFeatureExtractor.from_posts(posts, graph))
        scores = {model: values for model, (values, _) in score_test_pairs(test).items()}
        rows = np.c_[test.labels, scores["default"]]
        yield bootstrap_figure(f"{name}, AUC", rows, _compute_auc, test.follower)
        for baseline in "paper_svm", "popularity":
            rows = np.c_[test.labels, scores["default"], scores[baseline]]
            yield bootstrap_figure(
                f"{name}, gain over {baseline}", rows, _subtract_aucs, test.follower
            )


def _compute_auc(rows: np.ndarray) -> float:
    """The Mann-Whitney form, which is far quicker than `roc_auc_score` on 1,000 resamples."""
    is_positive = rows[:, 0] > 0
    mean_rank = rankdata(rows[:, 1])[is_positive].mean()
    return (mean_rank - (is_positive.sum() + 1) / 2) / (~is_positive).sum()


def _subtract_aucs(rows: np.ndarray) -> float:
    return _compute_auc(rows[:, :2]) - _compute_auc(rows[:, ::2])
