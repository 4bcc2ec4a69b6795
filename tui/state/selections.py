"""The items, sort order, pins and selected row of each list."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from analytics.api.snapshot import Cascade, Event, VolumeStats
from replay.engine.alert_log import AlertLogEntry
from replay.engine.timeline import TimelineEntry
from replay.lookups.search import SearchResult
from replay.playback.snapshot_log import SnapshotLog
from tui.state.keymap import Command
from tui.view_models import AccountRow


class Selection[Item]:
    """Selects the first row until an item is chosen, then tracks that item by id."""

    def __init__(
        self,
        get_id: Callable[[Item], Hashable],
        sort_keys: Mapping[str, Callable[[Item], Any]] | None = None,
    ) -> None:
        self._get_id = get_id
        self._sort_keys = sort_keys or {}
        self._pinned_ids: frozenset[Hashable] = frozenset()
        self._tracked_id: Hashable = None
        self._last_listed_item: Item | None = None
        self.sort_order = ""  # a key of `sort_keys`, or "" for the input order
        self.items: Sequence[Item] = ()
        self.index: int | None = None
        self.current: Item | None = None
        self.timestamp = 0  # when `current` was last in the list
        self.is_open = False  # an open item stays current after it has left the list

    def update_items(self, items: Sequence[Item], timestamp: int) -> None:
        if self.sort_order:
            items = sorted(items, key=self._sort_keys[self.sort_order])
        self.items = items = sorted(items, key=self.is_pinned, reverse=True)
        ids = list(map(self._get_id, items))
        if self.is_open and self._tracked_id not in ids:
            self.index = None
            self.current = self._last_listed_item if self.timestamp <= timestamp else None
        elif items:
            self.index = ids.index(self._tracked_id) if self._tracked_id in ids else 0
            self.current = self._last_listed_item = items[self.index]
            self.timestamp = timestamp
        else:
            self.index = self.current = None

    def reload_tracked_item(self, items: Sequence[Item]) -> None:
        """Replace the stored item with its version in `items`, the list as of `timestamp`."""
        matches = (item for item in items if self._get_id(item) == self._tracked_id)
        self._last_listed_item = next(matches, self._last_listed_item)

    def select_index(self, index: int) -> None:
        """Track the item at `index`, clamped to the list, unless no row is selected."""
        if self.index is not None:
            self.index = min(max(index, 0), len(self.items) - 1)
            self.current = self._last_listed_item = self.items[self.index]
            self._tracked_id = self._get_id(self.current)

    def move_by(self, row_count: int) -> None:
        self.select_index((self.index or 0) + row_count)

    def track_current(self) -> None:
        self.move_by(0)

    def track_id(self, item_id: Hashable) -> None:
        self._tracked_id = item_id

    def stop_tracking(self) -> None:
        self._tracked_id = None

    def open_current(self) -> None:
        self.track_current()
        self.is_open = True

    def open_item(self, item: Item) -> bool:
        """Select and open `item`. Return False if it is not in the list."""
        ids = list(map(self._get_id, self.items))
        if is_listed := self._get_id(item) in ids:
            self.index = ids.index(self._get_id(item))
            self.open_current()
        return is_listed

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open

    def cycle_sort_order(self) -> None:
        orders = ["", *self._sort_keys]
        self.sort_order = orders[(orders.index(self.sort_order) + 1) % len(orders)]

    def reset_sort_order(self) -> None:
        self.sort_order = ""

    def is_pinned(self, item: Item) -> bool:
        return self._get_id(item) in self._pinned_ids

    def toggle_pin(self) -> bool:
        """Return whether the current item is now pinned."""
        self.track_current()
        self._pinned_ids ^= {self._tracked_id}
        return self._tracked_id in self._pinned_ids

    def copy_from(self, other: Selection[Item]) -> None:
        vars(self).update(vars(other))


class Selections:
    def __init__(self) -> None:
        self.events = Selection[Event](
            lambda event: event.id,
            {
                "busiest now": lambda event: -event.count,
                "busiest next hour": lambda event: -event.forecast.count,
                "newest first": lambda event: -event.started.timestamp(),
            },
        )
        self.cascades = Selection[Cascade](
            lambda cascade: cascade.root,
            {
                "largest now": lambda cascade: -cascade.size,
                "largest forecast": lambda cascade: -cascade.final.size,
                "newest first": lambda cascade: -cascade.started.timestamp(),
            },
        )
        self.volumes = Selection[VolumeStats](
            lambda stats: stats.name,
            {
                "busiest now": lambda stats: -stats.observed,
                "by name": lambda stats: stats.name.casefold(),
            },
        )
        self.alerts = Selection[AlertLogEntry](
            lambda entry: entry.alert.id,
            {
                "oldest first": lambda entry: entry.timestamp,
                "by kind": lambda entry: entry.alert.kind,
            },
        )
        self.timeline = Selection[TimelineEntry](
            lambda entry: (entry.time, entry.event_id), {"oldest first": lambda entry: entry.time}
        )
        self.posts = Selection[SearchResult](
            lambda post: post.id, {"oldest first": lambda post: post.time}
        )
        self.participants = Selection[AccountRow](lambda row: (row.role, row.account))
        self.followers = Selection[AccountRow](lambda row: row.account)
        self.most_active = Selection[AccountRow](lambda row: row.account)
        self.most_reposted = Selection[AccountRow](lambda row: row.account)
        self.commands = Selection[Command](lambda command: command.name)
        # The table panel of each list has the same name in `tui.app.views`.
        self.by_name: dict[str | None, Selection[Any]] = dict(vars(self).items())
        self.max_participant_rows = 0

    def set_max_participant_rows(self, row_count: int) -> None:
        self.max_participant_rows = row_count

    def reload_tracked_items(self, snapshot_log: SnapshotLog) -> None:
        if snapshot := snapshot_log.get_snapshot(self.events.timestamp):
            self.events.reload_tracked_item(snapshot.events)
        if snapshot := snapshot_log.get_snapshot(self.cascades.timestamp):
            self.cascades.reload_tracked_item(snapshot.cascades)

    def copy_from(self, other: Selections) -> None:
        for name, selection in self.by_name.items():
            selection.copy_from(other.by_name[name])
