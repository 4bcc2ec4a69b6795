"""Post and response counts of the accounts in a set of posts. Needs no fitted model."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from analytics.accounts.names import normalize_name
from analytics.cascades.membership import CREDITED_AUTHOR
from analytics.core.schema import PARENT_ID

BIN_COUNT = 24  # hourly bins when the interval is one day
MAX_TARGETS = 3


@dataclass(frozen=True)
class AccountActivity:
    start_timestamp: int
    post_counts: tuple[int, ...]  # in `BIN_COUNT` equal bins
    repost_count: int
    reply_count: int
    follower_count: int | None  # from the latest post that has the field
    followee_count: int | None
    response_count: int  # reposts and replies by other accounts
    top_targets: tuple[tuple[str, int], ...]  # accounts that it responds to most, with counts


@dataclass(frozen=True)
class TopAccounts:
    """(account, count) pairs, by descending count and then by name."""

    start_time: datetime | None  # of the first post; None if there are no posts
    most_active: list[tuple[str, int]]  # counts posts, including reposts
    most_reposted: list[tuple[str, int]]  # counts reposts by other accounts


def find_top_accounts(posts: pl.DataFrame, limit: int) -> TopAccounts:
    """Return at most `limit` accounts in each ranking of the time-sorted `posts`."""
    rows = _add_response_targets(posts)
    reposts = rows.filter("repost", pl.col("target").ne_missing(pl.col("account")))

    def rank_names(names: pl.Series) -> list[tuple[str, int]]:
        counts = names.drop_nulls().rename("account").value_counts()
        return counts.sort("count", "account", descending=[True, False]).head(limit).rows()

    start_time = posts["time"][0] if len(posts) else None
    return TopAccounts(start_time, rank_names(rows["account"]), rank_names(reposts["target"]))


def summarize_participants(posts: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each author or credited author of the time-sorted `posts`.

    Columns: `account`, `time` (of its first post), `followers`, `posts` and `response_count`
    (reposts and replies by other accounts). Rows are sorted by responses, then by followers.
    """
    rows = _add_response_targets(posts).drop_nulls("account")
    authors = rows.group_by("account").agg(
        pl.first("time"), pl.col("followers").drop_nulls().last(), posts=pl.len()
    )
    responses = rows.filter(pl.col("target") != pl.col("account")).group_by(account="target")
    return (
        authors.join(responses.len("response_count"), on="account", how="full", coalesce=True)
        .with_columns(pl.col("posts", "response_count").fill_null(0))
        .sort(
            "response_count", "followers", "posts", "time", "account",
            descending=[True, True, True, False, False], nulls_last=True,
        )
    )  # fmt: skip


def summarize_activity(posts: pl.DataFrame, name: str, start: int, end: int) -> AccountActivity:
    """Summarize account `name` from time-sorted `posts` with timestamps in [`start`, `end`)."""
    rows = _add_response_targets(posts)
    own_posts = rows.filter(account=name)
    bins = (own_posts["time"].dt.epoch("s").to_numpy() - start) * BIN_COUNT // (end - start)
    targets = own_posts.filter(pl.col("target") != name).group_by("target").len()
    followers, followees = own_posts.select(pl.col("followers", "friends").drop_nulls().last()).row(
        0
    )
    return AccountActivity(
        start,
        tuple(np.bincount(bins, minlength=BIN_COUNT).tolist()),
        int(own_posts["repost"].sum()),
        own_posts["reply_to"].count(),
        followers,
        followees,
        len(rows.filter(pl.col("account") != name, target=name)),
        tuple(targets.sort("len", "target", descending=[True, False]).head(MAX_TARGETS).rows()),
    )


def _add_response_targets(posts: pl.DataFrame) -> pl.DataFrame:
    """Add `account` (the normalized author) and `target` (the account reposted or replied to)."""
    parents = posts.select(parent="id", joined_author="author")
    target = pl.coalesce(CREDITED_AUTHOR, "joined_author")
    return (
        posts.with_columns(parent=PARENT_ID)
        .join(parents, on="parent", how="left", maintain_order="left")
        .with_columns(account=normalize_name(pl.col("author")), target=normalize_name(target))
    )
