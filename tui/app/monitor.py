"""The Textual app: terminal capabilities, themes and exports."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, override

from rich.segment import Segment
from textual.app import App
from textual.color import Color
from textual.events import AppBlur, Event, Key, Paste
from textual.filter import LineFilter, NoColor

from analytics.text.sanitizer import sanitize_text
from replay.lookups.accounts.model_worker import ModelWorker
from replay.playback.alert_sink import AlertSink
from replay.playback.playback import Playback
from tui.actions.commands import COMMAND_GROUPS
from tui.actions.tour import Tour
from tui.app.screen import MonitorScreen
from tui.formatting.export import format_csv, use_system_fonts
from tui.formatting.glyphs import to_ascii, to_portable_unicode
from tui.state.keymap import Keymap
from tui.state.monitor import MonitorState
from tui.state.options import DisplayOptions
from tui.state.preferences import Preferences
from tui.widgets.themes import TERMINAL, THEMES

WARNING_SECONDS = 10  # long enough to read a path and an error message

# The screen has the CSS class of the largest breakpoint that its size reaches.
WIDTH_CLASSES = [(0, "-width-xs"), (64, "-width-s"), (110, "-width-l"), (170, "-width-xl")]
HEIGHT_CLASSES = [(0, "-height-xs"), (20, "-height-s"), (34, "-height-l"), (48, "-height-xl")]

type Exporter = Callable[[str, str], str]
"""Takes a file name and its text, and returns the name that was used. Raises `OSError`."""


class GlyphFilter(LineFilter):
    def __init__(self, ascii_only: bool) -> None:
        super().__init__()
        self._convert = to_ascii if ascii_only else to_portable_unicode

    @override
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(self._convert(text), style, control) for text, style, control in segments]


class MonitorApp(App[None]):
    TITLE = "trendtop"
    CSS_PATH = "monitor.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = WIDTH_CLASSES
    VERTICAL_BREAKPOINTS = HEIGHT_CLASSES
    HAS_TIMER: ClassVar = True

    def __init__(
        self,
        playback: Playback,
        model_worker: ModelWorker,
        options: DisplayOptions,
        preferences: Preferences | None = None,
        *,
        exporter: Exporter | None = None,
        alert_sink: AlertSink | None = None,
        rings_bell: bool = False,
    ) -> None:
        """Files are written only through `preferences` and `exporter`."""
        super().__init__()
        self._preferences = preferences = preferences or Preferences()
        self._exporter = exporter
        preferences.on_save_error = self._show_warning
        keymap, ring_bell = (
            Keymap(COMMAND_GROUPS, preferences.keys),
            self.bell if rings_bell else None,
        )
        self.state = MonitorState(playback, options, preferences, keymap, alert_sink, ring_bell)
        self._tour = Tour(options.speed, options.start_time) if options.tour else None
        self.monitor_screen = MonitorScreen(
            self.state, model_worker, self, self._tour, self.HAS_TIMER
        )
        self.error_console.quiet = options.is_guest  # a crash report shows paths and variables
        for theme in THEMES.values():
            self.register_theme(theme)
        self.configure_terminal(os.environ, self.console.color_system)

    def configure_terminal(self, environment: Mapping[str, str], color_system: str | None) -> None:
        self.no_color = bool(environment.get("NO_COLOR"))
        self._output_filters = [
            GlyphFilter(self._preferences.ascii),
            NoColor(enabled=self.no_color),
        ]
        self._has_256_colors = not self.no_color and color_system in ("256", "truecolor")
        self.theme = self._preferences.theme if self._has_256_colors else TERMINAL.name

    def get_line_filters(self) -> Sequence[LineFilter]:
        """These apply to every line of every widget, including borders."""
        return [line_filter for line_filter in self._output_filters if line_filter.enabled]

    def get_default_screen(self) -> MonitorScreen:
        return self.monitor_screen

    async def on_event(self, event: Event) -> None:
        if isinstance(event, Key) and event.key == "ctrl+c":
            self.exit()
        elif isinstance(event, Key | Paste) and self.monitor_screen.is_mounted:
            self.monitor_screen.handle_input(event)
        else:
            await super().on_event(event)

    def on_app_blur(self, blur: AppBlur) -> None:
        blur.prevent_default()  # keeps the selection visible while another window has the focus

    def on_unmount(self) -> None:
        self.monitor_screen.lookups.close()

    def cycle_theme(self) -> None:
        if not self._has_256_colors:
            self._show_warning(
                "The other themes need a terminal with 256 colours, and no NO_COLOR."
            )
            return
        names = list(THEMES)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]
        self._preferences.set_theme(self.theme)

    def export_rows(self) -> None:
        """Export the focused panel's rows, or else those of the first visible panel with any."""
        panels = [panel for panel in self.monitor_screen.view_panels if panel.display]
        panels.sort(key=lambda panel: not panel.has_focus)
        if records := next(filter(None, (panel.export_records() for panel in panels)), None):
            self._save_export(".csv", format_csv(records, self.state.playback.times.zone))
        else:
            self._show_warning("There are no rows here to save.")

    def export_svg(self) -> None:
        self._save_export(".svg", use_system_fonts(self.export_screenshot(simplify=True)))

    def _save_export(self, suffix: str, text: str) -> None:
        snapshot, times = self.state.playback.snapshot, self.state.playback.times
        if self._exporter is None or snapshot is None:
            self._show_warning("Saving is turned off." if snapshot else "Nothing to save yet.")
            return
        file_name = f"trendtop-{times.to_local(snapshot.timestamp):%Y-%m-%d-%H%M}{suffix}"
        try:
            self.state.prompt.set_status_message(f"Saved {self._exporter(file_name, text)}")
        except OSError as error:
            self._show_warning(f"Not saved in the current directory: {error.strerror}.")

    def _show_warning(self, message: str) -> None:
        """Use a toast, which the next status message cannot replace."""
        self.notify(
            sanitize_text(message), severity="warning", timeout=WARNING_SECONDS, markup=False
        )
