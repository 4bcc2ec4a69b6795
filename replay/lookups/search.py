"""Search, rule counts, event queries, and mute filters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress, pairwise

import polars as pl
from msgspec.structs import asdict

from analytics.api.post import POST_DTYPE
from analytics.api.snapshot import Event
from analytics.query.matching import compile_query, select_event_columns
from analytics.query.rules import Rule, convert_term_to_query
from replay.engine.timeline import TimelineEntry
from replay.store.store import Store

MAX_SEARCH_RESULTS = 200  # more than a user scrolls through

type AuthorAndText = tuple[str | None, str | None]

_TEXT_COLUMNS = frozenset({"author", "text"})
_EVENT_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["headline", "category", "place"], pl.String()),
        "incident": pl.Float64(),
        "post": POST_DTYPE,
        **dict.fromkeys(["words", "links"], pl.List(pl.String())),
    }
)


@dataclass(frozen=True)
class SearchResult:
    id: str
    time: datetime
    author: str | None
    text: str | None
    links: list[str] | None


def search_posts(
    store: Store,
    query: str,
    mutes: Sequence[str],
    end: int,
    *,
    start: int = 0,
    oldest_first: bool = False,
) -> list[SearchResult]:
    """Return the newest or oldest posts in [`start`, `end`) that match `query` and no mute."""
    predicates = [~_match_mutes(mutes), compile_query(query) if query else pl.lit(True)]
    firsts = (max(partition.first_timestamp, start) for partition in store.partitions)
    bounds = sorted({end, *(min(first, end) for first in firsts)})
    results: list[SearchResult] = []
    for time_range in sorted(pairwise(bounds), reverse=not oldest_first):
        matches = store.scan_posts(*time_range).filter(predicates)
        posts = matches.select("id", "time", "author", "text", "links").collect()
        posts = posts.filter(~store.is_deleted(posts))
        posts = posts.sort("time", "id", descending=not oldest_first)
        results += [SearchResult(*row) for row in posts[: MAX_SEARCH_RESULTS - len(results)].rows()]
        if len(results) == MAX_SEARCH_RESULTS:
            break
    return results


def iter_matching_posts(
    store: Store, query: str, start: int | None, end: int | None
) -> Iterator[pl.DataFrame]:
    """Yield the `id`, `time`, `author` and `text` of the matches that are not deleted, in order."""
    matches = store.scan_posts(start, end).filter(compile_query(query))
    for posts in matches.select("id", "time", "author", "text").collect_batches():
        yield posts.filter(~store.is_deleted(posts))


def count_term_matches(
    store: Store, rules: Sequence[Rule], start: int, end: int
) -> tuple[int, ...]:
    sums = [rule.build_predicate().sum().alias(str(index)) for index, rule in enumerate(rules)]
    posts = store.ignore_later_notices().scan_posts(start, end)
    return posts.select(sums).collect().row(0) if sums else ()


def match_events(events: Sequence[Event | TimelineEntry], predicate: pl.Expr) -> list[bool]:
    """`predicate` is from `compile_event_query`."""
    rows = [{"words": (), "links": (), **asdict(e), "post": asdict(e.post)} for e in events]
    return (
        select_event_columns(pl.DataFrame(rows, _EVENT_SCHEMA))
        .select(predicate)
        .to_series()
        .to_list()
    )


def match_texts(rows: Sequence[AuthorAndText], query: str) -> list[bool]:
    """A term of `query` on another field than the author and the text matches no row."""
    return _evaluate_on_texts(rows, compile_query(query, _TEXT_COLUMNS))


def filter_muted[Item](
    items: Sequence[Item],
    mutes: Sequence[str],
    get_author_and_text: Callable[[Item], AuthorAndText],
) -> Sequence[Item]:
    """Return the `items` that match none of `mutes`."""
    if not (items and mutes):
        return items
    rows = list(map(get_author_and_text, items))
    return list(compress(items, _evaluate_on_texts(rows, ~_match_mutes(mutes, _TEXT_COLUMNS))))


def _evaluate_on_texts(rows: Sequence[AuthorAndText], predicate: pl.Expr) -> list[bool]:
    posts = pl.DataFrame(rows, {"author": pl.String, "text": pl.String}, orient="row")
    return posts.select(predicate).to_series().to_list()


def _match_mutes(mutes: Sequence[str], columns: frozenset[str] | None = None) -> pl.Expr:
    queries = map(convert_term_to_query, mutes)
    return pl.any_horizontal(False, *(compile_query(query, columns) for query in queries))
