"""What a stream's latest posts are about when nothing is bursting, as headlines."""

import numpy as np
import polars as pl
from msgspec import Struct

from analytics.api.post import Post
from analytics.core.arrays import FloatArray, IntArray
from analytics.core.frames import hash_to_key
from analytics.core.schema import ACCOUNT_ID
from analytics.events.headlines import select_headline
from analytics.events.term_vectors import PostCorpus

MAX_PAIRED_WORDS = 12  # the first of each post; bounds the number of pairs
MIN_PAIR_ACCOUNTS = 2
MAX_CANDIDATE_PAIRS = 150
MAX_OVERLAP = 0.3  # the fraction of a topic's posts that may belong to better topics
MAX_WORD_FREQUENCY = 0.25  # a more frequent word is the subject of the whole stream
FREQUENCY_SMOOTHING = 100  # posts; lets the words of a very small sample be distinctive


class Topic(Struct, frozen=True):
    headline: str
    post: Post  # the source of `headline`
    count: int  # posts


def find_background_topics(posts: pl.DataFrame, limit: int, scale: float = 1) -> tuple[Topic, ...]:
    """Return up to `limit` topics of the tokenized `posts`, each of which counts as `scale`.

    A topic is a collocation: two words that accounts use together, in different texts, more than
    by chance. Filler words co-occur only by chance. The most copied posts fill the remaining rows.
    """
    texts = (
        posts.filter(pl.col("term_hashes").list.len() > 0)
        .with_columns(copies=pl.len().over("text_fingerprint"), account=hash_to_key(ACCOUNT_ID))
        .unique("text_fingerprint", keep="first", maintain_order=True)
    )
    corpus, copies = PostCorpus(texts), texts["copies"].to_numpy()
    terms, term_counts = np.unique(
        texts["term_hashes"].explode(empty_as_null=False), return_counts=True
    )

    def get_frequencies(keys: IntArray) -> FloatArray:
        return np.asarray(
            term_counts[terms.searchsorted(keys)] / (len(texts) + FREQUENCY_SMOOTHING)
        )

    single_rows = np.lexsort([-np.arange(len(texts)), -copies])[:MAX_CANDIDATE_PAIRS].tolist()
    topics: list[Topic] = []
    is_used = np.zeros(len(texts), dtype=bool)
    used_keys: set[int] = set()
    for keys, row_list in [*_rank_collocations(texts), *(([], [row]) for row in single_rows)]:
        rows = np.array(row_list, dtype=np.int64)
        if len(topics) == limit:
            break
        if is_used[rows].mean() > MAX_OVERLAP or used_keys.intersection(keys):
            continue
        vector = corpus.build_vector(rows, np.array(keys), get_frequencies)
        if (headline := select_headline(vector, corpus)) and headline.is_statement:
            topics.append(Topic(headline.text, headline.post, round(scale * copies[rows].sum())))
            is_used[rows] = True
            used_keys.update(keys)
    return tuple(sorted(topics, key=lambda topic: -topic.count))


def _rank_collocations(texts: pl.DataFrame) -> list[tuple[list[int], list[int]]]:
    """Return (two term hashes, rows with both), by descending accounts times log(lift)."""
    mentions = (
        texts.select("account", key=pl.col("term_hashes").list.head(MAX_PAIRED_WORDS))
        .with_row_index("row")
        .explode("key", empty_as_null=False)
        .unique(["row", "key"])
        .with_columns(frequency=pl.len().over("key") / (len(texts) + FREQUENCY_SMOOTHING))
        .filter(pl.len().over("key") >= MIN_PAIR_ACCOUNTS, pl.col("frequency") < MAX_WORD_FREQUENCY)
    )
    accounts = pl.col("accounts")
    pairs = (
        mentions.join(mentions.drop("account"), on="row")
        .filter(pl.col("key") < pl.col("key_right"))
        .group_by("key", "key_right")
        .agg(
            pl.col("row").sort(),
            accounts=pl.col("account").n_unique(),
            expected=(pl.col("frequency") * pl.col("frequency_right")).first() * len(texts),
        )
        .filter(accounts >= MIN_PAIR_ACCOUNTS, accounts > pl.col("expected"))
        .sort((accounts - 1) * (pl.col("expected") / accounts).log(), "key", "key_right")
    )
    return pairs.head(MAX_CANDIDATE_PAIRS).select(pl.concat_list("key", "key_right"), "row").rows()
