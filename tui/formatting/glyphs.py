"""Replaces characters that a terminal may not render at their measured width.

This runs after layout, so each grapheme is replaced by text of the same cell width.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from rich.cells import cell_len, set_cell_size, split_graphemes

_GLYPHS_BY_ASCII = {
    "_": "▁",
    ".": "▂▃·",
    "-": "▄▅─┄╌–—−",
    "=": "▆━═‖",
    "#": "▇█■",
    "~": "…≈",
    ":": "░┊┆",
    "+": "▒╭╮╰╯┌┐└┘├┤┬┴┼┏┓┗┛✓±",
    "*": "▓•●◆◇★",
    "|": "│┃▏▕▎▊",
    ">": "▌►▶▸→»›",
    "<": "◄◀←«‹",
    "^": "▲△↑",
    "v": "▼▽▾↓",
    "x": "×✗",
    "@": "↻⟳",
    '"': "“”„",
    "'": "‘’",
    " ": "▔▀",
}
_ASCII_BY_GLYPH = {glyph: key for key, glyphs in _GLYPHS_BY_ASCII.items() for glyph in glyphs}

_PORTABLE_TEXT = re.compile(r"[ -~¡-¬®-ɏ–-…←-↓─-◿]*")  # Latin, arrows, box and block characters
_REGIONAL_INDICATORS = {0x1F1E6 + offset: ord("A") + offset for offset in range(26)}
# Zero-width joiner sequences, variation selectors, keycaps, skin tones and tags.
_EMOJI_MODIFIERS = re.compile(
    "\u200d.?|[\ufe00-\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
)
_NON_EMOJI_JOINER = re.compile("\u200d(?![\u2190-\u2bff\U0001f000-\U0001faff])")
_LEFT_TO_RIGHT_MARK = "\u200e"


def replace_letter_joiners(text: str) -> str:
    """Replace U+200D before a letter, which Rich would measure as a zero-width part of an emoji."""
    return _NON_EMOJI_JOINER.sub("\u200c", text)


def to_portable_unicode(text: str) -> str:
    """Replace graphemes whose width varies by terminal, and terminate right-to-left runs."""
    if _PORTABLE_TEXT.fullmatch(text):
        return text
    text = _replace_graphemes(text, _simplify_grapheme)
    if any(unicodedata.bidirectional(character) in ("R", "AL", "AN") for character in text):
        # Without the mark, the border and the next panel's digits would join the reversed run.
        content = text.rstrip(" ")
        return content + _LEFT_TO_RIGHT_MARK + text[len(content) :]
    return text


def to_ascii(text: str) -> str:
    return text if text.isascii() else _replace_graphemes(text, _transliterate_grapheme)


def _simplify_grapheme(grapheme: str) -> str:
    base = _EMOJI_MODIFIERS.sub("", grapheme).translate(_REGIONAL_INDICATORS)
    # Python's Unicode tables approximate a terminal's; Rich's may be newer.
    assigned = "".join(character for character in base if unicodedata.category(character) != "Cn")
    is_wide = bool(assigned) and unicodedata.east_asian_width(assigned[0]) in "WF"
    return assigned if cell_len(assigned) == 1 + is_wide else "?"


def _transliterate_grapheme(grapheme: str) -> str:
    base = grapheme[0].translate(_REGIONAL_INDICATORS)
    character = _ASCII_BY_GLYPH.get(base) or unicodedata.normalize("NFKD", base)[0]
    return character if character.isascii() else "?"


@lru_cache(4096)
def _replace_graphemes(text: str, replace: Callable[[str], str]) -> str:
    graphemes, _ = split_graphemes(text)
    parts = ((replace(text[start:end]), cells) for start, end, cells in graphemes if cells)
    return set_cell_size("".join(set_cell_size(*part) for part in parts), cell_len(text))
