"""Classifies a table column by its name and by a sample of its values.

Plain Python, evaluated lazily: a polars call for each column would dominate for small files.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property, lru_cache
from itertools import filterfalse, islice

from replay.formats.adapter import TWITTER_EPOCH_MS
from replay.formats.generic_table import FIELD_ALIASES, normalize_header
from replay.readers.timestamps import EXCEL_SERIAL_OF_UNIX_EPOCH

# How R, pandas, MySQL and spreadsheets write null.
NULL_VALUES = frozenset(["", "NA", "NaN", "nan", "None", "null", "NULL", "\\N", "#N/A", "N/A"])
MIN_MATCH_FRACTION = 0.8  # of a column's values; the others may be damaged
DATE_CHECK_ROWS = 10  # a date rarely matches an id by chance, and the check is slow

STATUS_URL = re.compile(
    r"^(?:https?://)?(?:\w+\.)?(?:twitter|x)\.com/(?:#!/)?(\w+)(?:/web)?/status(?:es)?/(\d+)\S*$"
)
SNOWFLAKE_ID = re.compile(r"\D{0,4}(\d{17,19})(?:\.0)?\D{0,2}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = (
    r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]\.?m\.?)?\s?(?:[a-z]{1,5}\b)?\s?(?:[+-][\d:]+)?"
)
_DATE = (
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?[日.]?|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:\d\d)?"
    rf"|\d\d?[a-z]{{0,2}}[- ]{_MONTH}[-, ]+\d\d(?:\d\d)?"
    rf"|{_MONTH} +\d\d?[a-z]{{0,2}},? (?:{_CLOCK} )?\d{{4}}"
)
DATE_TIME = re.compile(
    rf"(?i)['\"]?(?:{_CLOCK}\W+)?(?:[a-z]{{3,9}},? )?(?:{_DATE})"
    rf"(?:(?:t|\W+(?:at )?){_CLOCK})?(?: \w+| ?\(.*\))?['\"]?"
)
TIME_OF_DAY = re.compile(rf"(?i)(?:1899-12-3\d )?{_CLOCK}")
UNIX_TIME = re.compile(r"1\d{9}(?:\d{3})?(?:\.\d+)?")  # seconds or milliseconds, 2001 to 2033
# Compact dates, Excel serial dates and other Unix times: only a name tells them from numbers.
NUMERIC_TIME = re.compile(r"(?i)\d{8,19}(?:\.\d+|[t ]\d{6}\S*)?|[2-7]\d{4}(?:[.,]\d+)?")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_NOT_PROSE = re.compile(
    r"""(?s)[\[{][\[{'"].*[\]}]|\[\]|<a href.*</a>|(?:(?:https?://|[#@])\S+\s*)+"""
)


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    key: str  # unique in the table: the normalized name, or else "column" and its number
    name: str
    raw_cells: Sequence[str]

    @cached_property
    def cells(self) -> list[str]:
        """One for each sampled row; empty for null."""
        return ["" if cell in NULL_VALUES else cell for cell in map(str.strip, self.raw_cells)]

    @cached_property
    def values(self) -> list[str]:
        return list(filter(None, self.cells))

    @cached_property
    def distinct_values(self) -> set[str]:
        return set(self.values)

    @property
    def distinct_fraction(self) -> float:
        return len(self.distinct_values) / max(len(self.values), 1)

    @property
    def is_filled(self) -> bool:
        return len(self.values) >= MIN_MATCH_FRACTION * max(len(self.cells), 1)

    @property
    def words(self) -> frozenset[str]:
        return split_name(self.name)

    def has_keyword(self, keywords: frozenset[str]) -> bool:
        return has_keyword(self.name, keywords)

    def has_only_keywords(self, keywords: frozenset[str]) -> bool:
        """The keywords may be concatenated, as in OWNERUSERNAME."""
        return all(map(_compile_concatenation(keywords).fullmatch, self.words))

    def get_alias_rank(self, field: str) -> int | None:
        aliases, name = FIELD_ALIASES[field], normalize_header(strip_join_suffix(self.name))
        return aliases.index(name) if name in aliases else None

    def matches_pattern(self, pattern: re.Pattern[str]) -> bool:
        """Whether the column has values, and `MIN_MATCH_FRACTION` of them match `pattern`."""
        mismatches = filterfalse(pattern.fullmatch, self.values)
        max_mismatch_count = len(self.values) - math.ceil(MIN_MATCH_FRACTION * len(self.values))
        return bool(self.values) and not any(islice(mismatches, max_mismatch_count, None))

    @cached_property
    def is_date(self) -> bool:
        return self.matches_pattern(DATE_TIME) and not self.is_time_of_day

    @cached_property
    def is_time_of_day(self) -> bool:
        return self.matches_pattern(TIME_OF_DAY)

    @cached_property
    def is_date_only(self) -> bool:
        cells = (value.removesuffix(" 00:00:00") for value in self.values)  # as in a workbook
        return not any(re.search(r":|\d{9}|\d{5}[.,T ]\d", cell) for cell in cells)

    @cached_property
    def is_prose(self) -> bool:
        """Whether the values average three words. Two ideographs count as one word."""
        values = [value[:200] for value in self.values if not _NOT_PROSE.fullmatch(value)]
        text = " ".join(values)
        word_count = len(re.findall(r"[^\W\d]\S*", text)) + len(_UNSPACED_SCRIPT.findall(text)) / 2
        return word_count >= 3 * max(len(self.values), 1) and not self.is_date

    @cached_property
    def is_status_url(self) -> bool:
        return self.matches_pattern(STATUS_URL)

    @cached_property
    def snowflake_times(self) -> list[int | None]:
        """The Unix milliseconds in each row's tweet id or status URL; empty for other columns."""
        if not (self.is_status_url or any(map(SNOWFLAKE_ID.fullmatch, self.values))):
            return []
        ids = (STATUS_URL.sub(r"\2", cell) if self.is_status_url else cell for cell in self.cells)
        matches = map(SNOWFLAKE_ID.fullmatch, ids)
        return [(int(match[1]) >> 22) + TWITTER_EPOCH_MS if match else None for match in matches]

    def matches_snowflake_dates(self, ids: ColumnProfile) -> bool:
        """Whether each value is on the date of its row's tweet id, in some time zone."""
        pairs = zip(self.cells, ids.snowflake_times, strict=False)
        rows = [(cell, time_ms / 1000) for cell, time_ms in pairs if cell and time_ms]
        results = [_has_date(*row) for row in rows[:: len(rows) // DATE_CHECK_ROWS + 1]]
        return sum(results) >= MIN_MATCH_FRACTION * max(len(results), 1)

    def is_constant_within(self, groups: ColumnProfile | None) -> bool:
        """Whether rows that share a value of `groups` share a value here, as a profile's do."""
        first_values: dict[str, str] = {}
        results = []
        for group, cell in zip(groups.cells if groups else (), self.cells, strict=False):
            if group and cell and group in first_values:
                results.append(first_values[group] == cell)
            elif cell:
                first_values[group] = cell
        return len(results) >= 2 and all(results)


def strip_join_suffix(name: str) -> str:
    """A join in dplyr or pandas appends .x or _x to the names from its left table."""
    return re.sub(r"(?<=\w)[._]x$", "", name)


def parse_keywords(text: str) -> frozenset[str]:
    return frozenset(_fold_case(text).split())


@lru_cache(4096)
def split_name(name: str) -> frozenset[str]:
    """Return the words of a name in any case style, in lower case and without accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return frozenset(re.findall(r"[a-z]+|[^\W\d_a-z]+", _fold_case(strip_join_suffix(spaced))))


@lru_cache(16384)
def has_keyword(name: str, keywords: frozenset[str]) -> bool:
    """In a script without spaces, a keyword may be any part of a word."""
    words = split_name(name)
    unspaced = " ".join(filter(_UNSPACED_SCRIPT.match, words))
    return not words.isdisjoint(keywords) or any(keyword in unspaced for keyword in keywords)


@cache
def _compile_concatenation(keywords: frozenset[str]) -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(sorted(keywords))}){{1,4}}")


def _fold_case(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
    return unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f]", "", decomposed))


def _has_date(cell: str, timestamp: float) -> bool:
    """Compare the numbers in `cell` as a set, since the order of day and month is unknown."""
    if UNIX_TIME.fullmatch(cell) or (len(cell) in (16, 19) and cell.isdecimal()):
        return abs(int(cell[:10]) - timestamp) < 86_400
    if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
        return abs(int(cell[:5]) - EXCEL_SERIAL_OF_UNIX_EPOCH - timestamp // 86_400) <= 1
    numbers = set(map(int, re.findall(r"\d{1,4}", re.sub(r"[+-]?\d\d?:[\d:.]+", " ", cell))))
    time, text = datetime.fromtimestamp(timestamp, UTC), cell.lower()
    return any(
        date.day in numbers
        and not numbers.isdisjoint((date.year, date.year % 100))
        and (date.month in numbers or date.ctime()[4:7].lower() in text)
        for date in (time + timedelta(hours=hours) for hours in (0, -14, 14))
    )
