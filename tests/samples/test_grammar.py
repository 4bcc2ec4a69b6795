import numpy as np
import polars as pl
import pytest

from samples.grammar import BATCH_SIZE, Grammar


def generate_texts(rules, names):
    return Grammar(rules).generate_texts(pl.Series(names), np.random.default_rng(0)).to_list()


def test_generated_texts_are_exactly_the_grammar_language():
    rules = {"post": ["a [red|[sky|sea] blue] {thing}[|!]", "no"], "thing": "hat|kite"}
    expected = {
        f"A {color} {thing}{end}"
        for color in ("red", "sky blue", "sea blue")
        for thing in ("hat", "kite")
        for end in ("", "!")
    }
    assert set(generate_texts(rules, ["post"] * 1000)) == expected | {"No"}


def test_sentences_are_capitalized():
    assert generate_texts({"post": "[]{say}. {say}, {say}? {say}", "say": "go"}, ["post"]) == [
        "Go. Go, go? Go"
    ]


def test_text_order_matches_rule_order_across_batches():
    names = ["long", "short", "short"] * BATCH_SIZE
    texts = generate_texts({"long": "{short} {short}", "short": "x"}, names)
    assert texts == ["X x", "X", "X"] * BATCH_SIZE


def test_collect_words_returns_reachable_words():
    grammar = Grammar({"post": "My [old|new] {thing}", "thing": "hat", "other": "kite"})
    assert grammar.collect_words(["post"]) == {"my", "old", "new", "hat"}


@pytest.mark.parametrize("template", ["a [b|c", "a b|c]", "a] b"])
def test_unbalanced_brackets_raise_value_error(template):
    with pytest.raises(ValueError, match="Unbalanced"):
        Grammar({"post": template})
