"""Term vectors: the distinctive terms of a set of posts, for clustering and for headlines."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from analytics.api.post import Post
from analytics.core.arrays import BoolArray, FloatArray, IntArray, expand_ranges, mark_run_starts
from analytics.events.incident_mentions import MAX_CONCEPT_KEY
from analytics.events.inverted_index import InvertedIndex
from analytics.semantics.word_table import load_word_table
from analytics.text.sentences import extract_sentences

MAX_VECTOR_POSTS = 100  # the latest; more would cost time and change little
MAX_VECTOR_TERMS = 40
MIN_LIFT = 3  # a term's frequency in the selected posts, over its frequency in the stream
# A term with this frequency is taken as a keyword by which the stream was collected. It must not
# link clusters, and hashtags with the same prefix are variants of it rather than events.
COLLECTION_TERM_FREQUENCY = 0.1
VARIANT_PREFIX_LENGTH = 5
LEADING_WORD_COUNT, MAX_CONCEPT_WORDS = 2, 4
DOMINANT_FRACTION, MIN_DOMINANT_POSTS = 0.8, 3


@dataclass(frozen=True)
class TermVector:
    """The distinctive terms of a set of posts, by descending `count * log(lift)`."""

    weights: dict[int, float]  # by term hash; a unit vector
    words: list[str]  # in the order of `weights`
    post_rows: IntArray  # rows of the `PostCorpus` that built it, one for each account
    post_lengths: IntArray  # in words
    occurrences: BoolArray  # shape (posts, words)
    shared_keys: frozenset[int]  # all terms, distinctive or not, that are in two posts or more
    dominant_keys: frozenset[int]  # the distinctive terms in `DOMINANT_FRACTION` of the posts

    def find_words(self, key: int) -> list[str]:
        """Return the word with term hash `key` or, for a concept, its words, best first."""
        keys = list(self.weights)
        if key > MAX_CONCEPT_KEY:
            return [self.words[keys.index(key)]] if key in self.weights else []
        table = load_word_table()
        concepts = table.concepts[table.find_rows(np.array(keys, dtype=np.int64))]
        return [self.words[index] for index in np.flatnonzero(concepts == key)[:MAX_CONCEPT_WORDS]]

    def compute_similarity(self, other: TermVector) -> float:
        """Return the cosine, less the best common term if each vector has a subject without it."""
        weights, others = self.weights, other.weights
        if not (common_keys := weights.keys() & others.keys()):
            return 0
        products = [weights[key] * others[key] for key in sorted(common_keys)]
        return sum(products) - max(products) * self.has_different_subject(other)

    def has_different_subject(self, other: TermVector) -> bool:
        """Whether each vector has a dominant term that the other lacks altogether."""
        return not (
            self.dominant_keys <= other.weights.keys() or other.dominant_keys <= self.weights.keys()
        )

    def has_compound_match(self, other: TermVector) -> bool:
        """Whether a leading word of either vector is a compound of one of the other's."""
        pairs = product(self.words[:LEADING_WORD_COUNT], other.words[:LEADING_WORD_COUNT])
        return any(_is_compound(a, b) or _is_compound(b, a) for a, b in pairs if a in b or b in a)


def _is_compound(tag: str, word: str) -> bool:
    """For example, "bridgecollapse" is a compound of "bridge"."""
    return 4 <= len(word) <= len(tag) - 2 and (tag.startswith(word) or tag.endswith(word))


class PostCorpus:
    """Tokenized posts with an `account` hash, in flat arrays for access by row."""

    def __init__(self, posts: pl.DataFrame) -> None:
        self._posts = posts.select(Post.__struct_fields__)
        self._texts = posts["text"].rechunk()
        self._accounts = posts["account"].to_numpy()
        self._links, self._link_offsets = _flatten_lists(posts["links"])
        self._words, self._word_offsets = _flatten_lists(posts["words"])
        self._keys = _flatten_lists(posts["term_hashes"])[0].to_numpy()
        self._sentences: dict[int, list[tuple[str, frozenset[int]]]] = {}  # a cache by row

    def get_post(self, row: int) -> Post:
        return Post(*self._posts.row(row))

    def get_texts(self, rows: IntArray) -> list[str]:
        return [self._texts[row] for row in rows.tolist()]

    def get_terms(self, row: int) -> list[tuple[str, int]]:
        """Return (word, term hash) for each word of post `row`."""
        start, stop = self._word_offsets[row : row + 2].tolist()
        words = self._words.slice(start, stop - start).to_list()
        return list(zip(words, self._keys[start:stop].tolist(), strict=True))

    def get_sentences(self, row: int) -> list[tuple[str, frozenset[int]]]:
        """Return (sentence, its term hashes) for each possible headline in post `row`."""
        if row not in self._sentences:
            terms, sentences = self.get_terms(row), extract_sentences(self._texts[row])
            self._sentences[row] = [
                (sentence, frozenset([key for word, key in terms if word in lowered]))
                for sentence, lowered in zip(sentences, map(str.lower, sentences), strict=True)
            ]
        return self._sentences[row]

    def get_keys(self, rows: IntArray) -> IntArray:
        """Return the term hashes of all words of `rows`."""
        _, offsets = expand_ranges(self._word_offsets[rows], self._word_offsets[rows + 1])
        return np.asarray(self._keys[offsets])

    def get_links(self, rows: IntArray) -> list[str]:
        _, offsets = expand_ranges(self._link_offsets[rows], self._link_offsets[rows + 1])
        return [self._links[offset] for offset in offsets.tolist()]

    def build_vector(
        self,
        rows: IntArray,
        query_keys: IntArray,
        get_frequencies: Callable[[IntArray], FloatArray],
    ) -> TermVector:
        """Return the vector of the ascending `rows`, which were selected by `query_keys`.

        `get_frequencies` maps term hashes to the fraction of background posts with each.
        """
        rows = rows[-MAX_VECTOR_POSTS:]
        rows = rows[_find_first_indices(self._accounts[rows])]
        starts, stops = self._word_offsets[rows], self._word_offsets[rows + 1]
        post_indices, offsets = expand_ranges(starts, stops)
        mentions = InvertedIndex(self._keys[offsets], np.arange(len(offsets)))
        order, is_first = mentions.values, mark_run_starts(keys := mentions.keys)
        keys, first_offsets = keys[is_first], offsets[order[is_first]]
        occurrences = np.zeros((len(rows), len(keys)), dtype=bool)
        occurrences[post_indices[order], is_first.cumsum() - 1] = True

        counts, frequencies = occurrences.sum(axis=0), get_frequencies(keys)
        lift = counts / len(rows) / frequencies
        weights = np.round(counts * np.log(lift), 6)
        is_collection_term = frequencies >= COLLECTION_TERM_FREQUENCY
        is_queried = (query_keys[:, None] == keys).any(axis=0)
        distinctive = np.flatnonzero((lift >= MIN_LIFT) & (is_queried | ~is_collection_term))
        best = distinctive[np.argsort(-weights[distinctive], kind="stable")[:MAX_VECTOR_TERMS]]
        word_offsets = np.concatenate([first_offsets[best], first_offsets[is_collection_term]])
        words = [self._words[offset] for offset in word_offsets.tolist()]
        indices = _find_non_variants(words[: len(best)], words[len(best) :])
        best, words = best[indices], [words[index] for index in indices]
        normalized = np.round(weights[best] / np.sqrt(np.square(weights[best]).sum()), 6)
        best_keys = keys[best]
        is_dominant = counts[best] >= max(MIN_DOMINANT_POSTS, DOMINANT_FRACTION * len(rows))
        return TermVector(
            weights=dict(zip(best_keys.tolist(), normalized.tolist(), strict=True)),
            words=words,
            post_rows=rows,
            post_lengths=stops - starts,
            occurrences=occurrences[:, best],
            shared_keys=frozenset(keys[counts > 1].tolist()),
            dominant_keys=frozenset(best_keys[is_dominant].tolist()),
        )


def _find_first_indices(values: IntArray) -> list[int]:
    """Return the index of each distinct value's first occurrence, in ascending order."""
    return sorted(dict(zip(values[::-1].tolist(), range(len(values))[::-1], strict=True)).values())


def _flatten_lists(lists: pl.Series) -> tuple[pl.Series, IntArray]:
    """Return the concatenated values, and the start offset of each list followed by the end."""
    values = lists.explode(empty_as_null=False, keep_nulls=False).rechunk()
    return values, np.append(0, lists.list.len().fill_null(0).cum_sum().cast(pl.Int64))


def _find_non_variants(words: list[str], base_words: list[str]) -> list[int]:
    length = VARIANT_PREFIX_LENGTH
    prefixes = tuple(word[:length] for word in base_words if len(word) >= length)
    return [i for i, w in enumerate(words) if w in base_words or not w.startswith(prefixes)]
