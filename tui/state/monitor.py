"""Groups one user's state objects, and performs the updates that span several of them."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from analytics.api.snapshot import Cascade, Event
from replay.playback.alert_sink import AlertSink
from replay.playback.playback import Playback
from tui.state.alert_notifications import AlertNotifications
from tui.state.filters import FilterState
from tui.state.keymap import Keymap
from tui.state.navigation import ControlState, NavigationState, ViewId
from tui.state.options import DisplayOptions
from tui.state.playback import PlaybackState
from tui.state.preferences import Preferences
from tui.state.prompt import PromptState
from tui.state.selections import Selection, Selections


class MonitorState:
    def __init__(
        self,
        source: Playback,
        options: DisplayOptions,
        preferences: Preferences,
        keymap: Keymap,
        alert_sink: AlertSink | None = None,
        ring_bell: Callable[[], object] | None = None,
    ) -> None:
        self.options, self.keymap = options, keymap
        self.playback = PlaybackState(source, options.speed, options.start_time)
        self.navigation = NavigationState()
        self.control = ControlState()
        self.filters = FilterState(preferences, source.config.settings.rules)
        self.selections = Selections()
        self.prompt = PromptState()
        alert_log = self.playback.snapshot_log.alert_log
        self.alerts = AlertNotifications(alert_log, options.start_time or 0, alert_sink, ring_bell)
        self.revision = 0  # incremented for each redraw
        self.error_message: str | None = None  # fatal to this user's monitor only

    @property
    def focused_selection(self) -> Selection[Any] | None:
        return self.selections.by_name.get(self.navigation.focused_panel)

    @property
    def participants_subject(self) -> Selection[Event] | Selection[Cascade]:
        """The list whose current item the participants view describes."""
        is_cascade = self.navigation.participants_of == "cascade"
        return self.selections.cascades if is_cascade else self.selections.events

    def get_change_key(self) -> Hashable:
        """Return a value that changes whenever the screen is out of date without user input."""
        playback, cursor, source = self.playback, self.playback.cursor, self.playback.source
        return (
            (
                source.import_progress,
                source.warm_up_progress,
                source.recording is None,
                source.status,
            ),
            (cursor.position, cursor.seek_target, cursor.has_ended, cursor.is_lagging),
            (playback.skipped_gap_seconds, playback.redaction_version),
            (self.prompt.status_message, self.alerts.delivery_error),
            (self.control.controller, self.control.active_controller),
        )

    def advance_time(self, wall_time: float) -> None:
        self._sync_with_source()
        self.playback.advance_cursor(wall_time)
        self.prompt.expire_status_message(wall_time)

    def refresh_snapshot(self) -> None:
        self.revision += 1
        self._sync_with_source()
        self.playback.refresh_snapshot()
        if timestamp := self.playback.alert_timestamp:
            entries = self.playback.rule_alerts.synchronize(self.filters.watch_terms, timestamp)
            self.alerts.queue_entries(entries)
            self.playback.refresh_snapshot()
        self._announce_alerts()

    def set_view_stack(self, view_stack: Sequence[ViewId]) -> None:
        """Keep an event or cascade open while a view in the stack shows it."""
        if "history" in self.navigation.view_stack and "history" not in view_stack:
            self.playback.mark_seen()
        self.navigation.set_view_stack(view_stack)
        self.selections.events.set_open("event" in view_stack)
        self.selections.cascades.set_open("cascade" in view_stack)
        if "participants" in view_stack and self.participants_subject.current:
            self.participants_subject.set_open(True)

    def set_fatal_error(self, message: str) -> None:
        self.error_message = self.error_message or message

    def _sync_with_source(self) -> None:
        playback = self.playback
        snapshot_log, redaction_version = playback.snapshot_log, playback.redaction_version
        playback.sync_with_source()
        if playback.snapshot_log is not snapshot_log:
            start_timestamp = (snapshot_log.live_timestamp or -math.inf) + 1
            self.alerts.switch_log(playback.snapshot_log.alert_log, start_timestamp)
        if playback.redaction_version != redaction_version:
            self.selections.reload_tracked_items(playback.snapshot_log)
        if playback.source.status:
            self._announce_alerts()

    def _announce_alerts(self) -> None:
        """Live alerts are announced wherever the cursor is."""
        source = self.playback.source
        status, store = source.status, source.recording.store if source.recording else None
        timestamp = status.live_timestamp if status else self.playback.alert_timestamp
        self.alerts.announce_until(timestamp or 0, store, status)
