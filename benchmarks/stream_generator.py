"""Generates a stream of any size, with an unbounded set of words, accounts and links.

usage: python benchmarks/stream_generator.py PATH POSTS HOURS [LANGUAGES [FILES]]

PATH is a .csv or .jsonl file or, if FILES is given, a directory for that many files.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

START_TIMESTAMP = 1_704_067_200  # a Monday
CHUNK_SIZE = 200_000
WORDS_PER_POST, MAX_WORD_RANK = 12, 300_000
STABLE_RANK_COUNT = 20_000  # rarer words and accounts are replaced every ten days
EVENT_INTERVAL_SECONDS, EVENT_DECAY_SECONDS, EVENT_PEAK_FRACTION = 3600, 2400, 0.1
REPOST_FRACTION, REPLY_FRACTION, LINK_FRACTION = 0.4, 0.1, 0.2
SYLLABLES = {
    "en": "ka lo mi nu pe ra si to vu zy",
    "ru": "ба во ги ду же за ки ло му ня",
    "ar": "با تو جي دو را سي عو فا كي مو",
    "zh": "山 水 火 木 金 土 日 月 天 人",
    "th": "กา ขอ คี งู จา ดี ตู นา บี มู",
}


def encode_words(word_ids: np.ndarray, lang: str) -> pl.Series:
    distinct = pl.Series(word_ids).unique().sort()
    words = (distinct + 100).cast(pl.String)
    words = words.str.replace_many(list("0123456789"), SYLLABLES[lang].split())
    return pl.Series(word_ids).replace_strict(distinct, words)


def sample_zipf_ranks(rng: np.random.Generator, day: np.ndarray, max_rank: int) -> np.ndarray:
    rank = (20 * (max_rank / 20) ** rng.random(day.shape)).astype(int)
    return np.where(rank < STABLE_RANK_COUNT, rank, rank + (day + rank % 10) // 10 * max_rank)


def generate_chunk(
    first_index: int, count: int, seconds_per_post: float, language_count: int
) -> pl.DataFrame:
    rng, index = np.random.default_rng(first_index), np.arange(count)
    uniform_offset = (first_index + index) * seconds_per_post
    daily_shift = 7000 * (1 - np.cos(uniform_offset * np.pi / 43_200))
    offset = (uniform_offset + daily_shift).astype(int)
    day = offset // 86_400
    words = sample_zipf_ranks(rng, np.repeat(day[:, None], WORDS_PER_POST, axis=1), MAX_WORD_RANK)
    latest_event = (offset - EVENT_INTERVAL_SECONDS // 2) // EVENT_INTERVAL_SECONDS
    event = latest_event - rng.integers(4, size=count)
    age = offset - (event + 0.5) * EVENT_INTERVAL_SECONDS
    event_fraction = EVENT_PEAK_FRACTION * np.exp(-age / EVENT_DECAY_SECONDS)
    is_event_post = (event >= 0) & (rng.random(count) < event_fraction)
    words[is_event_post, 2:8:2] = (
        10**8 + 10 * event[is_event_post, None] + rng.integers(8, size=(is_event_post.sum(), 3))
    )

    kind_draw = rng.random(count)
    is_repost, is_reply = kind_draw < REPOST_FRACTION, kind_draw > 1 - REPLY_FRACTION
    originals = np.flatnonzero(~is_repost | (index == 0))
    parent_rank = (
        originals.searchsorted(index, "right") - rng.lognormal(4, 2, count).astype(int) - 1
    )
    rounding_unit = 2 ** rng.integers(9, size=count)  # concentrates responses on a few posts
    parent = originals[np.maximum(parent_rank // rounding_unit * rounding_unit, 0)]
    langs = list(SYLLABLES)[:language_count]
    lang = rng.integers(language_count, size=count)
    texts = [
        encode_words(words[lang == n].ravel(), code).reshape((-1, WORDS_PER_POST)).arr.join(" ")
        for n, code in enumerate(langs)
    ]
    link = pl.Series(first_index + index // 50 * 50 + rng.zipf(2, count) % 50).cast(pl.String)
    posts = pl.DataFrame(
        {
            "id": pl.Series(10**12 + first_index + index).cast(pl.String),
            "time": pl.from_epoch(pl.Series(START_TIMESTAMP + offset)).dt.to_string(
                "%Y-%m-%dT%H:%M:%SZ"
            ),
            "author": "u" + pl.Series(sample_zipf_ranks(rng, day, 10**7)).cast(pl.String),
            "text": pl.concat(texts)[np.argsort(np.argsort(lang, kind="stable"))]
            + (" https://example.org/" + link).set(
                pl.Series(rng.random(count) > LINK_FRACTION), ""
            ),
            "lang": pl.Series(langs)[lang],
        }
    )
    parent_posts, has_parent = posts[parent], pl.Series(parent < index)
    return posts.with_columns(
        text=pl.when(has_parent & pl.Series(is_repost))
        .then("RT @" + parent_posts["author"] + ": " + parent_posts["text"])
        .otherwise("text"),
        repost_of=pl.when(has_parent & pl.Series(is_repost)).then(parent_posts["id"]),
        reply_to=pl.when(has_parent & pl.Series(is_reply)).then(parent_posts["id"]),
    )


def generate_stream(
    post_count: int, hours: float, language_count: int = 1
) -> Iterator[pl.DataFrame]:
    seconds_per_post = hours * 3600 / post_count
    for first_index in range(0, post_count, CHUNK_SIZE):
        count = min(CHUNK_SIZE, post_count - first_index)
        yield generate_chunk(first_index, count, seconds_per_post, language_count)


def write_stream(
    path: Path, post_count: int, hours: float, language_count: int = 1, file_count: int = 0
) -> None:
    if file_count:
        path.mkdir()
    rows_per_file = post_count // file_count if file_count else CHUNK_SIZE
    for index, rows in enumerate(generate_stream(post_count, hours, language_count)):
        for part_index, file_rows in enumerate(rows.iter_slices(rows_per_file)):
            file = path / f"{index}-{part_index}{path.suffix}" if file_count else path
            with file.open("ab") as output:
                if path.suffix == ".csv":
                    file_rows.write_csv(output, include_header=not output.tell())
                else:
                    file_rows.write_ndjson(output)


if __name__ == "__main__":
    write_stream(Path(sys.argv[1]), *map(int, sys.argv[2:]))
