"""Extractive event labels: the highest-weighted phrase of a representative post."""

import re
from collections.abc import Container, Mapping, Sequence

MAX_LABEL_LENGTH = 36  # characters
MAX_PHRASE_WORDS = 5
MIN_LABEL_WORDS = 3
UNWEIGHTED_WORD_PENALTY = 0.1  # as a fraction of the highest weight

_CLAUSE_END = re.compile(r"https?:\S*|@\w+|\s/\S+|[^\w\s#'’&$%.-]|[.-]+(?=\s|$)|\.\.+")
_WORD = re.compile(r"\w+")


def build_label(
    words: Sequence[str], weights: Mapping[str, float], text: str, excluded: Container[str] = ()
) -> str:
    """Return the best phrase of `text` that contains `words[0]`, padded with the next `words`.

    `excluded` holds the words unique to this post: the label would reveal them after its deletion.
    """
    label = _find_best_phrase(words[0], weights, text, excluded)
    for word in words[1:]:
        if len(label.split()) >= MIN_LABEL_WORDS:
            break
        if not _is_redundant(word, label.lower()) and len(label) + len(word) < MAX_LABEL_LENGTH:
            label += f", {word}"
    return label


def _is_redundant(word: str, label: str) -> bool:
    """Whether `word` is a substring of `label`, or starts with one of its words."""
    return word in label or word.startswith(tuple(w for w in _WORD.findall(label) if len(w) > 3))


def _find_best_phrase(
    keyword: str, weights: Mapping[str, float], text: str, excluded: Container[str]
) -> str:
    default_weight = -UNWEIGHTED_WORD_PENALTY * max(weights.values(), default=1)
    best_phrase, best_score = keyword, 0.0
    for clause in _CLAUSE_END.split(text):
        if keyword not in clause.lower():
            continue
        tokens = clause.split()
        normalized = ["".join(_WORD.findall(token.lower())[:1]) for token in tokens]
        for start in range(len(tokens)):
            if keyword not in normalized[start : start + MAX_PHRASE_WORDS]:
                continue
            word_weights: dict[str, float] = {}
            for stop, word in enumerate(normalized[start : start + MAX_PHRASE_WORDS], start + 1):
                if word != keyword and word in excluded:
                    break
                word_weights[word] = weights.get(word, default_weight)
                if keyword in word_weights and (score := sum(word_weights.values())) > best_score:
                    phrase = " ".join(tokens[start:stop]).strip(".-")
                    if len(phrase) <= MAX_LABEL_LENGTH and phrase.count("#") <= 1:
                        best_phrase, best_score = phrase, score
    return best_phrase
