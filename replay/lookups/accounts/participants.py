"""Account lookups that need no fitted model."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from analytics.api.snapshot import Cascade, Event
from analytics.core.times import DAY, HOUR
from replay.lookups.cascades import rebuild_cascade_tree
from replay.lookups.events import find_supporting_posts
from replay.store.store import Store
lazy from analytics.accounts.activity import (
    AccountActivity,
    summarize_activity,
    summarize_participants,
)
lazy from analytics.accounts.names import normalize_name
lazy from analytics.cascades.membership import CREDITED_AUTHOR

MAX_POSTS = 100_000  # read for one model fit or one activity summary


@dataclass(frozen=True, eq=False)
class Participants:
    """The accounts in an event or a cascade at `timestamp`."""

    timestamp: int
    originator: str | None
    start_time: datetime
    is_start_estimated: bool  # `start_time` is that of a response; the original's is unknown
    accounts: pl.DataFrame  # from `summarize_participants`


def get_event_participants(store: Store, event: Event, timestamp: int) -> Participants:
    """Use the event's posts in the day before `timestamp`."""
    first = event.first_post
    start = int(first.time.timestamp())
    posts = find_supporting_posts(store, event, max(start, timestamp - DAY), timestamp)
    first_row = store.scan_posts(start, start + 1).filter(id=first.id)
    credited = first_row.select(pl.when("repost").then(CREDITED_AUTHOR).first()).collect().item()
    originator, accounts = (
        _normalize_author(credited or first.author),
        summarize_participants(posts),
    )
    return Participants(timestamp, originator, first.time, bool(credited), accounts)


def get_cascade_participants(store: Store, cascade: Cascade, timestamp: int) -> Participants:
    posts, is_root_missing = store.scan_posts(timestamp, timestamp).collect(), False
    if result := rebuild_cascade_tree(store, cascade, timestamp):
        scanned_posts, trees = result
        row, is_post = np.divmod(trees.members["number"].to_numpy(), 2)
        posts, is_root_missing = scanned_posts[np.sort(row[is_post == 1])], not is_post[0]
    is_estimated = is_root_missing and cascade.started >= cascade.opened
    accounts = summarize_participants(posts.filter(~store.is_deleted(posts)))
    originator = _normalize_author(cascade.author)
    return Participants(timestamp, originator, cascade.started, is_estimated, accounts)


def get_account_activity(store: Store, name: str, timestamp: int) -> AccountActivity:
    """Summarize the day before `timestamp`, or the part of it that `MAX_POSTS` posts cover."""
    start = timestamp - DAY
    posts = store.get_latest_posts(start, timestamp, MAX_POSTS)
    if len(posts) and (first := int(posts["time"][0].timestamp())) > start + HOUR:
        start = first
    return summarize_activity(posts, name, start, timestamp)


def _normalize_author(name: str | None) -> str | None:
    return name and pl.select(normalize_name(pl.lit(name))).item()
