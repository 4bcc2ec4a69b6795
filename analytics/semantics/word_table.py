"""The shipped table of multilingual word vectors, which `training/fit_word_table.py` writes."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.core.arrays import FloatArray, IntArray
from analytics.text.tokenizer import hash_terms

MIN_INCIDENT_PROBABILITY = 0.5  # for a post or an event to count as an incident
UNKNOWN_WEIGHT = 0.4  # so that a few known words do not decide for a text in another language
WEIGHT_SMOOTHING = 2  # words; shrinks the mean of a very small bag towards zero
# The share of a bag's weight, about one word in a post, from which concept words add no evidence.
MAX_CONCEPT_SHARE = 0.06


@dataclass(frozen=True)
class WordTable:
    """A row for each word, by ascending term hash, and a last row of zeros for unknown words."""

    keys: IntArray
    weights: FloatArray  # smooth inverse frequency, from 0 to 1
    vectors: NDArray[np.int8]  # principal components, centered on general text
    incident_logits: FloatArray
    incident_bias: float
    concept_logit: float  # for a bag with `MAX_CONCEPT_SHARE`
    concepts: IntArray  # the kind of incident that the word names, from 1; or 0

    @classmethod
    def from_arrays(
        cls, words: list[str], bias: float, concept_logit: float, **columns: NDArray[np.generic]
    ) -> Self:
        keys = hash_words(words)
        keys, order = np.unique(keys, return_index=True)
        padded = {}
        for name, column in columns.items():
            rows, zero_row = column[order], np.zeros((1, *column.shape[1:]), column.dtype)
            padded[name] = np.concatenate([rows, zero_row])
        padded["weights"][-1] = UNKNOWN_WEIGHT
        return cls(
            keys,
            padded["weights"].astype(float),
            padded["vectors"].astype(np.int8),
            padded["incident_logits"].astype(float),
            bias,
            concept_logit,
            padded["concepts"].astype(np.int64),
        )

    def find_rows(self, keys: IntArray) -> IntArray:
        rows = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[rows] == keys, rows, len(self.keys))

    def embed_terms(self, keys: IntArray) -> FloatArray:
        """Return the unit vector of a bag of term hashes, or zeros if no term is known."""
        distinct_keys, counts = np.unique(keys, return_counts=True)
        rows = self.find_rows(distinct_keys)
        vector: FloatArray = (counts * self.weights[rows]) @ self.vectors[rows].astype(float)
        return vector / max(float(np.linalg.norm(vector)), 1e-9)

    def predict_incidents(self, keys: IntArray, bags: IntArray, bag_count: int) -> FloatArray:
        """Return, for each bag of term hashes, the probability that it reports an incident.

        `bags` holds the bag index of each of `keys`. The model is a logistic regression on the
        weighted mean of the encoder's vectors, folded into one logit for each word, and on the
        share of concept words. A mean alone would let the subject ("magazine") outweigh "gunmen".
        """
        rows = self.find_rows(keys)
        weights = self.weights[rows]
        totals = np.bincount(bags, weights, bag_count) + WEIGHT_SMOOTHING
        means, concept_shares = (
            np.bincount(bags, weights * values, bag_count) / totals
            for values in (self.incident_logits[rows], self.concepts[rows] > 0)
        )
        logits = means + self.concept_logit * saturate_concept_shares(concept_shares)
        return np.asarray(1 / (1 + np.exp(-logits - self.incident_bias))).round(3)


def saturate_concept_shares(shares: FloatArray) -> FloatArray:
    return np.minimum(shares / MAX_CONCEPT_SHARE, 1)


def hash_words(words: list[str]) -> IntArray:
    hashes = pl.select(hash_terms(pl.lit(pl.Series([words], dtype=pl.List(pl.String)))))
    return np.asarray(hashes.item(), dtype=np.int64)


@cache
def load_word_table() -> WordTable:
    with files(__package__).joinpath("word_table.npz").open("rb") as file, np.load(file) as stored:
        arrays = dict(stored)
    words = arrays.pop("words").tobytes().decode().split("\n")
    bias, concept_logit = (float(arrays.pop(name)) for name in ("bias", "concept_logit"))
    return WordTable.from_arrays(words, bias, concept_logit, **arrays)
