"""Ranked follow suggestions for one account, with explanations."""

from dataclasses import dataclass

import numpy as np

from analytics.accounts.link_prediction.features import NEIGHBORHOOD_SIZES, PairFeatureExtractor
from analytics.accounts.link_prediction.model import FollowModel
from analytics.core.arrays import FloatArray, IntArray

MAX_WALK_CANDIDATES, MAX_PROFILE_CANDIDATES, MAX_DEGREE_CANDIDATES = 1500, 300, 100
MAX_REASONS = 3
MIN_REASON_SIMILARITY = 0.1  # below this, common terms are mostly coincidental
MIN_REASON_NEIGHBOR_FRACTION = 0.2


@dataclass(frozen=True)
class Suggestion:
    """The field names are JSON keys and CSV headers."""

    follower: str
    followee: str
    p: float
    reason: str


def suggest_follows(
    extractor: PairFeatureExtractor, model: FollowModel, account: int, as_followee: bool, limit: int
) -> list[Suggestion]:
    """Return the likeliest new followers of `account` if `as_followee`, else its new followees."""
    candidates = _select_candidates(extractor, account, as_followee)
    if not len(candidates):
        return []
    pairs = candidates, np.full(len(candidates), account)
    follower, followee = pairs if as_followee else pairs[::-1]
    scores = model.score_pairs(extractor, follower, followee)
    top = np.argsort(-scores, kind="stable")[:limit]
    rows = extractor.extract_features(follower[top], followee[top]).iter_rows(named=True)
    names, suggestions = extractor.graph.names, []
    for index, features in zip(top, rows, strict=True):
        source, target, score = int(follower[index]), int(followee[index]), float(scores[index])
        reason = _explain_follow(extractor, source, target, features, as_followee)
        suggestions.append(Suggestion(names[source], names[target], round(score, 4), reason))
    return suggestions


def _select_candidates(
    extractor: PairFeatureExtractor, account: int, as_followee: bool
) -> IntArray:
    """Return the top accounts by three-step random walk, interactions, interests and degree."""
    graph, undirected, profiles = extractor.graph, extractor.undirected_graph, extractor.profiles
    distribution, visit_counts = np.zeros((2, graph.account_count))
    distribution[account] = 1
    for _ in range(3):
        outflow = distribution / np.maximum(undirected.degrees, 1)
        distribution = graph.followee_matrix @ outflow + graph.follower_matrix @ outflow
        visit_counts += distribution
    counts = profiles.interaction_counts
    interactions = counts[:, [account]] if as_followee else counts[[account]]
    degrees = undirected.followee_counts if as_followee else undirected.follower_counts
    rankings = (
        (visit_counts, MAX_WALK_CANDIDATES),
        (interactions.toarray().ravel(), MAX_PROFILE_CANDIDATES),
        (
            profiles.interests @ profiles.interests[[account]].toarray().ravel(),
            MAX_PROFILE_CANDIDATES,
        ),
        (degrees, MAX_DEGREE_CANDIDATES),
    )
    is_new = np.arange(graph.account_count) != account
    is_new[(graph.follower_matrix if as_followee else graph.followee_matrix)[[account]].indices] = (
        False
    )
    selections = [_select_top_nonzero(scores * is_new, limit) for scores, limit in rankings]
    return np.unique(np.concatenate(selections))


def _select_top_nonzero(values: FloatArray, limit: int) -> IntArray:
    indices = np.flatnonzero(values)
    return indices[np.argsort(-values[indices], kind="stable")[:limit]]


def _explain_follow(
    extractor: PairFeatureExtractor,
    follower: int,
    followee: int,
    features: dict[str, float],
    as_followee: bool,
) -> str:
    """Describe the strongest features of the pair, or else the suggested account's degree."""
    reasons = []
    if features["has_reverse_follow"]:
        reasons.append("would follow back")
    if interaction_count := features["interactions"]:
        reasons.append(f"reposted or addressed {interaction_count:,.0f}x")
    if contact_count := round(features["common_contacts"]):
        reasons.append(f"{contact_count:,} shared contact{'s' * (contact_count > 1)}")
    fraction = features[f"follower.neighbors_following_{NEIGHBORHOOD_SIZES[1]}"]
    if fraction >= MIN_REASON_NEIGHBOR_FRACTION:
        reasons.append(f"{fraction:.0%} of similar accounts follow")
    if len(reasons) < MAX_REASONS and features["similarity"] >= MIN_REASON_SIMILARITY:
        terms = extractor.profiles.get_shared_terms(follower, followee, 2)
        reasons.append(f"both say {', '.join(terms)}")
    if reasons:
        return "; ".join(reasons[:MAX_REASONS])
    if extractor.graph.inferred:  # its degrees do not count real follows
        return "no close tie"
    if as_followee:
        return f"no close tie; already follows {features['follower.followees']:,.0f}"
    return f"no close tie; followed by {features['followee.followers']:,.0f}"
