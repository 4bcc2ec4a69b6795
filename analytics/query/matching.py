"""Compiles a query to a predicate on posts or events. `docs/queries.md` defines the terms."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import polars as pl

from analytics.query.parser import Combination, Negation, Node, QueryError, Term, parse_query
from analytics.query.text_matching import ENTITY_SIGNS, match_phrase, match_prefix, match_word
from analytics.semantics.word_table import MIN_INCIDENT_PROBABILITY
from analytics.text.tokenizer import OPTIONAL_SUFFIX

# An operator takes any value, or one from a fixed set.
type Operator = Callable[[str], pl.Expr] | Mapping[str, pl.Expr]


def match_author(name: str) -> pl.Expr:
    return pl.col("author").str.to_lowercase() == name.lower().removeprefix("@")


def match_languages(*codes: str) -> pl.Expr:
    """`lang` may have several tags, separated by spaces. "pt" includes "pt-br"."""
    tags = "|".join(pl.escape_regex(code.lower()) for code in codes)
    return pl.col("lang").str.contains(f"(^| )({tags})([^a-z]|$)")


def match_place(text: str) -> pl.Expr:
    return pl.col("place").str.to_lowercase().str.contains(text.lower(), literal=True)


def match_category(name: str) -> pl.Expr:
    return pl.col("category").str.to_lowercase().str.starts_with(name.lower())


def match_link(text: str) -> pl.Expr:
    links = pl.col("links").list.join(" ")
    return links.str.contains(f"(?i){pl.escape_regex(text)}")


def match_watch_term(term: str) -> pl.Expr:
    """Match a word or phrase with an optional suffix, a #tag, or an @account and its posts."""
    is_in_text = match_phrase(term, "" if term.startswith(ENTITY_SIGNS) else OPTIONAL_SUFFIX)
    return is_in_text | match_author(term) if term.startswith("@") else is_in_text


OPERATORS: Mapping[str, Operator] = {
    "from": match_author,
    "url": match_link,
    "lang": match_languages,
    "place": match_place,
    "category": match_category,
    "is": {
        "incident": pl.col("incident") >= MIN_INCIDENT_PROBABILITY,
        "retweet": pl.col("repost"),
        "repost": pl.col("repost"),
        "reply": pl.col("reply_to").is_not_null(),
        "quote": pl.col("quote_of").is_not_null(),
    },
    "has": {"links": pl.col("links").list.len() > 0},
    "watch": match_watch_term,
}

_EVENT_ONLY_COLUMNS = frozenset({"category", "incident"})
_EVENT_COLUMNS = _EVENT_ONLY_COLUMNS | {"text", "author", "place", "links"}


@lru_cache(256)
def compile_query(query: str, columns: frozenset[str] | None = None) -> pl.Expr:
    """Return a predicate on posts that is never null. Raises `QueryError`.

    For a frame with only some `columns`, a term on another column is unknown, and the predicate
    holds only where the other terms decide it.
    """

    def compile_term(term: Term) -> pl.Expr:
        predicate = _compile_term(term, query)
        if not _EVENT_ONLY_COLUMNS.isdisjoint(predicate.meta.root_names()):
            hint = "Only posts are matched here. Use it in a rule, or in the monitor's filter."
            raise QueryError(query, term.index, "Operator for events", hint)
        if columns is None or columns.issuperset(predicate.meta.root_names()):
            return predicate.fill_null(False)
        return pl.repeat(None, pl.len(), dtype=pl.Boolean)

    return _compile_node(parse_query(query), compile_term).fill_null(False)


@lru_cache(256)
def is_event_query(query: str) -> bool:
    """Whether `query` has `category:` or `is:incident`. Raises `QueryError`."""
    predicate = _compile_node(parse_query(query), lambda term: _compile_term(term, query))
    return not _EVENT_ONLY_COLUMNS.isdisjoint(predicate.meta.root_names())


@lru_cache(256)
def compile_event_query(query: str) -> pl.Expr:
    """Return a predicate on the frame of `select_event_columns`. Raises `QueryError`."""

    def compile_term(term: Term) -> pl.Expr:
        predicate = _compile_term(term, query)
        if not _EVENT_COLUMNS.issuperset(predicate.meta.root_names()):
            hint = "A query with category: or is:incident matches events, which lack that field."
            raise QueryError(query, term.index, "Operator for posts", hint)
        return predicate.fill_null(False)

    return _compile_node(parse_query(query), compile_term)


def select_event_columns(events: pl.DataFrame) -> pl.DataFrame:
    """Convert `Event` rows. Words match the headline, its post and the event's own words."""
    post, words = pl.col("post").struct, pl.col("words").list.join(" | ")
    text = pl.concat_str("headline", post.field("text"), words, separator=" | ")
    return events.select("category", "incident", "place", "links", post.field("author"), text=text)


def _compile_node(node: Node, compile_term: Callable[[Term], pl.Expr]) -> pl.Expr:
    match node:
        case Negation(operand):
            return ~_compile_node(operand, compile_term)
        case Combination(requires_all, operands):
            combine = pl.all_horizontal if requires_all else pl.any_horizontal
            return combine(_compile_node(operand, compile_term) for operand in operands)
    return compile_term(node)


def _compile_term(term: Term, query: str) -> pl.Expr:
    def create_error(cause: str, hint: str = "") -> QueryError:
        return QueryError(query, term.index, cause, hint)

    if term.operator is not None and term.operator not in OPERATORS:
        names = " ".join(f"{name}:" for name in OPERATORS)
        raise create_error("Unknown operator", f"Use one of {names} or put the text in quotes.")
    if not term.value or (term.value in ("*", *ENTITY_SIGNS) and not term.is_quoted):
        raise create_error("Empty term")
    if term.operator is None:
        if not term.is_quoted and term.value.endswith("*"):
            return match_prefix(term.value[:-1])
        is_exact = term.is_quoted or term.value.startswith(ENTITY_SIGNS)
        return match_phrase(term.value) if is_exact else match_word(term.value)
    if callable(operator := OPERATORS[term.operator]):
        return operator(term.value)
    if (predicate := operator.get(term.value.lower())) is None:
        choices = ", ".join(f"{term.operator}:{value}" for value in operator)
        raise create_error("Unknown value", f"Use {choices}.")
    return predicate
