"""Concept terms: one term for all the words by which witnesses report a kind of incident.

Witnesses say "exploded", "blast" and "explosión". No one word bursts, but their concept does.
"""

import numpy as np
import polars as pl

from analytics.core.arrays import expand_ranges
from analytics.semantics.word_table import MIN_INCIDENT_PROBABILITY, load_word_table

MAX_CONCEPT_KEY = 255  # a concept's key is its number; a word has such a hash once in 8 million


def add_concept_mentions(mentions: pl.DataFrame) -> pl.DataFrame:
    """Add a row, with the concept as `key`, for each concept word of a post about an incident.

    `mentions` has a row for each `key` of each `post`, and is sorted by `post`.
    """
    table = load_word_table()
    posts, keys = mentions["post"].to_numpy(), mentions["key"].to_numpy()
    is_concept_word = mentions["key"].is_in(
        pl.Series(table.keys[table.concepts[:-1] > 0]).implode()
    )
    candidates = np.unique(posts[is_concept_word.to_numpy()])
    stops = posts.searchsorted(candidates, "right")
    bags, rows = expand_ranges(posts.searchsorted(candidates), stops)
    is_incident = table.predict_incidents(keys[rows], bags, len(stops)) >= MIN_INCIDENT_PROBABILITY
    concepts = table.concepts[table.find_rows(keys[rows])] * is_incident[bags]
    _, firsts = np.unique(bags * (MAX_CONCEPT_KEY + 1) + concepts, return_index=True)
    added = np.sort(firsts[concepts[firsts] > 0])
    if not len(added):
        return mentions
    positions = stops[bags[added]]
    order = np.insert(np.arange(len(posts)), positions, rows[added])
    return mentions[order].with_columns(key=np.insert(keys, positions, concepts[added]))
