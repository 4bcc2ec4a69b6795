"""Rule-based detection of automated accounts.

The diffusion models assume that a person shares an item once, after a variable delay, and usually
after an exposure. Each detector returns, by `account`, the `count` of posts that violate one
assumption, the `total` of posts that could, and a `reason`.
"""

import numpy as np
import polars as pl
from scipy.special import bdtrc

from analytics.accounts.diffusion.history import SharingHistory
from analytics.accounts.names import normalize_name
from analytics.core.times import DAY, HOUR, MINUTE

MIN_COUNT = 8  # fewer matching posts occur by coincidence
MIN_FRACTION = 0.5  # count / total
FLOOD_POSTS_PER_DAY = 20  # with one text
MAX_LOCKSTEP_SECONDS = 5  # too short to read a post and share it
MIN_LOCKSTEP_REPEATS = 3  # after one account; once or twice occurs by coincidence
TIMER_TOLERANCE_SECONDS = 2
FINGERPRINT_LETTERS = 60
MIN_TEXT_BYTES = 15  # people repeat short texts such as "thanks"
MIN_UNEXPOSED_FRACTION = 0.9  # people also adopt many items without an exposure
MAX_P_VALUE = 1e-9  # expects no false positive among a million accounts

_COUNT, _TOTAL = pl.col("count"), pl.col("total")


def detect_automated_accounts(posts: pl.LazyFrame, history: SharingHistory) -> pl.DataFrame:
    """Return `account`, `sign` (its detector with the highest count), `count` and `reason`."""
    rows = _fingerprint_posts(posts)
    active_rows = rows.filter(pl.len().over("account") >= MIN_COUNT)
    results = {
        "repeats": _detect_repeats(active_rows),
        "flood": _detect_floods(active_rows),
        "copies": _detect_copies(rows),
        "timer": _detect_timers(active_rows),
        "lockstep": _detect_lockstep(history),
        "unprompted": _detect_unexposed_adoptions(history),
    }
    matches = pl.concat(
        result.filter(_COUNT >= MIN_COUNT, _COUNT >= MIN_FRACTION * _TOTAL).select(
            "account", sign=pl.lit(name), count=_COUNT.cast(pl.Int64), reason="reason"
        )
        for name, result in results.items()
    )
    matches = matches.sort("count", "account", descending=[True, False], maintain_order=True)
    return matches.unique("account", keep="first", maintain_order=True)


def _fingerprint_posts(posts: pl.LazyFrame) -> pl.DataFrame:
    """Hash each original post's first link, and its letters outside links and mentions."""
    letters = pl.col("text").str.replace_all(r"https?://\S*|@\w+|[^\pL@]+|@", "")
    is_original, link = ~pl.col("repost"), pl.col("links").list.first()
    has_text = is_original & (letters.str.len_bytes() >= MIN_TEXT_BYTES)
    rows = posts.select(
        account=normalize_name(pl.col("author")),
        timestamp=pl.col("time").dt.epoch("s"),
        text_hash=pl.when(has_text).then(letters.str.head(FINGERPRINT_LETTERS).hash()),
        link_hash=pl.when(link.is_not_null() & is_original).then(link.hash()),
    )
    return rows.drop_nulls("account").collect()


def _is_repeated(column: str, max_seconds: int, lag: int = 1) -> pl.Expr:
    """Test whether the row `lag` rows earlier has the same value and is within `max_seconds`."""
    is_equal = pl.col(column) == pl.col(column).shift(lag)
    return (is_equal & (pl.col("timestamp").diff(lag) <= max_seconds)).fill_null(False)


def _detect_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """Count posts that repeat the account's own text or link within a day."""
    for column, flag in ("text_hash", "repeats_text"), ("link_hash", "repeats_link"):
        is_repeat = _is_repeated(column, DAY) & _is_repeated("account", DAY)
        rows = rows.sort("account", column, "timestamp").with_columns(is_repeat.alias(flag))
    text, link = pl.col("repeats_text"), pl.col("repeats_link")
    counts = rows.group_by("account").agg(
        count=(text | link).sum(), total=pl.len(), is_mostly_text=text.sum() >= link.sum()
    )
    content = pl.when("is_mostly_text").then(pl.lit("text")).otherwise(pl.lit("link"))
    reason = pl.format("repeats its own {} in {} of {} posts", content, _COUNT, _TOTAL)
    return counts.with_columns(reason=reason)


def _detect_floods(rows: pl.DataFrame) -> pl.DataFrame:
    """Count the posts of a text that reaches `FLOOD_POSTS_PER_DAY`, ignoring all other posts."""
    lag = FLOOD_POSTS_PER_DAY - 1
    counts = (
        rows.drop_nulls("text_hash")
        .sort("account", "text_hash", "timestamp")
        .with_columns(
            is_flood=_is_repeated("text_hash", DAY, lag) & _is_repeated("account", DAY, lag)
        )
        .group_by("account", "text_hash")
        .agg(pl.any("is_flood"), count=pl.len())
    )
    counts = counts.filter("is_flood").group_by("account").agg(_COUNT.max())
    return counts.with_columns(total=_COUNT, reason=pl.format("posted one text {} times", _COUNT))


def _detect_copies(rows: pl.DataFrame) -> pl.DataFrame:
    """Count original posts that repeat another account's text within an hour."""
    is_copy = _is_repeated("text_hash", HOUR) & (pl.col("account") != pl.col("account").shift())
    rows = rows.sort("text_hash", maintain_order=True).with_columns(is_copy=is_copy)
    counts = rows.group_by("account").agg(count=pl.sum("is_copy"), total=pl.len())
    reason = pl.format("copies other accounts' words in {} of {} posts", _COUNT, _TOTAL)
    return counts.with_columns(reason=reason)


def _detect_timers(rows: pl.DataFrame) -> pl.DataFrame:
    """Count posts whose gap to the previous post equals the gap before that."""
    gap, minutes = pl.col("timestamp").diff(), pl.col("minutes")
    is_periodic = (
        (pl.col("account") == pl.col("account").shift(2))
        & (gap >= MINUTE - TIMER_TOLERANCE_SECONDS)
        & (gap.diff().abs() <= TIMER_TOLERANCE_SECONDS)
    )
    rows = rows.sort("account", "timestamp").with_columns(gap=pl.when(is_periodic).then(gap))
    counts = rows.group_by("account").agg(
        count=pl.count("gap"), total=pl.len(), minutes=(pl.median("gap") / MINUTE).round().cast(int)
    )
    period = (
        pl.when(minutes % 60 == 0)
        .then(pl.format("{} h", minutes // 60))
        .otherwise(pl.format("{} min", minutes))
    )
    reason = pl.format("posts on a timer, every {}, in {} of {} posts", period, _COUNT, _TOTAL)
    return counts.with_columns(reason=reason)


def _detect_lockstep(history: SharingHistory) -> pl.DataFrame:
    """Count adoptions that repeatedly come within seconds of the same previous sharers."""
    shares, names = history.shares, history.graph.names
    rows = np.flatnonzero(
        (shares.rank > 0) & shares.has_timestamp & np.roll(shares.has_timestamp, 1)
    )
    adoptions = pl.DataFrame(
        {
            "id": shares.account[rows],
            "previous": shares.account[rows - 1],
            "gap": shares.timestamp[rows] - shares.timestamp[rows - 1],
        }
    )
    counts = (
        adoptions.with_columns(total=pl.len().over("id"))
        .filter(pl.col("gap") <= MAX_LOCKSTEP_SECONDS)
        .group_by("id", "previous", "total")
        .len("count")
        .filter(_COUNT >= MIN_LOCKSTEP_REPEATS)
        .sort("count", "previous", descending=[True, False])
        .group_by("id", "total")
        .agg(pl.first("previous"), _COUNT.sum())
    )
    counts = counts.with_columns(account=names[counts["id"]], previous=names[counts["previous"]])
    template = "shares within seconds of @{} or others, {} of {} times"
    return counts.with_columns(reason=pl.format(template, "previous", _COUNT, _TOTAL))


def _detect_unexposed_adoptions(history: SharingHistory) -> pl.DataFrame:
    """Count adoptions without an exposure, where a binomial test rejects the global rate.

    Needs a supplied graph: an inferred one lacks the follows of accounts that never repost.
    """
    total = history.adoption_counts * (history.followee_counts > 0) * (not history.graph.inferred)
    count = np.maximum(total - history.exposed_adoption_counts, 0)
    p_value = bdtrc(count - 1, total, (count.sum() + 1) / (total.sum() + 2))
    is_outlier = (count > 0) & (count >= MIN_UNEXPOSED_FRACTION * total) & (p_value < MAX_P_VALUE)
    counts = pl.DataFrame({"account": history.graph.names, "count": count, "total": total})
    reason = pl.format("shares what nobody it follows has, {} of {} times", _COUNT, _TOTAL)
    return counts.filter(is_outlier).with_columns(reason=reason)
