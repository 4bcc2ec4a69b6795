import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.text.sanitizer import sanitize_text

BIDI_CLASSES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[31mred\x1b[0m alert", "red alert"),
        ("\x9b2Jwiped", "wiped"),
        ("\x1b]0;title\x07", "]0;title"),
        ("one\r\ntwo\tthree\u2028four\x85five ", "one two three four five"),
        ("photo\u202egnp.exe", "photognp.exe"),
        ("caf\udce9.csv", "caf.csv"),
    ],
)
def test_control_sequences_are_removed(text, expected):
    assert sanitize_text(text) == expected


@pytest.mark.parametrize("text", ["[/x] :fire: [video]", "地震 שלום می\u200cشود 👩\u200d🚒"])
def test_ordinary_text_is_unchanged(text):
    assert sanitize_text(text) == text


@settings(derandomize=True)
@given(st.text(st.characters(categories=["Cc", "Cf", "Cs", "Zl", "Zp", "Ll", "Ps"])))
def test_no_control_or_bidi_character_remains(text):
    for character in sanitize_text(text):
        assert unicodedata.category(character) not in {"Cc", "Cs", "Zl", "Zp"}
        assert unicodedata.bidirectional(character) not in BIDI_CLASSES
