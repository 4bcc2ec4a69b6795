"""The next sharer and adoption F1, on the latest fifth of the links. Intervals resample links.

Each model is fitted on the shares before those links began. No threshold uses a test label.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from analytics.accounts.diffusion.evaluation import DiffusionEvaluation
from analytics.accounts.follow_graph import build_follow_graph
from evaluation.protocol import Figure, bootstrap_figure
from replay.engine.config import ReplayConfig


def compute_figures(data_directory: Path) -> Iterator[Figure]:
    for name in "twitter-urls", "twitter-graph", "christianity":
        directory = data_directory / "spread" / name
        posts = ReplayConfig((directory / "posts.csv.zst",)).open_store().scan_posts(None, None)
        follows_path = directory / "follows.csv"
        follows = pl.read_csv(follows_path) if follows_path.exists() else None
        evaluation = DiffusionEvaluation.from_posts(posts, build_follow_graph(posts, follows))
        yield from _score_models(name, evaluation)


def _score_models(name: str, evaluation: DiffusionEvaluation) -> Iterator[Figure]:
    prefixes, prefix, account = evaluation.follower_pairs
    labels = prefixes.is_later_sharer(prefix, account)
    links = evaluation.test_shares.item[evaluation.ranking_prefixes.last_row]
    for model_name, model in evaluation.fit_models():
        lenient, strict = evaluation.compute_hits(model).T
        yield bootstrap_figure(f"{name}, {model_name}, Hits@10", lenient, clusters=links)
        if (lenient != strict).any():
            yield bootstrap_figure(f"{name}, {model_name}, strict", strict, clusters=links)
        if labels.any():
            is_predicted = evaluation.classify_pairs(model_name, model)
            columns = is_predicted & labels, is_predicted, labels
            counts = np.column_stack([np.bincount(prefix, column) for column in columns])
            yield bootstrap_figure(f"{name}, {model_name}, F1", counts, _compute_f1)


def _compute_f1(counts: np.ndarray) -> float:
    return 2 * counts[:, 0].sum() / max(counts[:, 1:].sum(), 1)
