import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.text.sentences import compute_style, extract_sentences, format_sentence


def get_headlines(text):
    return [format_sentence(sentence) for sentence in extract_sentences(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @desk: BREAKING: The bridge is shut https://t.co/x1", "The bridge is shut"),
        ("@ann @bob The ferry is cancelled #storm #riverton", "The ferry is cancelled"),
        ("Late penalty for #Riverton #cup #live", "Late penalty for Riverton"),
        ("Gov. J. Reed visits the U.S. base", "Gov. J. Reed visits the U.S. base"),
        (".@mayor closes the schools via @desk", "mayor closes the schools"),
        ("Power is back downtown!!! 🎉🎉", "Power is back downtown!"),
        ("#大桥倒塌#两辆汽车坠入河中。", "大桥倒塌两辆汽车坠入河中。"),
    ],
)
def test_markup_is_removed(text, expected):
    assert get_headlines(text) == [expected]


def test_short_sentences_are_also_joined():
    assert "GOAL! Okafor scores. 1-1." in get_headlines("GOAL! Okafor scores. 1-1.")


def test_long_sentence_is_cut_at_a_clause():
    clause = "The council has closed every road into the harbour district until morning"
    assert get_headlines(f"{clause}, {'and more ' * 20}") == [f"{clause}…"]


@pytest.mark.parametrize(
    "reaction",
    [
        "I cannot believe the bridge on Elm Street has collapsed",
        "Has the bridge on Elm Street really collapsed this evening?",
        "lol the bridge on Elm Street has collapsed this evening",
        "THE BRIDGE ON ELM STREET HAS COLLAPSED THIS EVENING",
        "Bridge collapsed",
        "The bridge on Elm Street has collapsed and two cars fell in the",
    ],
)
def test_statement_scores_above_reaction(reaction):
    statement = "The bridge on Elm Street has collapsed into the river"
    assert compute_style(statement) == 1 > compute_style(reaction)


@given(
    st.lists(
        st.sampled_from([*"#@.,!\n\x1b\u202e ", "RT ", "@a ", "word ", "https://a.b/c ", "橋"])
    )
)
def test_headline_is_one_short_line_without_links(parts):
    for headline in get_headlines("".join(parts) * 3):
        assert len(headline) <= 140
        assert not re.search(r"https?:|^@|[\n\x1b\u202e]", headline)
