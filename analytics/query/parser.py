"""Parses the query language, that of X's filtered-stream rules, into a syntax tree."""

import re
from dataclasses import dataclass
from functools import cache

lazy import lark

MAX_QUERY_LENGTH = 1024  # characters, as in X's rules
MAX_GROUP_DEPTH = 10
OPERATOR_PREFIX = r"([A-Za-z_]+):(?!//)"  # https:// is not an operator

_GRAMMAR = r"""
    any_of: all_of (_OR all_of)*
    all_of: factor (_AND? factor)*
    ?factor: _NOT operand -> negation | operand
    ?operand: TERM | OPEN any_of ")" -> group
    OPEN: "("
    _OR.2: /OR(?![^\s()"])/
    _AND.2: /AND(?![^\s()"])/
    _NOT: /-(?=\S)/
    TERM: /([A-Za-z_]+:)?"(\\.|[^"\\])*"|[^\s()"-][^\s()"]*/
    %ignore /\s+/
"""
_PLAIN_QUOTES = str.maketrans("“”", '""')
_MAX_QUOTED_LENGTH = 40  # of an overlong query in its error message


class QueryError(ValueError):
    """An invalid query. The message is one line, which quotes it and locates the fault."""

    def __init__(self, query: str, index: int, cause: str, hint: str = "") -> None:
        location = f"character {index + 1}" if index < len(query) else "the end"
        excerpt = f", “{query[index:].split()[0]}”," if query[index:].strip() and index else ""
        super().__init__(f"{cause} at {location}{excerpt} of the query “{query}”. {hint}".strip())


@dataclass(frozen=True)
class Term:
    operator: str | None  # in lower case, without the colon
    value: str
    is_quoted: bool
    index: int  # of its first character in the query


@dataclass(frozen=True)
class Negation:
    operand: Node


@dataclass(frozen=True)
class Combination:
    requires_all: bool  # AND if true, otherwise OR
    operands: tuple[Node, ...]


type Node = Term | Negation | Combination


def parse_query(query: str) -> Node:
    """Raises `QueryError` for invalid syntax. Operators are not validated."""
    if len(query) > MAX_QUERY_LENGTH:
        cause = f"More than {MAX_QUERY_LENGTH} characters"
        raise QueryError(f"{query[:_MAX_QUOTED_LENGTH]}…", MAX_QUERY_LENGTH, cause)
    if invalid := re.search(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]", query):
        raise QueryError(query, invalid.start(), "Invalid character")
    try:
        return _convert_tree(_get_parser().parse(query.translate(_PLAIN_QUOTES)), query, depth=0)
    except lark.UnexpectedCharacters as error:
        cause = "Unclosed quote" if error.char == '"' else "No term after -"
        raise QueryError(query, error.pos_in_stream or 0, cause) from None
    except lark.UnexpectedToken as error:
        index = len(query) if error.token.type == "$END" else error.token.start_pos or 0
        if query[:index].rstrip().endswith(("OR", "AND", "(", "-")) or not query[:index].strip():
            raise QueryError(query, index, "Missing term") from None
        raise QueryError(query, index, "Unmatched )" if query[index:] else "Missing )") from None


def quote_value(value: str) -> str:
    """Return the quoted form of `value`, in which no character is syntax."""
    return '"' + re.sub(r'["“”\\]', r"\\\g<0>", value) + '"'


@cache
def _get_parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="any_of", parser="lalr", lexer="basic")


def _convert_tree(tree: lark.Tree[lark.Token] | lark.Token, query: str, depth: int) -> Node:
    if isinstance(tree, lark.Token):
        return _convert_term(query[tree.start_pos : tree.end_pos], tree.start_pos or 0)
    match tree.data, tree.children:
        case "group", [lark.Token() as opening, _] if depth == MAX_GROUP_DEPTH:
            cause = f"More than {MAX_GROUP_DEPTH} nested groups"
            raise QueryError(query, opening.start_pos or 0, cause)
        case "group", [_, content]:
            return _convert_tree(content, query, depth + 1)
        case "negation", [operand]:
            return Negation(_convert_tree(operand, query, depth))
    operands = tuple(_convert_tree(child, query, depth) for child in tree.children)
    return Combination(tree.data == "all_of", operands) if operands[1:] else operands[0]


def _convert_term(text: str, index: int) -> Term:
    prefix = re.match(OPERATOR_PREFIX, text)
    value = text[prefix.end() :] if prefix else text
    if is_quoted := value.translate(_PLAIN_QUOTES).startswith('"'):
        value = re.sub(r'\\(["“”\\])', r"\1", value[1:-1])
    return Term(prefix[1].lower() if prefix else None, value.strip(), is_quoted, index)
