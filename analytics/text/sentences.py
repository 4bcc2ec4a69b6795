"""Extracts the sentences of a post that can stand alone as a headline, and scores their style."""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import prod

from analytics.text.sanitizer import sanitize_text

MAX_HEADLINE_LENGTH = 140  # characters
MAX_SOURCE_LENGTH = 600  # characters; a longer post states its subject before this
MAX_JOINED_SENTENCES = 3
MAX_JOINED_LENGTH = 45  # only sentences this short, such as "GOAL!", are joined to a neighbor
MIN_CLAUSE_LENGTH = 50  # when a long sentence is cut at a clause boundary
MIN_WORD_COUNT, PREFERRED_WORD_COUNT = 4, 9

_REPOST_PREFIX = r"^\W*(?:(?:RT|MT)\b ?(?:@[\w.@-]+)? ?:? *)+"
_REPLY_PREFIX = r"^(?:@[\w.@-]+[ ,:]+)+"
_PREFIXES = re.compile(f"{_REPOST_PREFIX}|{_REPLY_PREFIX}", re.IGNORECASE)
_SEPARATORS = re.compile(
    r"(?=[hwp/RMQv\[|\u200d-\U0001faff])(?:"  # the first characters, which halves the search time
    r"(?:https?:|www\.|pic\.twitter\.com)[!-~]*…?|\bh(?:tt?p?s?)?…"  # links, also truncated
    r"|(?<!\S)/[A-Za-z0-9]{6,}…?|/(?=[A-Za-z]*\d[A-Za-z])[A-Za-z0-9]{10}"  # link paths
    r"|(?://|\b(?:RT|MT|QT|via|h/t) ?)@[\w.@-]+:?"  # attributions
    r"|\[[^\]\s]{1,6}\]|[|•【】]|[\u2190-\u2bff\U0001f000-\U0001faff\ufe0f\u200d]+)"  # emoji
)
_ABBREVIATIONS = "Mr Ms Mrs Dr St Jr Sr Mt Lt vs Sen Rep Gov Gen Sec Sgt Rev Col Prof Pres Dept Inc"
_SENTENCE_END = re.compile(
    r"([.!?](?<!\b[A-Za-z]\.)"
    + "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS.split())
    + r"[\"”’)]?(?=\s)|[。！？]+”?)"
)
_FUNCTION_WORD_TEXT = "a an and as at by for from in of on or the to v vs with"
_FUNCTION_WORDS = frozenset(_FUNCTION_WORD_TEXT.split())
_NEWS_PREFIX = re.compile(r"^(?:breaking(?: news)?|just in|update|new|watch)\s*[:!–—-]+\s*", re.I)
_CLAUSE_END = re.compile(r"[,;:]\s+|[，；]|\s*[—–]\s*|\s-+\s")
_REPEATED_PUNCTUATION = re.compile(r"([!?！？])[!?！？]+")
_TAG = re.compile(r"[#@][\w-]*…?")
_TAG_SIGNS = re.compile(r"#(?=\w)|(?<=\w)#|^\W*@")
_WORD = re.compile(r"\w+")
_UNSPACED_WORD = re.compile(r"[\u3040-\u9fff]{2}|[\u0e00-\u0eff]{4}")  # at their typical lengths
_NEGATION = re.compile(r"\b(?:not|no|never|fake|hoax|false)\b|n['’]t\b", re.IGNORECASE)

# Each entry marks an opinion, a joke or a fragment, and multiplies the style score by its factor.
_WORD_PENALTIES = tuple(
    (frozenset(words.split()), factor)
    for words, factor in (
        ("i im me my yo je j ich eu", 0.6),
        ("we our you your u", 0.7),
        ("lol lmao lmfao omg wtf haha hahaha jaja jajaja wow damn fuck fucking shit ffs", 0.4),
        ("pray praying prayer prayers thoughts condolences", 0.55),
        ("thank thanks congrats congratulations", 0.75),
        ("heart hearts heartbroken proud hope hoping love please wishes wishing rip", 0.75),
        ("check click join follow subscribe here pls", 0.75),
        ("if would could should must maybe let", 0.75),
    )
)
_PATTERN_PENALTIES = tuple(
    (re.compile(pattern), factor)
    for pattern, factor in (
        (r"^\W*(?i:he|she|it|they|his|her|their|this|that|these|what)\b", 0.7),
        (r"^\W*(?i:and|but|so|or|also|in addition)\b", 0.7),
        (r"[?？]", 0.5),
        (r"[!！]", 0.9),
        (r"[我你]", 0.65),
        (r"([a-zA-Z])\1\1", 0.7),
        (r"^[a-z]", 0.7),
        (r", \S+(?: \S+)?, \S+(?: \S+)?$", 0.6),  # ends in a list
    )
)
UPPERCASE_PENALTY = INCOMPLETE_PENALTY = 0.6
FRAGMENT_PENALTY = 0.1  # below `MIN_WORD_COUNT`
TAG_PENALTY = 0.93  # for each hashtag or mention


def extract_sentences(text: str) -> tuple[str, ...]:
    """Return each sentence of `text`, and each run of short ones, without links or prefixes."""
    if len(text) > MAX_SOURCE_LENGTH:
        text = text[:MAX_SOURCE_LENGTH] + "…"
    text = _SEPARATORS.sub("\n", _PREFIXES.sub("", _PREFIXES.sub("", text)))
    parts = [
        part
        for line in _SENTENCE_END.sub("\\1\n", text).splitlines()
        if (part := _NEWS_PREFIX.sub("", _strip_trailing_tags(line).lstrip(".,:;–—-) ")))
        and any(map(str.isalnum, part))
    ]
    return tuple(_iter_spans(parts))


def _strip_trailing_tags(line: str) -> str:
    """Drop a final run of tags, unless it completes the sentence, as in "a goal for #Riverton"."""
    tokens = line.split()
    stop = len(tokens)
    while stop and _TAG.fullmatch(tokens[stop - 1]):
        stop -= 1
    if stop and (len(tokens) - stop == 1 or tokens[stop - 1].lower() in _FUNCTION_WORDS):
        stop += 1
    return " ".join(tokens[:stop])


def _iter_spans(parts: list[str]) -> Iterator[str]:
    for start, span in enumerate(parts):
        yield _truncate_sentence(span)
        for part in parts[start + 1 : start + MAX_JOINED_SENTENCES]:
            if min(len(span), len(part)) > MAX_JOINED_LENGTH or part[0].islower():
                break
            span += f". {part}" if span[-1].isalnum() else f" {part}"
            if len(span) > MAX_HEADLINE_LENGTH:
                break
            yield span


def _truncate_sentence(text: str) -> str:
    """Cut `text` to `MAX_HEADLINE_LENGTH` at a clause boundary, or else at a word boundary."""
    if len(text) <= MAX_HEADLINE_LENGTH:
        return text
    head = text[: MAX_HEADLINE_LENGTH - 1]
    ends = [match.start() for match in _CLAUSE_END.finditer(head, MIN_CLAUSE_LENGTH)]
    return head[: ends[-1]] + "…" if ends else head.rsplit(" ", 1)[0] + "…"


def format_sentence(sentence: str) -> str:
    """Return `sentence` as plain text: without hashtag signs or control characters."""
    text = _REPEATED_PUNCTUATION.sub(r"\1", _TAG_SIGNS.sub("", sanitize_text(sentence)))
    return text.rstrip(",;:–—-([ ")[:MAX_HEADLINE_LENGTH]


@lru_cache(maxsize=1024)
def is_negated(sentence: str) -> bool:
    return _NEGATION.search(sentence) is not None


@lru_cache(maxsize=1024)
def compute_style(sentence: str) -> float:
    """Return 1 for a complete, impersonal statement, and near 0 for a reaction or a fragment."""
    words = _WORD.findall(sentence.lower()) or [""]
    style = TAG_PENALTY ** (sentence.count("#") + sentence.count("@"))
    style *= prod(factor for listed, factor in _WORD_PENALTIES if not listed.isdisjoint(words))
    style *= prod(factor for pattern, factor in _PATTERN_PENALTIES if pattern.search(sentence))
    if sentence.isupper():
        style *= UPPERCASE_PENALTY
    if sentence.endswith(("…", "..", ":", ",")) or words[-1] in _FUNCTION_WORDS:
        style *= INCOMPLETE_PENALTY
    word_count = sentence.count(" ") + 1 + len(_UNSPACED_WORD.findall(sentence))
    style *= min(1, word_count / PREFERRED_WORD_COUNT) ** 0.5
    return float(style if word_count >= MIN_WORD_COUNT else style * FRAGMENT_PENALTY)
