"""Tokenization in any script, stemming, and fingerprints for near-duplicate texts."""

from collections.abc import Sequence

import polars as pl

from analytics.core.frames import factorize_hashes, hash_to_key
from analytics.text.entities import TOPIC_TAG
from analytics.text.segmentation import (
    HAN,
    KATAKANA,
    SOUTHEAST_ASIAN,
    UNSPACED_SCRIPTS,
    segment_words,
)
from analytics.text.stopwords import STOP_WORDS

_LETTER = rf"[\pL--[{UNSPACED_SCRIPTS}]]"
_WORD_CHAR = rf"[\pL\pM\pN_--[{UNSPACED_SCRIPTS}\x{{FE00}}-\x{{FE0F}}\x{{20E3}}]]"
_SEGMENTED_CHAR = rf"[{HAN}{SOUTHEAST_ASIAN}]"
_UNSEGMENTED_RUN = rf"{_SEGMENTED_CHAR}[{HAN}{SOUTHEAST_ASIAN}\p{{Hiragana}}]*"
_WORD = rf"{_LETTER}{_WORD_CHAR}+|[{KATAKANA}]{{2,}}|{_UNSEGMENTED_RUN}"
# Weibo's mentions, which can have Han characters, its [emoticons] and its default repost text.
_IGNORED_IN_CHINESE = (
    rf"(?:回复)?@[{HAN}a-z0-9_-]+(?:[:：\s]|$)|\[[{HAN}a-z]{{1,5}}\]|[转轉][发發]微博"
)
# The words of a longer #topic# are not split out: its posts would all look like one template.
_LONG_TOPIC = rf"#{_SEGMENTED_CHAR}{{9,}}#"
_DAY_TAG = "#(?:mon|tues|wednes|thurs|fri|satur|sun)day"  # #MondayMotivation recurs every week
_IGNORED = "|".join(
    [
        r"^(?:rt ?(?:@[\w.@-]+)? ?:? )+",
        r"(?:https?:|www\.|pic\.twitter\.com|[^\pL\pN]/)[!-~]*",
        r"@[a-z0-9_.-]+",
        r"(?-u:\b)[0-9]+[a-z]{1,2}(?-u:\b)",  # 10pm, 49km, 3rd
        r"[a-z0-9]+…\s*$",  # the partial last word of a truncated repost
        rf"{_DAY_TAG}[a-z]*",
    ]
)
# A truncated repost still has about twenty words, less its links and mentions.
_FINGERPRINT_TOKENS = 10
_UNSPACED_FINGERPRINT_TOKENS = 30  # as many characters hold three times as many words
# (suffix, minimum word length), stripped in order. The minimum protects "news" and "king".
_SUFFIXES = ("s", 5), ("ing", 7), ("ed", 6), ("e", 6)
OPTIONAL_SUFFIX = "(?:s|es|ed|ing)?"  # for matching inflected forms in untokenized text


def tokenize_posts(posts: pl.DataFrame) -> pl.DataFrame:
    """Add `words` (the distinct content words), `term_hashes` and `text_fingerprint`.

    `text_fingerprint` hashes the first tokens, and is null if there are none. It is equal for a
    text, its reposts, and copies that differ only in links, mentions, numbers or punctuation.
    """
    text, words = pl.col("text"), pl.col("words")
    all_texts = posts["text"].fill_null("")
    rows, indices = factorize_hashes(all_texts.hash())
    texts = all_texts[rows].to_frame().with_row_index()
    is_unspaced = texts["text"].str.contains(_SEGMENTED_CHAR)
    tokens = (
        texts.filter(~is_unspaced)
        .select("index", words=_extract_words(text.str.to_lowercase()))
        .with_columns(first_words=words.list.head(_FINGERPRINT_TOKENS))
    )
    if is_unspaced.any():
        tokens = pl.concat([tokens, _segment_texts(texts.filter(is_unspaced))])
        indices = tokens["index"].arg_sort()[indices]
    texts = tokens.select(
        words.list.filter(~pl.element().is_in(list(STOP_WORDS))).list.unique(maintain_order=True),
        text_fingerprint=pl.when(words.list.len() > 0).then(pl.col("first_words").hash()),
    )
    texts = texts.with_columns(term_hashes=_hash_vocabulary(texts["words"]))
    return posts.hstack(texts.rechunk()[indices])


def hash_terms(words: pl.Expr) -> pl.Expr:
    """Hash the stem of each word in a list, so that "flood" and "flooding" are equal."""
    return _stem_words(words).list.eval(hash_to_key(pl.element()))


def _hash_vocabulary(words: pl.Series) -> pl.Series:
    """Return `hash_terms` of `words`, stemming each distinct word once."""
    all_words = words.explode(empty_as_null=False)
    rows = (hashes := all_words.hash()).arg_unique()  # integers are faster to look up than strings
    term_hashes = pl.select(hash_terms(pl.lit(all_words[rows].implode()))).item()
    lookup = pl.element().hash().replace_strict(hashes[rows], term_hashes, return_dtype=pl.Int64)
    return words.list.eval(lookup).cast(pl.List(pl.Int64))


def get_inflections(word: str) -> list[str]:
    """Return every word that has the stem of the lower-case `word`, shortest first."""
    stem = _stem_list([word])[0]
    forms = [stem]
    for suffix, _ in reversed(_SUFFIXES):
        forms += [form + suffix for form in forms]
    stems = zip(forms, _stem_list(forms), strict=True)
    return sorted((form for form, form_stem in stems if form_stem == stem), key=len)


def build_stem_prefilter(words: Sequence[str]) -> pl.Expr:
    """Return a fast predicate on `text` that holds for every post with a stem of `words`."""
    return pl.col("text").str.to_lowercase().str.contains_any(_stem_list(words))


def _stem_list(words: Sequence[str]) -> list[str]:
    return list(pl.select(_stem_words(pl.lit(list(words), pl.List(pl.String)))).item())


def _stem_words(words: pl.Expr) -> pl.Expr:
    word = pl.element()
    for suffix, min_length in _SUFFIXES:
        is_long = word.str.len_bytes() >= min_length
        words = words.list.eval(
            pl.when(is_long).then(word.str.strip_suffix(suffix)).otherwise(word)
        )
    return words


def _split_hashtags(text: pl.Expr) -> pl.Expr:
    """Split camel-case hashtags such as #BridgeCollapse into words."""
    tags = text.str.extract_all(r"#[A-Za-z0-9]*[a-z][A-Z][A-Za-z]*").list.join(" ")
    parts = tags.str.replace_all("([a-z])([A-Z])", "$1 $2").str.to_lowercase()
    return parts.str.replace_all(rf"{_DAY_TAG}[^#]*", " ")


def _extract_words(lowercase: pl.Expr) -> pl.Expr:
    parts = lowercase.str.replace_all(_IGNORED, " "), _split_hashtags(pl.col("text"))
    return pl.concat_str(parts, separator=" ").str.extract_all(_WORD)


def _segment_texts(texts: pl.DataFrame) -> pl.DataFrame:
    """Return `index`, `words` and `first_words`. A whole #topic# is also a word."""
    lowercase, word = pl.col("text").str.to_lowercase(), pl.element()
    topics = lowercase.str.extract_all(TOPIC_TAG).list.eval(word.str.strip_chars("#"))
    runs = _extract_words(lowercase.str.replace_all(f"{_IGNORED_IN_CHINESE}|{_LONG_TOPIC}", " "))
    texts = texts.select("index", words=runs, topics=topics)
    distinct_runs = texts["words"].explode(empty_as_null=False).unique()
    distinct_runs = distinct_runs.filter(distinct_runs.str.contains(_SEGMENTED_CHAR))
    segmented = pl.Series([" ".join(segment_words(run)) for run in distinct_runs], dtype=pl.String)
    spaced = pl.col("words").list.eval(word.replace(distinct_runs, segmented)).list.join(" ")
    words = pl.col("words")
    unspaced_words = words.list.head(_FINGERPRINT_TOKENS).list.filter(
        word.str.contains(_SEGMENTED_CHAR)
    )
    return texts.with_columns(
        words=pl.concat_list(spaced.str.extract_all(r"\S+"), "topics")
    ).select(
        "index",
        "words",
        first_words=pl.when(unspaced_words.list.len() > _FINGERPRINT_TOKENS // 2)
        .then(words.list.head(_UNSPACED_FINGERPRINT_TOKENS))
        .otherwise(words.list.head(_FINGERPRINT_TOKENS)),
    )
