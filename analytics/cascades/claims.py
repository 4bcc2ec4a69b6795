"""Merges the cascades whose roots say nearly the same thing into one claim."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec import structs

from analytics.api.snapshot import Cascade, FinalSize
from analytics.text.sentences import is_negated
from analytics.text.tokenizer import tokenize_posts

MIN_COMMON_WORDS = 4
MIN_SIMILARITY = 0.5  # Jaccard, of the content words
_TAGS = r"[#$]\w+(?:\s+[#$]\w+)+"  # a run of tags names a topic, and makes no claim
MAX_CACHED_TEXTS = 4096

_terms_cache: dict[str, frozenset[int]] = {}


class Claim(Cascade, frozen=True):
    """The earliest member's root and shape, with the sum of all members' sizes and rates."""

    members: tuple[Cascade, ...]  # two or more, earliest first


def get_members(cascade: Cascade) -> tuple[Cascade, ...]:
    return cascade.members if isinstance(cascade, Claim) else (cascade,)


def merge_claims(cascades: Sequence[Cascade], timestamp: int) -> list[Cascade]:
    """Return a `Claim` in place of each group of similar `cascades`, listed at `timestamp`."""
    groups = [[cascades[index] for index in group] for group in group_claims(cascades)]
    merged = [_create_claim(group, timestamp) if group[1:] else group[0] for group in groups]
    return sorted(merged, key=lambda cascade: -cascade.rate)


def group_claims(cascades: Sequence[Cascade]) -> list[list[int]]:
    """Return groups of indices, each earliest first, in the order of their lowest index.

    A cascade is compared with each group's earliest root, so that a claim cannot drift. A denial
    never joins the claim that it denies.
    """
    terms = _extract_terms({cascade.text or "" for cascade in cascades})

    def is_same_claim(first: int, second: int) -> bool:
        texts = cascades[first].text or "", cascades[second].text or ""
        common, union = terms[texts[0]] & terms[texts[1]], terms[texts[0]] | terms[texts[1]]
        is_similar = len(common) >= max(MIN_COMMON_WORDS, MIN_SIMILARITY * len(union))
        return is_similar and is_negated(texts[0]) == is_negated(texts[1])

    groups: list[list[int]] = []
    for index in sorted(
        range(len(cascades)), key=lambda i: (cascades[i].started, cascades[i].root)
    ):
        if group := next((group for group in groups if is_same_claim(group[0], index)), None):
            group.append(index)
        else:
            groups.append([index])
    return sorted(groups, key=min)


def _extract_terms(texts: set[str]) -> dict[str, frozenset[int]]:
    """Tokenize only the texts that are not cached, since the monitor calls this at every redraw."""
    terms = {text: cached for text in texts if (cached := _terms_cache.get(text)) is not None}
    if new_texts := list(texts - terms.keys()):
        roots = pl.Series("text", new_texts).str.replace_all(_TAGS, " ").to_frame()
        term_hashes = tokenize_posts(roots)["term_hashes"].to_list()
        terms |= zip(new_texts, map(frozenset, term_hashes), strict=True)
        if len(_terms_cache) > MAX_CACHED_TEXTS:
            _terms_cache.clear()
        _terms_cache.update(terms)
    return terms


def _create_claim(members: list[Cascade], timestamp: int) -> Claim:
    """`final` sums the bounds too, since the members of one claim tend to grow together."""
    finals = np.sum([structs.astuple(member.final) for member in members], axis=0)
    fractions = np.linspace(0, 1, len(members[0].growth) + 1)
    ages = [max(timestamp - member.opened.timestamp(), 1) for member in members]
    curves = [
        np.interp((fractions[1:] - 1) * max(ages), (fractions - 1) * age, (0, *member.growth))
        for member, age in zip(members, ages, strict=True)
    ]
    total = structs.replace(
        members[0],
        size=sum(member.size for member in members),
        rate=sum(member.rate for member in members),
        growth=tuple(np.sum(curves, axis=0).round().astype(int).tolist()),
        final=FinalSize(*finals.tolist()),
    )
    return Claim(**structs.asdict(total), members=tuple(members))
