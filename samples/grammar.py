"""A context-free grammar of text templates, with vectorized random expansion.

In a template, `{name}` stands for the rule of that name, `[a|b|]` for a, b or nothing, and a bare
`a|b` for either. A rule is a template or a list of them. Every choice is equally likely.
"""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from analytics.core.arrays import IntArray, expand_ranges, mark_run_starts

type Rules = Mapping[str, str | list[str]]

TOKEN_PATTERN = re.compile(r"\{[^}]*\}|[][|]|[^][{|]+")
SENTENCE_ENDS = (". ", "! ", "? ")
BATCH_SIZE = 20_000  # texts, so that their symbols fit in the CPU cache


class Grammar:
    """Each symbol has productions, and each production is a sequence of symbols.

    A literal is a symbol whose only production is itself, so expansion needs no special case.
    """

    def __init__(self, rules: Rules) -> None:
        self._symbol_by_rule = {name: symbol for symbol, name in enumerate(rules)}
        self._productions: list[list[list[int]]] = [[] for _ in rules]
        self._literals: dict[int, str] = {}
        for symbol, rule in enumerate(rules.values()):
            self._parse_template(symbol, rule if isinstance(rule, str) else "|".join(rule))

        rows = [row for productions in self._productions for row in productions]
        self._production_offsets = np.cumsum([0, *map(len, self._productions)])
        self._part_offsets = np.cumsum([0, *map(len, rows)])
        self._parts = np.array([symbol for row in rows for symbol in row])
        texts = [self._literals.get(symbol, "") for symbol in range(len(self._productions))]
        self._is_literal = np.array([bool(text) for text in texts])
        self._ends_sentence = np.array([text.endswith(SENTENCE_ENDS) for text in texts])
        self._symbol_texts = pl.Series(texts + [text[:1].upper() + text[1:] for text in texts])

    def generate_texts(self, rules: pl.Series, rng: np.random.Generator) -> pl.Series:
        """Return a random text, with capitalized sentences, for each name in `rules`."""
        symbols = rules.replace_strict(self._symbol_by_rule, return_dtype=pl.Int64).to_numpy()
        batches = np.array_split(symbols, len(symbols) // BATCH_SIZE + 1)
        return pl.concat(
            [self._join_literals(*self._expand_symbols(batch, rng)) for batch in batches]
        )

    def collect_words(self, rules: Iterable[str]) -> set[str]:
        """Return the lower-case words of all literals reachable from `rules`."""
        visited: set[int] = set()
        frontier = {self._symbol_by_rule[rule] for rule in rules}
        while frontier:
            visited |= frontier
            frontier = {
                part for symbol in frontier for row in self._productions[symbol] for part in row
            } - visited
        text = " ".join(self._literals.get(symbol, "") for symbol in visited)
        return set(re.findall(r"[a-z][a-z']+", text.lower()))

    def _parse_template(self, rule: int, template: str) -> None:
        if template.count("[") != template.count("]"):
            raise ValueError(f"Unbalanced brackets in template: {template}")
        self._productions[rule].append([])
        open_choices = [rule]
        for token in TOKEN_PATTERN.findall(template):
            productions = self._productions[open_choices[-1]]
            if token == "|":
                productions.append([])
            elif token == "]":
                open_choices.pop()
            elif token.startswith("{"):
                productions[-1].append(self._symbol_by_rule[token[1:-1]])
            else:
                symbol = len(self._productions)
                productions[-1].append(symbol)
                if token == "[":
                    self._productions.append([[]])
                    open_choices.append(symbol)
                else:
                    self._productions.append([[symbol]])
                    self._literals[symbol] = token

    def _expand_symbols(
        self, symbols: IntArray, rng: np.random.Generator
    ) -> tuple[IntArray, IntArray]:
        """Expand until only literals remain. Return each one's text index and symbol."""
        text_index = np.arange(len(symbols))
        while not self._is_literal[symbols].all():
            production = rng.integers(
                self._production_offsets[symbols], self._production_offsets[symbols + 1]
            )
            source, part = expand_ranges(
                self._part_offsets[production], self._part_offsets[production + 1]
            )
            text_index, symbols = text_index[source], self._parts[part]
        return text_index, symbols

    def _join_literals(self, text_index: IntArray, literals: IntArray) -> pl.Series:
        is_capitalized = mark_run_starts(text_index) | np.roll(self._ends_sentence[literals], 1)
        fragments = self._symbol_texts.gather(literals + is_capitalized * len(self._productions))
        return (
            pl.DataFrame({"text": text_index, "fragment": fragments})
            .group_by("text", maintain_order=True)
            .agg("fragment")["fragment"]
            .list.join("")
        )
