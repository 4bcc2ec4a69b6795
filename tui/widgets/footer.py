"""The bottom of the screen: the status bar, and the key hints or the prompt's input."""

from collections.abc import Sequence

from rich.text import Text

from analytics.api.snapshot import ForecastAccuracy
from analytics.text.sanitizer import sanitize_text
from replay.engine.alert_log import format_alert_counts
from tui.formatting.alert_marks import format_alert_subject, get_severity, render_alert_kind
from tui.formatting.arrows import ARROWS
from tui.formatting.numbers import format_count, format_percent
from tui.formatting.text_layout import justify_line, style_text
from tui.view_models import KeyHint, KeyHints, PromptInput, StatusContent
from tui.widgets.panel import ClickResult, Panel


class StatusBar(Panel[StatusContent]):
    def render_content(self, content: StatusContent, width: int, height: int) -> list[Text]:
        if content.message:
            return [style_text(content.message, "strong")]
        counts = "".join(f"{n:,} {label}  " for label, n in content.live_counts.items() if n)
        right = style_text(counts, "warning") + _render_import_warnings(content, width // 2 - 8)
        left = (
            style_text(sanitize_text(content.source_error), "warning")
            or _render_alert_banner(content)
            or _render_accuracy(content.accuracy)
        )
        return [justify_line(left, right, width)]


def _render_alert_banner(content: StatusContent) -> Text:
    """Show the newest of the most severe unacknowledged alerts."""
    error = style_text(content.delivery_error and f"{content.delivery_error}  ", "warning")
    if content.snoozed_until:
        return error + style_text(f"alerts snoozed until {content.snoozed_until:%H:%M}", "muted")
    if not (alerts := content.unacknowledged_alerts):
        return error
    alert = max(reversed(alerts), key=get_severity)
    others = (f" alert (1 of {len(alerts)})" if alerts[1:] else " alert", "muted")
    counts = format_alert_counts(alert) if alert.kind in ("surge", "drop") else ""
    return Text.assemble(
        error,
        render_alert_kind(alert),
        others,
        ": ",
        format_alert_subject(alert),
        (counts and f" · {counts} when raised", "muted"),
    )


def _render_accuracy(accuracy: ForecastAccuracy | None) -> Text:
    if accuracy is None or accuracy.constant is None:
        return Text()
    message = (
        f"Arrows so far: {format_percent(accuracy.exact)} right. Always saying "
        f"{ARROWS[accuracy.constant].glyph}: {format_percent(accuracy.constant_exact)}."
    )
    text = style_text(message, "muted")
    text.highlight_regex(r"\d+%", "strong")
    return text


def _render_import_warnings(content: StatusContent, max_width: int) -> Text:
    """List the skip reasons and notes, or only count them if they exceed `max_width`."""
    skips, notes = content.skip_counts, content.notes
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skips.items())
    message = sanitize_text("; ".join([f"skipped: {reasons}"] * bool(skips) + list(notes)))
    if len(message) > max_width:
        parts = [f"{sum(skips.values()):,} skipped"] * bool(skips)
        message = ", ".join(parts + [format_count(len(notes), "note")] * bool(notes))
    if not message:
        return Text()
    return Text.assemble((message, "warning"), "  ", (content.info_key, "key"), (" info", "muted"))


class HintBar(Panel[KeyHints | PromptInput]):
    _click_targets: Sequence[str | None] = ()  # the command name at each column

    def render_content(
        self, content: KeyHints | PromptInput, width: int, height: int
    ) -> list[Text]:
        if isinstance(content, PromptInput):
            self._click_targets = ()
            style = "selected" if content.is_suggestion else "strong"
            text = sanitize_text(f"{content.text}█")[-max(width - 2, 1) :]
            return [Text.assemble(("› ", "key"), (text[:-1], style), (text[-1], "key"))]
        hints = list(map(_render_hint, content.contextual))
        permanent = list(map(_render_hint, content.permanent))
        gap = width + 2 - sum(len(targets) for _, targets in hints + permanent)
        while hints and gap < 0:
            gap += len(hints.pop()[1])
        parts = [*hints, (Text(" " * gap), [None] * gap), *permanent]
        self._click_targets = [target for _, targets in parts for target in targets]
        line = Text().join(text for text, _ in parts)
        line.rstrip()
        return [line]

    def resolve_click(self, x: int, y: int) -> ClickResult:
        return ClickResult(self._click_targets[x] if x < len(self._click_targets) else None)


def _render_hint(hint: KeyHint) -> tuple[Text, Sequence[str | None]]:
    """Return the text with two trailing spaces, and the command name for each of its cells."""
    text = Text.assemble(("".join(hint.keys.values()), "key"), " ", (hint.label, "muted"), "  ")
    targets = [name for name, key in hint.keys.items() for _ in key]
    return text, [*targets, *targets[-1:] * (text.cell_len - len(targets) - 2), None, None]
