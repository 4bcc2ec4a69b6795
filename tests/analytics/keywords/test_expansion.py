import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from analytics.core.schema import conform_to_schema
from analytics.keywords.corpus import Corpus
from analytics.keywords.expansion import expand_keywords
from analytics.keywords.scoring import PmiScorer, TemporalScorer
from samples.simulator import simulate_stream
from trendtop.services.keywords import build_corpus


@pytest.fixture(scope="module")
def coffee_corpus():
    stream = simulate_stream(3, days=7, posts_per_day=5000, events=False, flood=False, storm=False)
    posts = conform_to_schema(stream.posts.with_columns(repost=pl.col("repost_of").is_not_null()))
    activity = stream.ground_truth.activities[0]
    return (
        activity,
        build_corpus(posts.lazy(), activity.seeds, "UTC"),
        np.array(activity.weekly_profile),
    )


def test_expansion_finds_ground_truth_words(coffee_corpus):
    activity, corpus, week = coffee_corpus
    by_method = {result.method: result for result in expand_keywords(corpus, [0, 1, 2], week, 20)}
    for method in ("apmi", "context", "hybrid"):
        assert sum(keyword.word in activity.words for keyword in by_method[method].words) >= 16
        assert by_method[method].robustness > 0.5
    seeds, *_, expanded = by_method["hybrid"].sizes
    assert expanded.posts > 1.2 * seeds.posts
    assert expanded.similarity > 0.8


def test_only_pmi_methods_run_without_reference(coffee_corpus):
    assert [result.method for result in expand_keywords(coffee_corpus[1], [0], None, 5)] == [
        "apmi",
        "context",
    ]


def test_gain_equals_change_in_correlation(coffee_corpus):
    _, corpus, week = coffee_corpus

    def compute_correlation(words):
        return np.corrcoef(
            corpus.compute_hourly_curve(corpus.mark_posts_with_any(words), 168), week
        )[0, 1]

    expected = [
        compute_correlation([0, 1, word]) - compute_correlation([0, 1]) for word in range(40)
    ]
    assert TemporalScorer(corpus, week).compute_gains([0, 1])[:40] == pytest.approx(
        expected, abs=1e-6
    )


def test_words_fitted_to_noise_have_low_held_out_similarity(coffee_corpus):
    noise = np.random.default_rng(0).random(168)
    temporal = expand_keywords(coffee_corpus[1], [0, 1, 2], noise, 40)[0]
    assert temporal.sizes[-1].similarity < 0.25


def test_pmi_memory_does_not_grow_with_the_word_pairs_of_long_posts():
    incidence = sparse.csr_array(np.random.default_rng(0).random((30, 3000)) < 0.4, dtype="f4")
    corpus = Corpus(list(map(str, range(3000))), incidence, np.arange(30))
    tracemalloc.start()
    try:
        PmiScorer(corpus)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 8 * 3000**2  # one float64 matrix of all pairs
