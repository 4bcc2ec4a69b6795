"""Finds the listed events and cascades that a coordinated group drives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from analytics.api.snapshot import Cascade, Event
from analytics.core.schema import PARENT_ID
from analytics.core.times import HOUR
from replay.playback.cursor_snapshot import CursorSnapshot
from replay.store.store import Store
lazy from analytics.accounts.coordination import CoordinatedGroup, find_coordinated_groups
lazy from analytics.cascades.claims import get_members
lazy from analytics.events.support import find_support_pairs
lazy from analytics.text.tokenizer import tokenize_posts

WINDOW_SECONDS = 6 * HOUR
MAX_POSTS = 10_000  # the latest; bounds the latency in a dense stream
MIN_GROUP_FRACTION = 0.5  # of an event's or a cascade's posts
MIN_GROUP_ACCOUNTS = 2  # one member's own posts are no sign that its group is involved


@dataclass(frozen=True)
class CoordinationMarks:
    """The evidence for the group that drives each marked item."""

    by_event_id: Mapping[int, str] = field(default_factory=dict)
    by_root: Mapping[str, str] = field(default_factory=dict)

    def get_reason(self, item: Event | Cascade) -> str:
        """Return "" if `item` is not marked. A claim takes the mark of its largest member."""
        if isinstance(item, Event):
            return self.by_event_id.get(item.id, "")
        return self.by_root.get(max(get_members(item), key=lambda member: member.size).root, "")


def find_coordination_marks(store: Store, snapshot: CursorSnapshot) -> CoordinationMarks:
    end = snapshot.timestamp
    posts = store.get_latest_posts(end - WINDOW_SECONDS, end, MAX_POSTS)
    if not (groups := find_coordinated_groups(posts.lazy())):
        return CoordinationMarks()
    posts, events = tokenize_posts(posts), snapshot.events
    by_event_id = {}
    if events:
        start = posts["time"].dt.epoch("s").search_sorted(end - HOUR)
        queries = [(event.words, event.core_word_count, start, posts.height) for event in events]
        frame = pl.DataFrame(queries, ["words", "core", "start", "stop"], orient="row")
        event_rows, post_rows = find_support_pairs(posts, frame)
        by_event_id = {
            event.id: _find_reason(posts["author"][post_rows[event_rows == index]], groups)
            for index, event in enumerate(events)
        }
    by_root = {c.root: _find_reason(_get_authors(posts, c), groups) for c in snapshot.cascades}
    return CoordinationMarks(by_event_id, by_root)


def _get_authors(posts: pl.DataFrame, cascade: Cascade) -> pl.Series:
    """Return the author of each direct response to the root of `cascade`."""
    is_response = PARENT_ID.eq(cascade.root)
    if cascade.inferred:
        root = tokenize_posts(pl.DataFrame({"text": [cascade.text]}, {"text": pl.String}))
        is_response |= pl.col("text_fingerprint") == pl.lit(root["text_fingerprint"]).first()
    return posts.filter(is_response)["author"]


def _find_reason(authors: pl.Series, groups: Sequence[CoordinatedGroup]) -> str:
    """`authors` has an element for each post."""
    for group in groups:
        members = authors.filter(authors.is_in(group.accounts))
        is_majority = len(members) >= MIN_GROUP_FRACTION * len(authors)
        if is_majority and members.n_unique() >= MIN_GROUP_ACCOUNTS:
            return group.reason
    return ""
