"""Distills word vectors from a multilingual sentence encoder, by encoding each word alone.

usage: python -m training.encode_words VECTORS.npz     (needs the `training` extra)

Words that VECTORS.npz already has are not encoded again.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sentence_transformers import SentenceTransformer
from wordfreq import get_frequency_dict, top_n_list

from analytics.text.stopwords import STOP_WORDS
from analytics.text.tokenizer import hash_terms
from training.concepts import CONCEPT_WORDS

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VOCABULARY_SIZES = {
    "en": 22_000,
    "es": 6_000,
    **dict.fromkeys(["pt", "fr", "de", "it", "zh", "ja"], 4_000),
    **dict.fromkeys(["ru", "ar"], 3_000),
    **dict.fromkeys(["id", "tr", "hi", "nl", "ko", "fil"], 2_000),
}
# Rarer words are added if they start like a word of an incident concept.
RARE_VOCABULARY_SIZE, PREFIX_LENGTH, RARE_WORDS_PER_PREFIX = 80_000, 6, 8
RARE_FREQUENCY = 1e-6


def list_words(sizes: dict[str, int]) -> pl.DataFrame:
    """Return `word` and `frequency` for the most frequent form of each stem."""
    rows = []
    for language, size in sizes.items():
        frequencies = get_frequency_dict(language)
        rows += [(word, frequencies[word]) for word in top_n_list(language, size)]
    word = pl.col("word")
    return (
        pl.DataFrame(rows, ["word", "frequency"], orient="row")
        .filter(word.str.contains(r"^\pL[\pL\pM]+$"), ~word.is_in(list(STOP_WORDS)))
        .sort(-pl.col("frequency"), word)
        .filter(hash_terms(pl.concat_list(word)).list.first().is_first_distinct())
    )


def main() -> None:
    path = Path(sys.argv[1])
    stored = np.load(path) if path.exists() else {"words": np.array([]), "vectors": []}
    cache = dict(zip(stored["words"].tolist(), stored["vectors"], strict=True))
    encoder = SentenceTransformer(ENCODER, device="cpu")

    listed = pl.Series("word", " ".join(CONCEPT_WORDS.values()).split())
    prefix = pl.col("word").str.head(PREFIX_LENGTH)
    rare = list_words(dict.fromkeys(VOCABULARY_SIZES, RARE_VOCABULARY_SIZE)).filter(
        prefix.is_in(listed.str.head(PREFIX_LENGTH).implode()),
        pl.int_range(pl.len()).over(prefix) < RARE_WORDS_PER_PREFIX,
    )
    parts = (
        list_words(VOCABULARY_SIZES),
        rare,
        listed.to_frame().with_columns(frequency=RARE_FREQUENCY),
    )
    table = pl.concat(parts).unique("word", keep="first", maintain_order=True)
    words = table["word"].to_list()
    missing = sorted(set(words) - cache.keys())
    vectors = encoder.encode(missing, batch_size=256, normalize_embeddings=True)
    cache.update(zip(missing, vectors, strict=True))
    np.savez(path, words=words, frequencies=table["frequency"], vectors=[cache[w] for w in words])


if __name__ == "__main__":
    main()
