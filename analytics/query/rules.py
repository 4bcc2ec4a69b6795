"""Rules: named queries, each with a volume series, a forecast and alerts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Self

import polars as pl

from analytics.query.matching import compile_query
from analytics.query.parser import OPERATOR_PREFIX, QueryError, quote_value

type Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")  # ascending

_QUERY_SYNTAX = re.compile(
    rf'["“”()]|\w\*(?!\S)|(?<!\S)(?:(?:OR|AND)(?!\S)|-\S|{OPERATOR_PREFIX}\S)'
)


@dataclass(frozen=True)
class Rule:
    name: str
    query: str
    threshold: int | None = None  # posts an hour that raise a surge alert, ignoring the baseline
    severity: Severity | None = None  # of its alerts; None for the default
    targets: tuple[str, ...] = field(default=(), repr=False)  # URLs, which can contain tokens

    @classmethod
    def from_term(cls, term: str, threshold: int | None = None) -> Self:
        """Return the rule of a watch term, which is also its name."""
        return cls(term, convert_term_to_query(term), threshold)

    def build_predicate(self) -> pl.Expr:
        return compile_query(self.query)


def validate_term(term: str) -> None:
    """Raise `QueryError` if the watch term or muted term `term` has invalid query syntax."""
    compile_query(term if _QUERY_SYNTAX.search(term) else _quote_term(term))


def convert_term_to_query(term: str) -> str:
    """A watch term or muted term is a query if it has valid query syntax, and otherwise literal."""
    try:
        validate_term(term)
    except QueryError:  # a saved term, such as ":)", can predate the query language
        return _quote_term(term)
    return term if _QUERY_SYNTAX.search(term) else _quote_term(term)


def _quote_term(term: str) -> str:
    return f"watch:{term if re.fullmatch(r'[#@$]?\w+', term) else quote_value(term)}"


def merge_rules(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    """Deduplicate by lower-case name. The last duplicate takes the position of the first."""
    return tuple({rule.name.lower(): rule for rule in rules}.values())
