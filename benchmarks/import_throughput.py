"""Measures each format's import throughput on a generated file, relative to Twitter API v1.1.

usage: python benchmarks/import_throughput.py [MEGABYTES]

Throughput is in uncompressed bytes, from the faster of two cold imports; use an idle machine. The
size of a workbook is that of its XML, and the size of Parquet is that of the equivalent CSV.
Records are padded to a realistic size, since a reader skips most of the bytes in a real file.
"""

import csv
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import polars as pl

from replay.store.cache import clear_cache
from replay.store.loader import open_store

type Record = dict[str, Any]


class Post(NamedTuple):
    id: str
    timestamp: int
    author: str
    text: str

    @property
    def iso_time(self) -> str:
        return f"{datetime.fromtimestamp(self.timestamp, UTC):%Y-%m-%dT%H:%M:%S}.000Z"

    @property
    def twitter_time(self) -> str:
        return f"{datetime.fromtimestamp(self.timestamp, UTC):%a %b %d %H:%M:%S +0000 %Y}"


class Throughput(NamedTuple):
    name: str
    posts_per_second: float
    megabytes_per_second: float
    megabytes_per_cpu_second: float


def generate_posts() -> Iterator[Post]:
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(20_000)]
    for index in count():
        timestamp = 1_600_000_000 + index // 5
        text = " ".join(rng.choices(words, k=18)) + ", https://t.co/abc123" * (index % 3 == 0)
        tweet_id = ((timestamp * 1000 - 1_288_834_974_657) << 22) + index % 4096
        yield Post(str(tweet_id), timestamp, rng.choice(words), text)


@cache
def create_padding(size_bytes: int) -> Record:
    return {f"unread_field_{index:03}": "some value" for index in range(size_bytes // 34)}


def to_twitter_v1(post: Post, allow_repost: bool = True) -> Record:
    user = {
        "screen_name": post.author,
        "followers_count": 10,
        "friends_count": 5,
        **create_padding(1500),
    }
    tweet = {"created_at": post.twitter_time, "id_str": post.id, "text": post.text, "user": user}
    tweet |= {"lang": "en", "entities": {"urls": []}, **create_padding(900)}
    if allow_repost and int(post.id) % 3:
        tweet["retweeted_status"] = to_twitter_v1(post, allow_repost=False)
    return tweet


def to_twitter_v2(post: Post) -> Record:
    tweet = {
        "id": post.id,
        "created_at": post.iso_time,
        "text": post.text,
        "author_id": post.author,
    }
    return tweet | {"conversation_id": post.id, "lang": "en", **create_padding(1400)}


def to_twitter_v2_user(post: Post) -> Record:
    metrics = {"followers_count": 10, "following_count": 5}
    return {
        "id": post.author,
        "username": post.author,
        "public_metrics": metrics,
        **create_padding(700),
    }


def to_jetstream(post: Post) -> Record:
    record = {"text": post.text, "langs": ["en"], "createdAt": post.iso_time, **create_padding(250)}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": post.id}
    return {
        "did": post.author,
        "time_us": post.timestamp * 10**6,
        "commit": commit | {"record": record},
    }


def define_row(
    time: str, id: str, author: str, text: str, *signature_columns: str, padding_bytes: int
) -> Callable[[Post], Record]:
    # The factor compensates for CSV rows not repeating field names.
    extra_columns = dict.fromkeys(signature_columns, "") | create_padding(padding_bytes * 3)
    return lambda post: {
        id: post.id,
        time: post.iso_time,
        author: post.author,
        text: post.text,
        **extra_columns,
    }


RECORD_FACTORIES: dict[str, Callable[[Post], Record]] = {
    "v1.1.jsonl": to_twitter_v1,
    "v1.1-array.json": to_twitter_v1,
    "archive.js": lambda post: {"tweet": to_twitter_v1(post, False) | {"user": None}},
    "v2-stream.jsonl": lambda post: {
        "data": to_twitter_v2(post),
        "includes": {"users": [to_twitter_v2_user(post)]},
    },
    "v2-flat.jsonl": lambda post: to_twitter_v2(post) | {"author": to_twitter_v2_user(post)},
    "gnip.jsonl": lambda post: {
        "id": f"tag:search.twitter.com,2005:{post.id}",
        "verb": "post",
        "postedTime": post.iso_time,
        "body": post.text,
        "actor": {"preferredUsername": post.author},
        **create_padding(3500),
    },
    "snscrape.jsonl": lambda post: {
        "id": int(post.id),
        "date": post.iso_time,
        "rawContent": post.text,
        "user": {"username": post.author},
        **create_padding(1700),
    },
    "zeeschuimer.jsonl": lambda post: {
        "data": {
            "rest_id": post.id,
            "legacy": {"created_at": post.twitter_time, "full_text": post.text},
        },
        **create_padding(7500),
    },
    "mastodon.jsonl": lambda post: {
        "id": post.id,
        "created_at": post.iso_time,
        "content": f"<p>{post.text}</p>",
        "account": {"acct": post.author},
        **create_padding(3200),
    },
    "jetstream.jsonl": to_jetstream,
    "reddit.jsonl": lambda post: {
        "id": post.id,
        "created_utc": post.timestamp,
        "author": post.author,
        "body": post.text,
        "subreddit": "news",
        "parent_id": "t3_1",
        **create_padding(900),
    },
    "plain.csv": define_row("time", "id", "author", "text", padding_bytes=0),
    "twarc-csv.csv": define_row(
        "created_at", "id", "author_id", "text", "referenced_tweets", padding_bytes=2500
    ),
    "rtweet.csv": define_row(
        "created_at", "status_id", "screen_name", "text", "is_retweet", padding_bytes=1100
    ),
    "twint.csv": define_row(
        "date", "id", "username", "tweet", "timezone", "user_id", padding_bytes=400
    ),
}


def write_records(path: Path, to_record: Callable[[Post], Record], size_bytes: int) -> None:
    records = map(to_record, generate_posts())
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        if path.suffix == ".csv":
            writer.writerow(next(records))
        elif path.suffix != ".jsonl":
            file.write("window.YTD.tweets.part0 = [" if path.suffix == ".js" else "[")
        while file.tell() < size_bytes:
            batch = list(islice(records, 500))
            if path.suffix == ".csv":
                writer.writerows(record.values() for record in batch)
            else:
                end = "\n" if path.suffix == ".jsonl" else ","
                file.writelines(json.dumps(record) + end for record in batch)
        file.write("{}]" if path.suffix in (".js", ".json") else "")


def measure_import(path: Path, size_bytes: int) -> Throughput:
    timings = []
    for _ in range(2):
        clear_cache()
        wall_time, cpu_time = time.perf_counter(), time.process_time()
        post_count = open_store([path]).summary.posts
        timings.append((time.perf_counter() - wall_time, time.process_time() - cpu_time))
    wall_time, cpu_time = map(min, zip(*timings, strict=True))
    return Throughput(
        path.name, post_count / wall_time, size_bytes / 1e6 / wall_time, size_bytes / 1e6 / cpu_time
    )


def measure_formats(directory: Path, size_bytes: int) -> Iterator[Throughput]:
    for name, to_record in RECORD_FACTORIES.items():
        write_records(path := directory / name, to_record, size_bytes)
        yield measure_import(path, path.stat().st_size)
        if name == "plain.csv":
            rows = pl.read_csv(path, infer_schema=False)
            rows.write_parquet(parquet := directory / "plain.parquet")
            yield measure_import(parquet, path.stat().st_size)
            subset = rows.head(rows.height // 10)  # a workbook is slow to write
            subset.write_excel(workbook := directory / "plain.xlsx")
            xml_bytes = sum(member.file_size for member in ZipFile(workbook).infolist())
            yield measure_import(workbook, xml_bytes)
        path.unlink()


def main() -> None:
    size_bytes = int(sys.argv[1] if sys.argv[1:] else 200) * 1_000_000
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_CACHE_HOME"] = directory
        print(f"{'':20}{'posts/s':>8}{'MB/s':>6}{'of v1.1':>9}{'by CPU time':>19}")
        baseline = None
        for result in measure_formats(Path(directory), size_bytes):
            baseline = baseline or result
            print(
                f"{result.name:20}{result.posts_per_second:8.0f}{result.megabytes_per_second:6.0f}"
                f"{result.megabytes_per_second / baseline.megabytes_per_second:9.2f}"
                f"{result.megabytes_per_cpu_second / baseline.megabytes_per_cpu_second:19.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
