import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import tui
from tui.formatting.glyphs import replace_letter_joiners, to_ascii, to_portable_unicode

ALPHABET = "aé é東한ש ز👨👩❤☰🇬🇧\u200d\ufe0f\ufe0e\u20e3\u0301\U0001f3fd\U000e0067\U0001fae9"


def sum_character_widths(text):
    """Measure as a terminal without grapheme clustering does."""
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in visible)


@given(st.text(ALPHABET, max_size=12))
def test_conversion_preserves_width_with_and_without_grapheme_clustering(text):
    portable = to_portable_unicode(text)
    assert cell_len(portable) == sum_character_widths(portable) == cell_len(text)
    assert to_ascii(text).isascii()
    assert len(to_ascii(text)) == cell_len(text)


@pytest.mark.parametrize(
    ("text", "expected_unicode", "expected_ascii"),
    [
        ("👨\u200d👩\u200d👧 👍🏽 ❤\ufe0f!", "👨 👍 ❤ !", "?  ?  ? !"),
        ("🇬🇧 café 東京", "GB café 東京", "GB cafe ? ? "),
        ("שלום 12  ", "שלום 12\u200e  ", "???? 12  "),
        ("╭─ ▲ ▁▄█", "╭─ ▲ ▁▄█", "+- ^ _-#"),
    ],
)
def test_replacement_characters(text, expected_unicode, expected_ascii):
    assert (to_portable_unicode(text), to_ascii(text)) == (expected_unicode, expected_ascii)


def test_letter_after_zero_width_joiner_is_preserved():
    assert "ب" in to_portable_unicode(replace_letter_joiners("ه\u200dب"))


def test_every_glyph_in_source_has_ascii_replacement():
    paths = [path for path in Path(tui.__file__).parent.rglob("*.py") if path.name != "glyphs.py"]
    glyphs = {c for path in paths for c in path.read_text() if not c.isascii()}
    assert {glyph for glyph in glyphs if "?" in to_ascii(glyph)} == set()
