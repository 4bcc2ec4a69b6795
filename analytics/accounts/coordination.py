"""Finds groups of accounts that post near-identical text, or share the same items in lockstep.

A group is a statement about timing and text. It says nothing about who operates the accounts.
"""

import math
from collections.abc import Iterator
from datetime import datetime

import polars as pl
from msgspec import Struct, structs

from analytics.api.post import Post
from analytics.core.times import HOUR, MINUTE
from analytics.text.near_duplicates import label_components, label_near_duplicates
from analytics.text.tokenizer import tokenize_posts

MIN_CONTENT_WORDS = 5  # people write shorter texts, such as greetings, independently
BURST_SECONDS, MIN_BURST_ACCOUNTS = 10 * MINUTE, 5
MIN_BURST_FRACTION = 0.25  # of a text's accounts; a popular text has dense periods by chance
# Many people word a short reaction, such as a congratulation, alike.
MIN_LONG_TEXT_WORDS, MIN_SHORT_BURST_ACCOUNTS, MIN_SHORT_BURST_FRACTION = 12, 8, 0.6
# Readers share a linked headline over hours, so such a text must be almost wholly in one burst.
MIN_LINKED_BURST_ACCOUNTS, MIN_LINKED_BURST_FRACTION = 15, 0.9
MIN_TYPICAL_FRACTION = 0.25  # of the copies, for a feature to decide the kind of text
MIN_FLOOD_ACCOUNTS, MIN_FLOOD_COPIES = 2, 10  # copies by each account
LOCKSTEP_SECONDS = 10  # too short to read a post and share it
MIN_LOCKSTEP_ACCOUNTS, MIN_LOCKSTEP_ITEMS = 3, 4
MIN_LOCKSTEP_FRACTION = 0.5  # of the items that both accounts shared; excludes chance on viral ones
MAX_LOCKSTEP_LAG = 10  # earlier sharers compared with each; bounds the cost of a viral item
MIN_MERGE_OVERLAP = 0.5  # of the smaller group's accounts

_MANUAL_REPOST = r"(?i)(?:^|\s)(?:RT|MT)\b:? ?(?:@|\w+:? [\"“])|^RT\b|^[\"“]@|// ?@|[转轉][发發]"
# A credited source, a news label, a whole quotation, or an outlet's name after the headline.
_ATTRIBUTION = (
    r"(?i:\b(?:via|vía|h/t) @?\w|^\W*(?:breaking|just in|urgente?|update|live|eilmeldung)\b)"
    r"|^[\"“«【].{20,}[\"”»】]|\w [-–—|] (?:\p{Lu}[\w.]* ?){1,4}(?:https?:\S+\s*)*$"
)
# Title case, a section label, or a feed's truncated summary before the link.
_HEADLINE_STYLE = r"(?:\p{Lu}\p{Ll}\S* (?:\p{Ll}{1,4} )?){5}|\b\p{Lu}{3,} ?:|\w(?:\.\.\.|…) \S*/"
# Headlines are in the third person, and make no request.
_PERSONAL_WORD = (
    r"(?i)(?:^|\s)(?:i|my|we|our|you|your"
    r"|join|buy|click|vote for|sign up|retweet|please)\b"
)
_NON_PROSE = r"(?s)\bQT @.*|https?://\S+|[#$@]\w+"  # not the author's own text

_ACCOUNT_COUNT = pl.col("author").n_unique()


class CoordinatedGroup(Struct, frozen=True):
    """The field names are the JSON output."""

    accounts: tuple[str, ...]  # sorted
    first: datetime  # of the posts that are the evidence
    last: datetime
    reason: str
    post: Post  # an example


def find_coordinated_groups(posts: pl.LazyFrame) -> list[CoordinatedGroup]:
    """Return the groups in the sorted `posts`, by descending account count, then oldest first."""
    rows = (
        posts.drop_nulls("author")
        .select(*Post.__struct_fields__, "repost", "repost_of", link=pl.col("links").list.first())
        .with_columns(pl.col("text").fill_null(""), timestamp=pl.col("time").dt.epoch("s"))
        .with_columns(pl.col("repost") | pl.col("text").str.contains(_MANUAL_REPOST))
        .with_row_index("row")
        .collect()
    )
    texts = _cluster_texts(rows)
    groups = [*_find_lockstep_groups(rows, texts), *_find_bursts(texts), *_find_floods(texts)]
    return _merge_groups(groups)


def _cluster_texts(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the original posts whose text another account also posted, with their `cluster`."""
    originals = rows.filter(~pl.col("repost"))
    prose = originals.select(pl.col("text").str.replace_all(_NON_PROSE, " "))
    originals = originals.with_columns(tokenize_posts(prose)["term_hashes"])
    originals = originals.filter(pl.col("term_hashes").list.len() >= MIN_CONTENT_WORDS)
    clusters = label_near_duplicates(originals, HOUR)
    texts = originals.with_columns(cluster=clusters, word_count=pl.col("term_hashes").list.len())
    return texts.drop("term_hashes").filter(_ACCOUNT_COUNT.over("cluster") > 1)


def _find_bursts(texts: pl.DataFrame) -> Iterator[CoordinatedGroup]:
    """Find texts that many accounts post within `BURST_SECONDS`, other than news headlines."""
    texts = texts.filter(pl.struct("cluster", "author").is_first_distinct())
    texts = texts.filter(pl.len().over("cluster") >= MIN_BURST_ACCOUNTS)
    for posts in texts.with_columns(min_count=_get_min_burst_size()).partition_by("cluster"):
        timestamps = posts["timestamp"].to_numpy()
        stops = timestamps.searchsorted(timestamps + BURST_SECONDS, "right")
        start = int((stops - range(len(stops))).argmax())
        if len(burst := timestamps[start : stops[start]]) >= posts["min_count"][0]:
            seconds = max(int(burst[-1] - burst[0]), 1)
            duration = f"{seconds} s" if seconds < 2 * MINUTE else f"{-(-seconds // MINUTE)} min"
            subset = f", {len(burst):,} of them" if len(burst) < posts.height else ""
            yield _create_group(posts, f"posted near-identical text{subset} within {duration}")


def _get_min_burst_size() -> pl.Expr:
    """Return how many of a `cluster`'s accounts must post in one burst, by the kind of text."""

    def is_typical(predicate: pl.Expr) -> pl.Expr:
        return predicate.mean().over("cluster") >= MIN_TYPICAL_FRACTION

    text, size = pl.col("text"), pl.len().over("cluster")
    is_statement = ~text.str.contains(_PERSONAL_WORD)
    is_headline = text.str.contains(_ATTRIBUTION) | is_statement & text.str.contains(
        _HEADLINE_STYLE
    )
    return (
        pl.when(is_typical(is_headline))
        .then(math.inf)
        .when(is_typical(pl.col("link").is_not_null() & is_statement))
        .then((MIN_LINKED_BURST_FRACTION * size).clip(MIN_LINKED_BURST_ACCOUNTS))
        .when(is_typical(pl.col("word_count") < MIN_LONG_TEXT_WORDS))
        .then((MIN_SHORT_BURST_FRACTION * size).clip(MIN_SHORT_BURST_ACCOUNTS))
        .otherwise((MIN_BURST_FRACTION * size).clip(MIN_BURST_ACCOUNTS))
    )


def _find_floods(texts: pl.DataFrame) -> Iterator[CoordinatedGroup]:
    """Find texts that several accounts each post many times."""
    texts = texts.filter(pl.len().over("cluster", "author") >= MIN_FLOOD_COPIES)
    texts = texts.filter(_ACCOUNT_COUNT.over("cluster") >= MIN_FLOOD_ACCOUNTS)
    for posts in texts.partition_by("cluster"):
        yield _create_group(posts, f"posted near-identical text {posts.height:,} times")


def _find_lockstep_groups(rows: pl.DataFrame, texts: pl.DataFrame) -> Iterator[CoordinatedGroup]:
    """Link two accounts that repeatedly share a post, a link or a text within seconds.

    A repost is compared only with other reposts, so that quick followers are not linked to the
    account that they follow.
    """
    reposted = pl.coalesce("repost_of", pl.col("text").replace("", None))
    link_or_repost = pl.when("repost").then("repost " + reposted).otherwise("link")
    columns = "row", "timestamp", "author"
    shares = pl.concat(
        [
            rows.filter(~pl.col("row").is_in(texts["row"].implode()))
            .select(*columns, item=link_or_repost)
            .drop_nulls("item"),
            texts.select(*columns, item=pl.format("text {}", "cluster")),
        ]
    )
    shares = (
        shares.with_columns(pl.col("item").hash())
        .sort("item", "row")
        .filter(pl.struct("item", "author").is_first_distinct())
        .filter(pl.len().over("item") > 1)
        .with_columns(account=pl.col("author").rank("dense") - 1)
    )
    matches = _match_lockstep_shares(shares)
    labels = label_components(matches.select("account", "other"), shares.height)
    matches = matches.with_columns(group=labels[matches["account"].to_numpy()])
    for group in matches.partition_by("group"):
        posts = rows[pl.concat([group["row"], group["other_row"]]).unique().sort()]
        if posts["author"].n_unique() >= MIN_LOCKSTEP_ACCOUNTS:
            items = f"{group['item'].n_unique():,} of the same posts, links or texts"
            yield _create_group(posts, f"shared {items} within {LOCKSTEP_SECONDS} s of one another")


def _match_lockstep_shares(shares: pl.DataFrame) -> pl.DataFrame:
    """Return the near-simultaneous shares of each pair (`account`, `other`) that is in lockstep."""
    pair, account, item = ("account", "other"), pl.col("account"), pl.col("item")
    matches = pl.concat(
        shares.lazy()
        .select(
            "item",
            "row",
            "timestamp",
            other_row=pl.col("row").shift(lag),
            account=pl.min_horizontal(account, account.shift(lag)),
            other=pl.max_horizontal(account, account.shift(lag)),
            is_match=(item == item.shift(lag))
            & (pl.col("timestamp").diff(lag) <= LOCKSTEP_SECONDS),
        )
        .filter("is_match")
        for lag in range(1, MAX_LOCKSTEP_LAG + 1)
    ).collect()
    matches = matches.filter(pl.len().over(pair) >= MIN_LOCKSTEP_ITEMS)
    items = shares.select("account", "item")
    pairs = (
        matches.group_by(pair)
        .len("match_count")
        .join(items, on="account")
        .join(items.rename({"account": "other"}), on=["other", "item"], how="semi")
        .group_by(*pair, "match_count")
        .len("common_count")
        .filter(pl.col("match_count") >= MIN_LOCKSTEP_FRACTION * pl.col("common_count"))
    )
    return matches.join(pairs, on=pair, how="semi")


def _create_group(posts: pl.DataFrame, evidence: str) -> CoordinatedGroup:
    accounts = tuple(posts["author"].unique().sort())
    example = Post(*posts.select(Post.__struct_fields__).row(0))
    reason = f"{len(accounts):,} accounts {evidence}"
    return CoordinatedGroup(accounts, example.time, posts["time"][-1], reason, example)


def _merge_groups(groups: list[CoordinatedGroup]) -> list[CoordinatedGroup]:
    """Merge each group into the largest one that has `MIN_MERGE_OVERLAP` of its accounts."""

    def get_sort_key(group: CoordinatedGroup) -> tuple[int, datetime, str, str]:
        return -len(group.accounts), group.first, group.post.id, group.reason

    families: list[tuple[frozenset[str], list[CoordinatedGroup]]] = []
    for group in sorted(groups, key=get_sort_key):
        accounts = frozenset(group.accounts)
        min_overlap = max(MIN_MERGE_OVERLAP * len(accounts), 2)
        if family := next((f for f in families if len(f[0] & accounts) >= min_overlap), None):
            family[1].append(group)
        else:
            families.append((accounts, [group]))
    return sorted((_combine_groups(members) for _, members in families), key=get_sort_key)


def _combine_groups(groups: list[CoordinatedGroup]) -> CoordinatedGroup:
    largest, *others = groups
    if not others:
        return largest
    cases = f"{len(others):,} more {'cases' if others[1:] else 'case'}"
    return structs.replace(
        largest,
        accounts=tuple(sorted({*group.accounts for group in groups})),
        first=min(group.first for group in groups),
        last=max(group.last for group in groups),
        reason=f"{largest.reason}; {cases} with many of the same accounts",
    )
