"""Keyword expansion against the simulator's ground truth. It reads no data set."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from analytics.core.schema import conform_to_schema
from analytics.keywords.expansion import expand_keywords
from evaluation.protocol import Figure, bootstrap_figure
from samples.simulator import simulate_stream
from trendtop.services.keywords import build_corpus

RANDOM_SEEDS = range(20, 28)  # the defaults were tuned on lower ones
WORD_COUNT = 20


def compute_figures(data_directory: Path) -> Iterator[Figure]:
    results = defaultdict(list)
    for seed in RANDOM_SEEDS:
        simulation = simulate_stream(seed)
        posts = simulation.posts.with_columns(repost=pl.col("repost_of").is_not_null())
        for activity in simulation.ground_truth.activities:
            corpus = build_corpus(conform_to_schema(posts).lazy(), activity.seeds, "UTC")
            seed_indices = list(range(len(activity.seeds)))
            reference = np.array(activity.weekly_profile)
            words = {"most common words": corpus.words[len(seed_indices) :][:WORD_COUNT]}
            for expansion in expand_keywords(corpus, seed_indices, reference, WORD_COUNT):
                words[expansion.method] = [keyword.word for keyword in expansion.words]
                similarity = expansion.sizes[-1].similarity
                results[f"similarity, {expansion.method}"].append((seed, similarity))
            results["similarity, seeds alone"].append((seed, expansion.sizes[0].similarity))
            for method, found in words.items():
                precision = sum(word in activity.words for word in found) / WORD_COUNT
                results[f"precision, {method}"].append((seed, precision))
    for name, rows in sorted(results.items()):
        seeds, values = zip(*rows, strict=True)
        yield bootstrap_figure(name, values, clusters=seeds)
