"""Masks posts: pseudonymizes accounts, links and ids, and redacts phone numbers and words."""

import re
import secrets
import unicodedata
from dataclasses import dataclass, field

import polars as pl

from analytics.text.sanitizer import CONTROL_SEQUENCE
from analytics.text.segmentation import UNSPACED_SCRIPTS
from analytics.text.tokenizer import OPTIONAL_SUFFIX

REDACTION_MARKER = "***"
PSEUDONYM_DIGITS = 9  # among a million accounts, one in a thousand collides

_NAME = r"[\p{Latin}\pM0-9_]+"
_MENTION = rf"[@＠](?:{_NAME}(?:[.@-]{_NAME})*|\w+)"  # also @name.bsky.social and @name@server
_REDDIT_USER = r"/?(?-u:\b)u/[a-z0-9_-]+"
_EMAIL = r"[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+"
_DID = r"did:[a-z]+:[a-z0-9._%-]+(?::[a-z0-9._%-]+)*"
_ACCOUNT = "|".join([_MENTION, _REDDIT_USER, _EMAIL, _DID])
# A capitalized suffix is more likely the next sentence, after a missing space.
_TOP_LEVEL_DOMAIN = r"(?:com|org|net|social|(?-i:[a-z]{2,}|[A-Z]{2,}))(?-u:\b)|рф"
# Links are replaced whole: any part can contain a name, and a short link resolves to one.
_LINK = (
    r"(?:https?://|at://|www\.)\S*[^\s.,;:!?)]"
    r"|(?:[\p{Latin}\p{Cyrillic}0-9_-]+\.)+"
    rf"(?:[a-z]{{2,}}(?::[0-9]+)?/\S*[^\s.,;:!?)]|{_TOP_LEVEL_DOMAIN})"
)
_PHONE_NUMBER = "|".join(
    [
        r"\+ ?\(?[0-9](?:[ .()/-]{0,2}[0-9]){7,14}",  # international
        r"\(?(?-u:\b)0[0-9](?:[ ()-]{0,2}[0-9]){7,13}(?-u:\b)",  # with a trunk prefix
        r"(?-u:\b)(?:0[0-9](?:\.[0-9]{2}){4}|0[0-9]{2,4}/[0-9]{5,}|[0-9]{5}[ -][0-9]{5})(?-u:\b)",
        r"(?:\([0-9]{2,4}\) ?|(?-u:\b)[0-9]{3}[ .-])[0-9]{3,5}[ .-][0-9]{4}(?-u:\b)",
        r"(?-u:\b)(?:[0-9]{3}[ -][0-9]{3}[ -][0-9]{3}|[0-9]{9,15})(?-u:\b)",
    ]
)
_SEPARATOR, _MATCH_PREFIX = "\x00", "\x01"  # normalized text has no control characters
# Invisible characters could split a name or word. Joiners stay for emoji and some scripts.
_JOINERS = r"\u200c\u200d\ufe0e\ufe0f"
_INVISIBLE = rf"{CONTROL_SEQUENCE}|[[\p{{Cc}}\p{{Default_Ignorable_Code_Point}}]--[\s{_JOINERS}]]"
_REDUNDANT_JOINERS = rf"([\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}@＠_.-])[{_JOINERS}]+"
# Maps full-width, circled, bold and italic letters to plain letters.
_STYLED_LETTERS = {
    styled: plain
    for codes in (range(0x24B6, 0x24EA), range(0xFF21, 0xFF5B), range(0x1D400, 0x1D6A4))
    for styled in map(chr, codes)
    if (plain := unicodedata.normalize("NFKC", styled)).isalpha()
}
_NON_LETTER = rf"[\PL{UNSPACED_SCRIPTS}]"


@dataclass(frozen=True)
class Pseudonymizer:
    """Hashes are seeded by a random `secret`, so pseudonyms cannot be computed from names."""

    words: tuple[str, ...] = ()  # words or phrases to redact
    secret: tuple[int, int] = field(
        default_factory=lambda: (secrets.randbits(64), secrets.randbits(64)), repr=False
    )

    def mask_posts(self, posts: pl.LazyFrame) -> pl.LazyFrame:
        """Preserves `POST_SCHEMA` and the row order."""
        ids = pl.col("id", "reply_to", "repost_of", "quote_of")
        return posts.with_columns(
            self._hash_with_secret(ids).cast(pl.String),
            self.mask_account(pl.col("author", "parent_author")),
            self.mask_text(pl.col("text")),
            self.mask_text(pl.col("parent_text")),
            pl.col("links").list.eval(self._mask_link(pl.element())),
            place=pl.lit(None, pl.String),
        )

    def mask_account(self, name: pl.Expr) -> pl.Expr:
        """The pseudonym ignores case and a leading "@" or "u/"."""
        normalized = name.str.to_lowercase().str.replace(r"^(?:[@＠]|/?u/)", "")
        return self._make_pseudonym(normalized).str.replace("^", "anon")

    def mask_follows(self, follows: pl.DataFrame) -> pl.DataFrame:
        return follows.with_columns(self.mask_account(pl.col("follower", "followee")))

    def mask_name(self, name: str) -> str:
        return str(pl.select(self.mask_account(pl.lit(name.strip()))).item())

    def mask_text(self, text: pl.Expr) -> pl.Expr:
        # Polars has no replacement callback, so the text is split at the matches and rejoined.
        marked = _normalize_text(text).str.replace_all(
            f"(?i){_ACCOUNT}|{_LINK}", f"{_SEPARATOR}{_MATCH_PREFIX}$0{_SEPARATOR}"
        )
        segment = pl.element()
        match = segment.str.slice(1)
        masked = (
            pl.when(~segment.str.starts_with(_MATCH_PREFIX))
            .then(self._redact_words(segment.str.replace_all(_PHONE_NUMBER, REDACTION_MARKER)))
            .when(match.str.contains(f"(?i)^(?:{_ACCOUNT})$"))
            .then("@" + self.mask_account(match))
            .otherwise(self._mask_link(match))
        )
        return marked.str.split(_SEPARATOR).list.eval(masked).list.join("")

    def mask_term(self, term: str) -> str:
        """Return a word, an @account or a query as it appears in masked posts."""
        term = re.sub(r'(?i)\bfrom:"?(?![@"]|did:)', r"\g<0>@", term)
        return str(pl.DataFrame({"term": [term]}).select(self.mask_text(pl.col("term"))).item())

    def _redact_words(self, text: pl.Expr) -> pl.Expr:
        if not self.words:
            return text
        words = pl.select(_normalize_text(pl.lit(pl.Series(self.words)))).to_series()
        forms = {unicodedata.normalize(form, w) for w in words for form in ("NFC", "NFD")}
        longest_first = sorted(forms, key=lambda word: (-len(word), word))
        patterns = pl.Series([_build_phrase_pattern(word) for word in longest_first])
        any_word = "|".join(patterns)
        text = text.str.replace_all(rf"(?i)[#＃]\w*(?:{any_word})\w*", REDACTION_MARKER)
        if unspaced := "|".join(patterns.filter(patterns.str.contains(f"[{UNSPACED_SCRIPTS}]"))):
            text = text.str.replace_all(f"(?i){unspaced}", REDACTION_MARKER)
        whole_word = f"(?i)(^|{_NON_LETTER})(?:{any_word}){OPTIONAL_SUFFIX}($|{_NON_LETTER})"
        for _ in range(2):  # a match consumes the boundary that an adjacent match needs
            text = text.str.replace_all(whole_word, f"${{1}}{REDACTION_MARKER}${{2}}")
        return text

    def _mask_link(self, link: pl.Expr) -> pl.Expr:
        return self._make_pseudonym(link).str.replace("^", "https://link.invalid/")

    def _make_pseudonym(self, text: pl.Expr) -> pl.Expr:
        return (
            self._hash_with_secret(text)
            .mod(10**PSEUDONYM_DIGITS)
            .cast(pl.String)
            .str.zfill(PSEUDONYM_DIGITS)
        )

    def _hash_with_secret(self, text: pl.Expr) -> pl.Expr:
        first_seed, second_seed = self.secret
        return pl.when(text.is_not_null()).then(text.hash(first_seed).hash(second_seed))


def _normalize_text(text: pl.Expr) -> pl.Expr:
    plain = text.str.replace_all(_INVISIBLE, "").str.replace_many(_STYLED_LETTERS)
    return plain.str.replace_all(_REDUNDANT_JOINERS, "$1")


def _build_phrase_pattern(phrase: str) -> str:
    """Allow spaces, dashes, underscores or nothing between the words, as in a hashtag."""
    words = map(pl.escape_regex, re.findall(r"[^\s-]+", phrase))
    return re.sub("['’]", "['’]?", r"[\s_-]*".join(words))
