"""The color themes, and the named styles that panels use in each."""

from dataclasses import replace

from rich.style import Style
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

# Every color is in the xterm 256-color palette, so it is the same in truecolor and 256 colors.
DARK = Theme(
    "dark",
    primary="#5fafd7",
    secondary="#5fd7d7",
    accent="#d7afff",
    success="#87d787",
    warning="#ffd75f",
    error="#ff875f",
    foreground="#d0d0d0",
    background="#121212",
    surface="#1c1c1c",
    panel="#303030",
    variables={
        "bright": "#ffffff",
        "muted": "#949494",
        "faint": "#585858",
        "cool": "#5fafaf",
        "warm": "#87d7af",
        "hot": "#d7ffaf",
    },
)

LIGHT = Theme(
    "light",
    dark=False,
    primary="#005faf",
    secondary="#005f5f",
    accent="#8700af",
    success="#005f00",
    warning="#875f00",
    error="#af0000",
    foreground="#303030",
    background="#ffffff",
    surface="#eeeeee",
    panel="#e4e4e4",
    variables={
        "bright": "#000000",
        "muted": "#626262",
        "faint": "#9e9e9e",
        "cool": "#5fafaf",
        "warm": "#008787",
        "hot": "#005f5f",
    },
)

# Uses the terminal's palette. Text is never black or white, since either can be the background.
TERMINAL = replace(
    BUILTIN_THEMES["ansi-dark"],
    name="terminal",
    primary="ansi_cyan",
    secondary="ansi_green",
    accent="ansi_magenta",
    variables=BUILTIN_THEMES["ansi-dark"].variables
    | {
        "bright": "ansi_default",
        "muted": "ansi_default",
        "faint": "ansi_bright_black",
        "cool": "ansi_cyan",
        "warm": "ansi_cyan",
        "hot": "ansi_green",
    },
)

THEMES = {theme.name: theme for theme in (DARK, LIGHT, TERMINAL)}


def _build_styles(theme: Theme) -> dict[str, Style]:
    colors = vars(theme) | theme.variables

    def get_style(name: str, bold: bool | None = None, dim: bool | None = None) -> Style:
        return Style(color=Color.parse(colors[name]).rich_color, bold=bold, dim=dim)

    return {
        "strong": get_style("bright", bold=True),
        "muted": get_style("muted", dim=theme.ansi or None),
        "key": get_style("primary", bold=True),
        "author": get_style("secondary"),
        "rising": get_style("error", bold=True),
        "level": get_style("warning"),
        "falling": get_style("primary"),
        "forecast": get_style("accent"),
        "selected": Style(underline=True) if theme.ansi else Style(bgcolor=theme.panel),
        **{name: get_style(name) for name in ("faint", "warning", "cool", "warm", "hot")},
    }


# Not in the stylesheet, where Textual would recompute each style for each panel on each resize.
STYLES = {name: _build_styles(theme) for name, theme in THEMES.items()}
