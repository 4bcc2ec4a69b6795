"""Word segmentation of scripts without spaces, by ICU's dictionaries."""

from collections.abc import Iterator
from itertools import groupby

lazy from icu4py.breakers import WordBreaker

from analytics.text.stopwords import STOP_WORDS

HAN = r"\p{Han}"
KATAKANA = r"\p{Katakana}ー"
SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_SCRIPTS = rf"{HAN}{SOUTHEAST_ASIAN}{KATAKANA}\p{{Hiragana}}"

MAX_NAME_CHARACTERS = 3  # of a Chinese personal or place name


def segment_words(text: str) -> Iterator[str]:
    """Yield the words of `text`, which has only Han, hiragana or Southeast Asian characters.

    ICU splits a word that is not in its dictionary, usually a name, into single characters, which
    are rejoined. Words in hiragana are mostly grammatical, and are dropped.
    """
    for is_unknown, group in groupby(WordBreaker(text, ""), _is_content_ideograph):
        words = list(group)
        if is_unknown and len(words) <= MAX_NAME_CHARACTERS:
            yield "".join(words)
        elif is_unknown:
            yield from words
        else:
            yield from (word for word in words if len(word) > 1 and not _is_hiragana(word))


def _is_content_ideograph(word: str) -> bool:
    return len(word) == 1 and word >= "\u3400" and word not in STOP_WORDS


def _is_hiragana(word: str) -> bool:
    return min(word) >= "\u3040" and max(word) <= "\u309f"
