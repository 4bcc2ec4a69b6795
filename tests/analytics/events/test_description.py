import numpy as np
import polars as pl
import pytest

from analytics.events.categories import OverlapClassifier
from analytics.events.description import find_aspects
from analytics.events.labels import build_label
from analytics.events.support import find_support_pairs
from analytics.text.tokenizer import tokenize_posts
from tests.support.stream_factories import BACKGROUND_WORDS


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        (
            ["bridge", "barge", "hits"],
            "Wow. Barge hits Tollgate Bridge, stay away",
            "Barge hits Tollgate Bridge",
        ),
        (
            ["tollgate", "barge", "divers"],
            "#Tollgate https://a.example/barge",
            "#Tollgate, barge, divers",
        ),
        (["tollgatebridge", "bridge", "barge"], "#TollgateBridge", "#TollgateBridge, barge"),
        (["bridge"], "Nothing of the kind", "bridge"),
    ],
)
def test_label_prefers_phrase_over_word_list(words, text, expected):
    assert build_label(words, dict.fromkeys(words, 1.0), text) == expected


def test_label_omits_excluded_words():
    weights, text = {"fire": 1.0, "bakery": 1.0}, "Fire at Zelda's bakery"
    assert build_label(list(weights), weights, text) == text
    assert build_label(list(weights), weights, text, excluded=["zelda"]) == "Fire, bakery"


def test_aspects_group_cooccurring_words():
    occurrences = np.array([[1, 0, 1, 0]] * 4 + [[0, 1, 0, 1]] * 3 + [[1, 1, 0, 0]], dtype=bool)
    assert find_aspects(["divers", "buses", "search", "diverted"], occurrences) == [
        "divers search",
        "buses diverted",
    ]


def test_examples_determine_category():
    examples = [
        ("Farming", "Alpacas escape in town"),
        ("Farming", "Wool prices rise in town"),
        ("Music", "Choir sings in town"),
    ]
    classifier = OverlapClassifier(examples)
    assert classifier.classify_words(["alpacas", "choir"], core_word_count=1) == "Farming"
    assert classifier.classify_words(["town", "fire"], core_word_count=2) == "Other"
    assert OverlapClassifier([]).classify_words(["town", "fire"], core_word_count=2) == "Incident"


def test_support_requires_core_word_and_min_word_fraction():
    padding = " ".join(BACKGROUND_WORDS[:20])
    texts = ["Bridges down", "barge only", f"bridge {padding}", f"bridge barge {padding}", None]
    event = pl.DataFrame({"words": [["bridge", "barge"]], "core": 1, "start": 0, "stop": 5})
    _, post_rows = find_support_pairs(tokenize_posts(pl.DataFrame({"text": texts})), event)
    assert post_rows.tolist() == [0, 3]
