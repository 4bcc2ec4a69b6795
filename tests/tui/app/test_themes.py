import pytest
from rich.color import ColorType
from textual.color import Color

from tests.support.tui_recording import TWO_EVENTS_TIME
from trendtop.config.settings_file import SettingsFile
from tui.state.preferences import THEME_NAMES, Preferences
from tui.widgets.themes import DARK, LIGHT, THEMES


def get_color_types(monitor):
    strips = monitor.screen._compositor.render_strips()
    styles = {segment.style for strip in strips for segment in strip if segment.style}
    return {color.type for style in styles for color in (style.color, style.bgcolor) if color}


def compute_luminance(color):
    """Return the WCAG relative luminance."""
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4
        for c in Color.parse(color).normalized
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("theme", [DARK, LIGHT], ids=lambda theme: theme.name)
def test_text_colors_meet_wcag_contrast_ratio(theme):
    colors = theme.primary, theme.secondary, theme.accent, theme.warning, theme.error
    for color in (*colors, theme.foreground, theme.variables["muted"]):
        darker, lighter = sorted(map(compute_luminance, (color, theme.background)))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, color


async def test_theme_key_repaints_all_panels_and_saves_theme(open_monitor, tmp_path):
    assert tuple(THEMES) == THEME_NAMES
    path = tmp_path / "settings.toml"
    async with open_monitor(
        TWO_EVENTS_TIME, preferences=SettingsFile(path).load_preferences()
    ) as monitor:
        await monitor.press("T", "T")
        await monitor.pilot.pause()
        assert get_color_types(monitor) == {ColorType.DEFAULT, ColorType.STANDARD}
    assert SettingsFile(path).load_preferences().theme == "terminal"


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("TERM", "screen", {ColorType.DEFAULT, ColorType.STANDARD}),
        ("NO_COLOR", "1", {ColorType.DEFAULT}),
        ("NO_COLOR", "", {ColorType.TRUECOLOR}),
    ],
)
async def test_only_supported_colors_are_used(open_monitor, monkeypatch, variable, value, expected):
    monkeypatch.delenv("COLORTERM", raising=False)
    monkeypatch.setenv(variable, value)
    async with open_monitor(TWO_EVENTS_TIME, preferences=Preferences(theme="light")) as monitor:
        assert get_color_types(monitor) == expected


async def test_ascii_mode_applies_to_every_view(open_monitor):
    preferences = Preferences(ascii=True)
    async with open_monitor(
        TWO_EVENTS_TIME, (200, 60), name="港 é", preferences=preferences
    ) as monitor:
        for key in ("0", "enter", "2", "3", "4", "5", "?"):
            await monitor.press(key)
            assert monitor.get_text().isascii()
