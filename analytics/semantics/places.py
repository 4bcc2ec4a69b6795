"""Toponym recognition: the place on which an event's posts agree.

`gazetteer.parquet` is derived from GeoNames (geonames.org, CC BY 4.0) by
`training/build_gazetteer.py`. A name is a place only if accounts use it as one ("in Reading").
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import polars as pl

GAZETTEER_RESOURCE = files("analytics.semantics") / "gazetteer.parquet"
MAX_NAME_WORDS = 4
MIN_ACCOUNTS, MIN_POST_FRACTION = 3, 0.2  # that mention the name
MIN_LOCATIVE_ACCOUNTS = 2
MIN_LOCATIVE_FRACTION, MIN_AMBIGUOUS_LOCATIVE_FRACTION = 0.1, 0.5  # of the name's mentions
REGION_WEIGHT = 0.5  # a city is preferred to its country unless it has under half the mentions

_CAPITALIZED = r"[A-ZÀ-Þ][^\W\d_]+"
_PROPER_NOUN = re.compile(
    rf"[A-ZÀ-Þ#](?<![\w@/.].)[^\W\d_]+(?:(?:[ -](?:(?:d[eoa]l?|upon|on|am)[ -])?|(?<=St)\. )"
    rf"{_CAPITALIZED})*"
)
_LOCATIVE_PREFIX = re.compile(
    r"\b(?:in|near|across|outside|en|em|à|bei|nel|près de|cerca de"
    r"|(?:north|south|east|west|coast) of)"
    r"(?: the| downtown| central| (?:north|south|east|west)(?:ern)?)? #?$",
    re.IGNORECASE,
)
_MAX_PREFIX_LENGTH = 24
_LOCATIVE_SUFFIX = re.compile(
    r" (?:police|airport|city|area|residents|marathon|flood\w*|(?:wild|bush)?fires?|(?:earth)?quake"
    r"|explosions?|blasts?|bomb\w*|storms?|tornado)\b",
    re.IGNORECASE,
)
_POSSESSIVE = "'s", "’s"


class _Place(NamedTuple):
    name: str
    is_region: bool  # a country or a US state
    is_ambiguous: bool  # also a common word or a person's name


class _Gazetteer(NamedTuple):
    table: pl.DataFrame  # the fields of `_Place`
    row_by_key: dict[str, int]  # by normalized name
    key_words: frozenset[str]  # the rarest word of each name


def find_place(texts: Sequence[str]) -> str | None:
    """Return the name of the place that `texts`, each from a different account, agree on."""
    mentions = [*_extract_mentions(text) for text in texts]
    counts = Counter(place for place, _ in mentions)
    locative_counts = Counter(place for place, is_locative in mentions if is_locative)
    candidates = []
    for place, locative_count in locative_counts.items():
        count = counts[place]
        fraction = MIN_AMBIGUOUS_LOCATIVE_FRACTION if place.is_ambiguous else MIN_LOCATIVE_FRACTION
        is_locative = locative_count >= max(MIN_LOCATIVE_ACCOUNTS, fraction * count)
        if is_locative and count >= max(MIN_ACCOUNTS, MIN_POST_FRACTION * len(texts)):
            weight = REGION_WEIGHT if place.is_region else 1
            candidates.append((weight * (count + locative_count), place.name))
    return max(candidates)[1] if candidates else None


def normalize_name(name: str) -> str:
    """Return lower-case words without accents or punctuation."""
    if not name.isascii():
        name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return name.lower().replace("-", " ").replace(".", "")


@lru_cache(8192)  # an event is described many times, from mostly the same posts
def _extract_mentions(text: str) -> tuple[tuple[_Place, bool], ...]:
    """Return each place in `text`, and whether it is used as a location."""
    _, row_by_key, key_words = _load_gazetteer()
    mentions: dict[_Place, bool] = {}
    for match in _PROPER_NOUN.finditer(text):
        words = normalize_name(match[0].lstrip("#")).split()
        if key_words.isdisjoint(words):
            continue
        before = text[max(match.start() - _MAX_PREFIX_LENGTH, 0) : match.start()]
        after = text[match.end() : match.end() + _MAX_PREFIX_LENGTH]
        start = 0
        while start < len(words):
            stops = range(min(start + MAX_NAME_WORDS, len(words)), start, -1)
            stop = next((s for s in stops if " ".join(words[start:s]) in row_by_key), 0)
            if stop:
                place = _get_place(row_by_key[" ".join(words[start:stop])])
                prefix = " ".join(words[:start]) + " " if start else before
                suffix = " " + words[stop] if stop < len(words) else after
                is_complete = stop == len(words) and not after.startswith(_POSSESSIVE)
                is_locative = (is_complete and _LOCATIVE_PREFIX.search(prefix)) or (
                    not place.is_ambiguous and _LOCATIVE_SUFFIX.match(suffix)
                )
                mentions[place] = mentions.get(place, False) or bool(is_locative)
            start = stop or start + 1
    return tuple(mentions.items())


@cache
def _get_place(row: int) -> _Place:
    return _Place(*_load_gazetteer().table.row(row))


@cache
def _load_gazetteer() -> _Gazetteer:
    table = pl.read_parquet(GAZETTEER_RESOURCE.read_bytes())
    keys = table["key"].to_list()
    row_by_key = dict(zip(keys, range(len(keys)), strict=True))
    return _Gazetteer(table.select(_Place._fields), row_by_key, frozenset(table["word"].to_list()))
