"""Expands seed words into the keywords of an activity."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from analytics.core.schema import ACCOUNT_ID
from analytics.keywords.corpus import Corpus
from analytics.keywords.expansion import expand_keywords
from analytics.text.tokenizer import tokenize_posts
from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.engine.config import ReplayConfig
from replay.readers.auxiliary.reference_activity import read_reference_activity
from trendtop.services.inputs import open_recording
from trendtop.services.reporter import Reporter, log_import_counters
from trendtop.services.results import KeywordResult

MAX_CORPUS_POSTS = 500_000  # a larger recording is sampled at a fixed stride


def find_keywords(
    config: ReplayConfig,
    seeds: tuple[str, ...],
    reference_path: Path | None,
    categories: list[str],
    max_words: int,
    reporter: Reporter,
) -> KeywordResult:
    """Expand `seeds` by each method. `categories` selects the rows of `reference_path`."""
    reference = None
    if reference_path:
        counters = ImportCounters()
        reference = read_reference_activity(
            reference_path, categories, config.read_options, counters
        )
        log_import_counters(counters, reporter)
    store = open_recording(config, reporter)
    posts = store.scan_posts(config.start_timestamp, config.end_timestamp)
    corpus = build_corpus(posts, seeds, config.settings.zone)
    seed_indices = [i for i in range(len(seeds)) if corpus.mark_posts_with_any([i]).any()]
    absent_seeds = " or ".join(seed for i, seed in enumerate(seeds) if i not in seed_indices)
    if not seed_indices:
        raise InputError(f"No post has {absent_seeds}. Try other seeds.")
    if absent_seeds:
        reporter.log_message(f"No post has {absent_seeds}; continuing with the other seeds.")
    expansions = expand_keywords(corpus, seed_indices, reference, max_words)
    if methods := " or ".join(expansion.method for expansion in expansions if not expansion.words):
        reporter.log_message(f"No word is similar enough by {methods}. Try more frequent seeds.")
    return KeywordResult(seeds, None if reference is None else reference.tolist(), expansions)


def build_corpus(posts: pl.LazyFrame, seeds: Sequence[str], zone: str) -> Corpus:
    """Drops reposts and duplicate texts, which would inflate the co-occurrence counts."""
    originals = posts.filter(~pl.col("repost"))
    stride = 1 + originals.select(pl.len()).collect().item() // MAX_CORPUS_POSTS
    texts = originals.select(
        "text", timestamp=pl.col("time").dt.epoch("s"), account=ACCOUNT_ID.hash()
    )
    tokenized = tokenize_posts(texts.gather_every(stride).collect()).drop_nulls("text_fingerprint")
    if tokenized.is_empty():
        raise InputError("These posts have no original text. Use a recording with text.")
    return Corpus.from_posts(
        tokenized.filter(pl.col("text_fingerprint").is_first_distinct()), seeds, zone
    )
