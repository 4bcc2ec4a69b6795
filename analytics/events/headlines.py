"""Extractive summarization: the sentence of an event's posts on which most accounts agree."""

from functools import cache
from math import fsum
from typing import NamedTuple

import numpy as np

from analytics.api.post import Post
from analytics.core.arrays import IntArray
from analytics.events.term_vectors import PostCorpus, TermVector
from analytics.text.sentences import compute_style, format_sentence, is_negated

MAX_CANDIDATE_POSTS = 10
LENGTH_SMOOTHING = 20  # words; candidates are chosen by coverage over sqrt(length + this)
CONTEXT_WEIGHT = 0.7
MIN_COVERAGE = 0.001  # lets style decide among sentences that share no term
LEAD_TERM_FACTOR = 0.4  # for a sentence without the vector's first term, usually the name
# Each word that no other account uses multiplies the score by this, given `CONSENSUS_POSTS` posts.
# With fewer posts most words are unique, so the exponent shrinks in proportion.
UNIQUE_WORD_FACTOR, CONSENSUS_POSTS = 0.8, 30
MIN_STATEMENT_STYLE = 0.2
SYMPATHY_PREFIXES = ("pray", "thought", "condolenc", "heartb", "speedy", "祈祷", "祈福")
MINORITY_NEGATION_FACTOR = 0.5
# Hysteresis: the factor by which a new headline must be better. It is higher once a development
# is over, since its first posts state the fact and later ones react to it.
REVISION_MARGIN, REPLACEMENT_MARGIN = 1.25, 1.6


class Headline(NamedTuple):
    sentence: str
    post: Post
    keys: frozenset[int]  # the term hashes of the sentence
    unique_keys: frozenset[int]  # those that no other account has used

    @property
    def text(self) -> str:
        return format_sentence(self.sentence)

    @property
    def is_statement(self) -> bool:
        return compute_style(self.sentence) >= MIN_STATEMENT_STYLE


class _Candidate(NamedTuple):
    sentence: str
    row: int  # of its post in the corpus
    keys: frozenset[int]


def select_headline(
    vector: TermVector,
    corpus: PostCorpus,
    incumbent: Headline | None = None,
    context: TermVector | None = None,
    *,
    is_settled: bool = False,
) -> Headline | None:
    """Return the sentence with the best product of term coverage, style and corroboration.

    `vector` has one post for each account. Coverage is capped at that of the second-best post, so
    an account gains nothing by keyword stuffing, and loses by each word that is its own.
    The terms of `context`, the event of a development, count too, so that a headline names its
    subject. Returns None if no post has a sentence.
    """
    weights = {key: w for key, w in _weigh_facts(vector).items() if key in vector.shared_keys}
    lead_key = next(iter(weights), None)
    for key, weight in _weigh_facts(context).items() if context else ():
        if key in vector.shared_keys:
            weights[key] = weights.get(key, 0) + CONTEXT_WEIGHT * weight
    shared_weights = np.array([weights.get(key, 0) for key in vector.weights])
    relevance = (
        vector.occurrences @ shared_weights / np.sqrt(vector.post_lengths + LENGTH_SMOOTHING)
    )
    rows = vector.post_rows[np.argsort(-relevance.round(6), kind="stable")[:MAX_CANDIDATE_POSTS]]
    candidates = _extract_candidates(np.sort(rows), corpus)
    if not candidates:
        return incumbent

    @cache
    def compute_coverage(keys: frozenset[int]) -> float:
        coverage = fsum(map(weights.__getitem__, weights.keys() & keys)) + MIN_COVERAGE
        return coverage * (1 if lead_key in keys else LEAD_TERM_FACTOR)

    candidates.sort(key=lambda candidate: compute_coverage(candidate.keys), reverse=True)
    runner_up = next((c for c in candidates if c.row != candidates[0].row), candidates[0])
    max_coverage = compute_coverage(runner_up.keys)
    unique_factor = UNIQUE_WORD_FACTOR ** min(1, len(vector.post_rows) / CONSENSUS_POSTS)

    def compute_score(sentence: str, keys: frozenset[int], unique_keys: frozenset[int]) -> float:
        score = min(compute_coverage(keys), max_coverage) * compute_style(sentence)
        if is_negated(sentence) and not _is_mostly_negated(candidates):
            score *= MINORITY_NEGATION_FACTOR
        return round(float(score * unique_factor ** len(unique_keys)), 6)

    best, best_score = None, 0.0
    if incumbent:
        incumbent = incumbent._replace(unique_keys=incumbent.unique_keys - vector.shared_keys)
        margin = REPLACEMENT_MARGIN if is_settled else REVISION_MARGIN
        best_score = margin * compute_score(
            incumbent.sentence, incumbent.keys, incumbent.unique_keys
        )
    for sentence, row, keys in candidates:
        if min(compute_coverage(keys), max_coverage) <= best_score:  # an upper bound
            break
        unique_keys = keys - vector.shared_keys
        if (score := compute_score(sentence, keys, unique_keys)) > best_score:
            best, best_score = (sentence, row, keys, unique_keys), score
    return Headline(best[0], corpus.get_post(best[1]), *best[2:]) if best else incumbent


def _weigh_facts(vector: TermVector) -> dict[int, float]:
    """Return the weights without words of sympathy, which would displace what happened."""
    terms = zip(vector.weights.items(), vector.words, strict=True)
    return {key: weight for (key, weight), word in terms if not word.startswith(SYMPATHY_PREFIXES)}


def _is_mostly_negated(candidates: list[_Candidate]) -> bool:
    """Whether half of the posts have a negation in their first sentence of `candidates`."""
    sentences = {candidate.row: candidate.sentence for candidate in reversed(candidates)}
    return 2 * sum(map(is_negated, sentences.values())) >= max(len(sentences), 3)


def _extract_candidates(rows: IntArray, corpus: PostCorpus) -> list[_Candidate]:
    return [
        _Candidate(sentence, row, keys)
        for row in rows.tolist()
        for sentence, keys in corpus.get_sentences(row)
    ]
