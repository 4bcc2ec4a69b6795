"""The descriptive fields of an event: headline, label, category, words, aspects, links, posts."""

from collections import Counter
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from analytics.api.post import POST_DTYPE
from analytics.core.arrays import BoolArray
from analytics.core.schema import TIME_DTYPE
from analytics.events.categories import CategoryClassifier
from analytics.events.cluster import EventCluster
from analytics.events.labels import build_label
from analytics.events.term_vectors import PostCorpus
from analytics.semantics.word_table import load_word_table

MAX_SUBORDINATE_WORDS = 10
MIN_SUBORDINATE_FRACTION = 0.08  # of the cluster's posts, and at least two posts
LENGTH_SMOOTHING = 5  # words; keeps a one-word post from being the most representative
MAX_ASPECTS, MAX_ASPECT_WORDS, MAX_LINKS = 4, 3, 3

_STRINGS = pl.List(pl.String())
DESCRIPTION_SCHEMA = pl.Schema(
    {
        "headline": pl.String(),
        "updated": TIME_DTYPE,
        "novelty": pl.Float64(),
        "cold_start": pl.Boolean(),
        "label": pl.String(),
        "category": pl.String(),
        "incident": pl.Float64(),
        "place": pl.String(),
        "words": _STRINGS,
        "core": pl.Int64(),
        "aspects": _STRINGS,
        "links": _STRINGS,
        "post": POST_DTYPE,
        "first_post": POST_DTYPE,
    }
)


def describe_cluster(
    cluster: EventCluster, corpus: PostCorpus, classifier: CategoryClassifier
) -> dict[str, Any]:
    """Return a row of `DESCRIPTION_SCHEMA`, without `place`."""
    vector = cluster.vector
    spellings = (vector.find_words(term.burst.key) or [term.text] for term in cluster.core_terms)
    core_words = list(dict.fromkeys(chain.from_iterable(spellings)))
    min_count = max(2, MIN_SUBORDINATE_FRACTION * len(vector.post_rows))
    is_frequent = (vector.occurrences.sum(axis=0) >= min_count).tolist()
    columns = [
        i for i, word in enumerate(vector.words) if is_frequent[i] and word not in core_words
    ]
    columns = columns[:MAX_SUBORDINATE_WORDS]
    subordinate_words = [vector.words[i] for i in columns]
    words = core_words + subordinate_words

    weights = np.where(is_frequent, list(vector.weights.values()), 0)
    weight_by_word = {w: x for w, x in zip(vector.words, weights.tolist(), strict=True) if x}
    norms = np.sqrt(vector.post_lengths + LENGTH_SMOOTHING)
    post_scores = np.round((vector.occurrences * weights).sum(axis=1) / norms, 6)
    post = corpus.get_post(row := int(vector.post_rows[post_scores.argmax()]))
    unique_words = {word for word, key in corpus.get_terms(row) if key not in vector.shared_keys}
    links = Counter(corpus.get_links(vector.post_rows)).most_common(MAX_LINKS)
    label = build_label(words, weight_by_word, post.text, unique_words)
    keys = corpus.get_keys(vector.post_rows)
    incident = float(load_word_table().predict_incidents(keys, np.zeros_like(keys), 1)[0])
    headline, development = cluster.developments.headline, cluster.developments.latest
    return {
        "headline": headline.text if headline else label,
        "updated": development and datetime.fromtimestamp(development.timestamp, UTC),
        "novelty": round(cluster.novel_burst.novelty, 1) if cluster.novel_burst else 0,
        "cold_start": cluster.first_burst.is_cold_start,
        "label": label,
        "category": classifier.classify_event(words, len(core_words), keys, incident),
        "incident": incident,
        "words": words,
        "core": len(core_words),
        "aspects": find_aspects(subordinate_words, vector.occurrences[:, columns]),
        "links": [link for link, _ in links],
        "post": headline.post if headline else post,
        "first_post": cluster.first_post,
    }


def find_aspects(words: list[str], occurrences: BoolArray) -> list[str]:
    """Greedily group each word, best first, with the words in at least half of its posts."""
    pair_counts = (occurrences.T.astype(int) @ occurrences).tolist()
    aspects: list[str] = []
    remaining = list(range(len(words)))
    while remaining and len(aspects) < MAX_ASPECTS:
        counts = pair_counts[remaining[0]]
        members = [i for i in remaining if 2 * counts[i] >= counts[remaining[0]]][:MAX_ASPECT_WORDS]
        aspects.append(" ".join(words[i] for i in members))
        remaining = [i for i in remaining if i not in members]
    return aspects
