"""Case-insensitive predicates on `text`. All input is escaped before it enters a pattern."""

import polars as pl

from analytics.text.segmentation import UNSPACED_SCRIPTS
from analytics.text.tokenizer import get_inflections

_SEPARATOR = rf"[\W{UNSPACED_SCRIPTS}\x{{FE0F}}\x{{20E3}}]"  # emoji modifiers are in \w
_WORD_START, _WORD_END = f"(?:^|{_SEPARATOR})", f"(?:$|{_SEPARATOR})"
# The start of a word outside mentions and links. The regex engine has no lookbehind, so this spans
# the preceding run of ASCII, in which a link has a slash after a dot or a colon.
_CONTENT_WORD_START = (
    rf"(?:^|[{_SEPARATOR}--!-~]|(?:^|[^!-~])[!-~--.:]*[!-~--/]*[!-~--\w@/]"
    r"|(?:^|[^!-~])[!-~--.:]*/)"
)
_UNSTEMMED_LENGTH = 3  # events keep "gun" and "guns" apart, but a query must not miss a plural
ENTITY_SIGNS = ("#", "@", "$")


def match_phrase(phrase: str, suffix_pattern: str = "") -> pl.Expr:
    """Match consecutive whole words, a #tag, an @mention or a $cashtag."""
    start, end = _get_boundaries(phrase, _WORD_START)
    if phrase[0] in ENTITY_SIGNS and not end and phrase[-1].isalpha():
        end = r"(?:$|\W)"  # a tag in a script without spaces
    return _match_pattern(phrase, f"{start}(?i:{_escape_phrase(phrase)}{suffix_pattern}){end}")


def match_prefix(prefix: str) -> pl.Expr:
    start, _ = _get_boundaries(prefix, _CONTENT_WORD_START)
    return _match_pattern(prefix, f"{start}(?i:{_escape_phrase(prefix)})")


def match_word(word: str) -> pl.Expr:
    """Match as the tokenizer does: any inflection, and a part of a #CamelCase hashtag."""
    start, end = _get_boundaries(word, _CONTENT_WORD_START)
    forms = get_inflections(word.lower()) if end and "İ" not in word else [word]
    if end and len(word) == _UNSTEMMED_LENGTH:
        forms.append(f"{word.lower()}s")
    lowercase = "|".join(map(_escape_phrase, forms))
    capitalized = "|".join(_escape_phrase(form.capitalize()) for form in forms)
    in_hashtag = f"#(?:{lowercase}|(?:[A-Za-z0-9]*[a-z])?(?:{capitalized}))(?:[A-Z]|{_WORD_END})"
    return _match_pattern(min(forms, key=len), f"{start}(?i:{lowercase}){end}|{in_hashtag}")


def _match_pattern(literal: str, pattern: str) -> pl.Expr:
    """Run `pattern` only on the texts with `literal`, which a much faster search finds."""
    text = pl.col("text")
    is_candidate = text.str.contains(f"(?i){_escape_phrase(literal)}")
    # Not null, because polars would still search the value under the null mask.
    return pl.when(is_candidate).then(text).otherwise(pl.lit("")).str.contains(pattern)


def _get_boundaries(term: str, word_start: str) -> tuple[str, str]:
    """Return the patterns before and after `term`. Only a letter of a spaced script needs one."""
    is_separator = pl.Series([term[0], term[-1]]).str.contains(_SEPARATOR)
    start, end = "" if is_separator[0] else word_start, "" if is_separator[1] else _WORD_END
    return _WORD_START if term[0] in ENTITY_SIGNS and term[1:2].isascii() else start, end


def _escape_phrase(phrase: str) -> str:
    words = map(pl.escape_regex, phrase.replace("’", "'").split())
    return r"\s+".join(words).replace("'", "['’]")
