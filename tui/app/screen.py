"""The monitor's only screen: it routes input to commands, and tracks the focus and redraws."""

import time
from collections.abc import Hashable, Sequence
from typing import Any

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Container
from textual.message import Message
from textual.screen import Screen
from textual.widgets import ContentSwitcher

from replay.lookups.accounts.model_worker import ModelWorker
from tui.actions.commands import COMMANDS, PASSIVE_COMMANDS, SEEK_COMMANDS
from tui.actions.context import ActionContext, AppControls, ViewController
from tui.app.views import FOOTER_PANELS, HEADER_PANELS, VIEWS, PanelSpec
from tui.presenters.context import PresenterContext
from tui.presenters.lists import update_lists
from tui.presenters.lookups import LookupClient
from tui.state.monitor import MonitorState
from tui.state.navigation import HOME_VIEW, ViewId
from tui.widgets.accounts import ParticipantTable
from tui.widgets.panel import Panel

TICK_SECONDS = 1 / 3  # faster updates are harder to read, and use more SSH bandwidth
REDRAW_DEBOUNCE_SECONDS = 0.05  # a seek starts several lookups, which can share one redraw
PROMPT_COMMANDS = {"up": "up", "down": "down", "pageup": "page_up", "pagedown": "page_down"}


class MonitorScreen(Screen[None]):
    AUTO_FOCUS = "EventTable"

    class LookupFinished(Message):
        """Posted from a lookup thread."""

    def __init__(
        self,
        state: MonitorState,
        model_worker: ModelWorker,
        app: AppControls,
        controller: ViewController | None,
        has_timer: bool,
    ) -> None:
        """Without `has_timer`, the owner calls `run_tick`, and lookup results wait for a tick."""
        super().__init__()
        self.state = state
        self.lookups = LookupClient(
            state, model_worker, lambda: self.post_message(self.LookupFinished())
        )
        self._action_context = ActionContext(state, self.lookups, self, app)
        self._controller, self._has_timer = controller, has_timer
        state.control.set_controller(controller.info if controller else None)
        self._header_panels = list(map(self._create_panel, HEADER_PANELS))
        self._footer_panels = list(map(self._create_panel, FOOTER_PANELS))
        self._view_panels = {view: list(map(self._create_panel, VIEWS[view])) for view in VIEWS}
        self._last_focused_panels: dict[ViewId, Panel[Any] | None] = {}
        self._drawn_change_key: Hashable = None
        self._drawn_focus: object = None
        self._is_redraw_scheduled = False
        self._last_key: str | None = None
        self._has_undrawn_keys = False

    def _create_panel(self, spec: PanelSpec) -> Panel[Any]:
        return spec.widget(
            spec.name,
            lambda *size: spec.presenter(PresenterContext(self.state, self.lookups, *size)),
        )

    def compose(self) -> ComposeResult:
        yield from self._header_panels
        with ContentSwitcher(initial=HOME_VIEW):
            for view, panels in self._view_panels.items():
                yield Container(*panels, id=view)
        yield from self._footer_panels

    def on_mount(self) -> None:
        if self._has_timer:
            self.set_interval(TICK_SECONDS, self.run_tick)

    # Time and redrawing

    def run_tick(self) -> None:
        state, wall_time = self.state, time.monotonic()
        if state.playback.source.error_message or state.error_message:
            self.app.exit()
            return
        state.advance_time(wall_time)
        if state.control.has_idle_timed_out(wall_time):
            self._start_controller()
        controller = self._controller if state.control.active_controller else None
        has_changed = controller and controller.update_view(state, self, wall_time)
        if has_changed or self._drawn_change_key != state.get_change_key():
            self.redraw_panels()

    def redraw_panels(self) -> None:
        self._update_state()
        self._has_undrawn_keys = False
        for panel in (*self._header_panels, *self.view_panels, *self._footer_panels):
            panel.refresh_model()

    def _update_state(self) -> None:
        state, selections = self.state, self.state.selections
        self._drawn_change_key, self._drawn_focus = state.get_change_key(), self.focused
        self._record_focus()
        state.refresh_snapshot()
        update_lists(state, self.lookups)
        has_only_cascades = bool(selections.cascades.items and not selections.events.items)
        shows_cascade = state.navigation.focused_panel == "cascades" or has_only_cascades
        self.query(f"#{HOME_VIEW}").set_class(shows_cascade, "-shows-cascade")

    @on(LookupFinished)
    def _schedule_redraw(self) -> None:
        if not self._has_timer:
            self._drawn_change_key = None
        elif not self._is_redraw_scheduled:
            self._is_redraw_scheduled = True
            self.set_timer(REDRAW_DEBOUNCE_SECONDS, self._run_scheduled_redraw)

    def _run_scheduled_redraw(self) -> None:
        self._is_redraw_scheduled = False
        self.redraw_panels()

    @on(ParticipantTable.CapacityChanged)
    def _resize_participants(self, message: ParticipantTable.CapacityChanged) -> None:
        if message.row_count != self.state.selections.max_participant_rows:
            self.state.selections.set_max_participant_rows(message.row_count)
            self.redraw_panels()

    # Controllers

    def set_controller(self, controller: ViewController | None) -> None:
        """Start `controller` immediately, unless the user has taken control."""
        self._controller = controller
        self.state.control.set_controller(controller.info if controller else None)
        if self.state.control.active_controller:
            self._start_controller()

    def resume_controller(self) -> None:
        self._start_controller()
        self.run_tick()

    def _start_controller(self) -> None:
        self.state.control.resume_controller()
        self.state.prompt.close_prompt()
        if self._controller:
            self._controller.start(self.state)

    # Views and focus

    @property
    def view_panels(self) -> list[Panel[Any]]:
        return self._view_panels[self.state.navigation.view]

    @property
    def _focusable_panels(self) -> list[Panel[Any]]:
        return [panel for panel in self.view_panels if panel.can_focus and panel.display]

    @property
    def _active_panel(self) -> Panel[Any] | None:
        if isinstance(self.focused, Panel):
            return self.focused
        return next(iter(self._focusable_panels), None)

    def show_views(self, view_stack: Sequence[ViewId]) -> None:
        self._last_focused_panels[self.state.navigation.view] = self._active_panel
        self.state.set_view_stack(view_stack)
        self.query_one(ContentSwitcher).current = view = view_stack[-1]
        self.set_focus(
            self._last_focused_panels.get(view) or next(iter(self._focusable_panels), None)
        )

    def focus_panel(self, name: str) -> None:
        if panel := next((item for item in self._focusable_panels if item.name == name), None):
            self.set_focus(panel)

    def cycle_focus(self, forward: bool) -> None:
        (self.focus_next if forward else self.focus_previous)()

    def on_descendant_focus(self) -> None:
        if self.focused is not self._drawn_focus:  # after a click; a key has already redrawn
            self.redraw_panels()

    def _record_focus(self) -> None:
        panel = self._active_panel
        self.state.navigation.set_focus(panel.name if panel else None)

    # Input

    def handle_input(self, event: events.Key | events.Paste) -> None:
        """Process `event` completely before the next one.

        Widget message queues do not preserve order: if "/quake" arrived in one packet, its "q"
        could reach the list before the prompt had opened.
        """
        prompt, name = self.state.prompt, None
        key = event.key if isinstance(event, events.Key) else None
        is_repeat, self._last_key = key is not None and key == self._last_key, key
        if not is_repeat:
            self._draw_repeated_keys()
        if isinstance(event, events.Paste):
            prompt.insert_text(" ".join(event.text.split()))
        elif prompt.active:
            self.state.control.record_input(time.monotonic())
            if event.key in PROMPT_COMMANDS:
                self.run_command(PROMPT_COMMANDS[event.key])
            elif event.is_printable:
                prompt.insert_text(event.character or "")
            else:
                prompt.handle_key(event.key)
        elif name := self.state.keymap.find_command(event.key, event.character):
            self.run_command(name)
        if is_repeat and self.app.message_queue_size:  # one redraw for all the queued repeats
            if name not in SEEK_COMMANDS:
                self._update_state()
            if not self._has_undrawn_keys:
                self.app.call_later(self._draw_repeated_keys)
            self._has_undrawn_keys = True
        else:
            self.redraw_panels()

    def _draw_repeated_keys(self) -> None:
        if self._has_undrawn_keys:
            self.redraw_panels()

    def run_command(self, name: str) -> None:
        self.state.prompt.set_status_message("")
        if name not in PASSIVE_COMMANDS:
            self.state.control.record_input(time.monotonic())
        self._record_focus()
        COMMANDS[name].action(self._action_context)

    def move_in_panel(self, rows: int, pages: int, panel: Panel[Any] | None = None) -> None:
        """Move the selection of `panel` or scroll it. The default is the focused panel."""
        if (panel := panel or self._active_panel) is None:
            return
        if selection := self.state.selections.by_name.get(panel.name):
            selection.move_by(rows + pages * panel.get_page_size())
        else:
            panel.move_viewport(rows, pages)

    def on_click(self, click: events.Click) -> None:
        panel, state = click.widget, self.state
        if not isinstance(panel, Panel) or (offset := click.get_content_offset(panel)) is None:
            return
        state.control.record_input(time.monotonic())
        result = panel.resolve_click(*offset)
        if result.row_index is not None:
            state.selections.by_name[panel.name].select_index(result.row_index)
        if result.seek_target is not None:
            state.playback.cursor.seek_to(result.seek_target)
        if result.command:
            state.prompt.close_prompt()
            self.run_command(result.command)
        self.redraw_panels()

    @on(events.MouseScrollDown)
    @on(events.MouseScrollUp)
    def _handle_wheel(self, event: events.MouseEvent) -> None:
        if isinstance(panel := event.widget, Panel):
            self.state.control.record_input(time.monotonic())
            if panel.can_focus:
                self.set_focus(panel)
            self.move_in_panel(1 if isinstance(event, events.MouseScrollDown) else -1, 0, panel)
            self.redraw_panels()
