import numpy as np
import pytest

from tests.support.community_graph import make_feature_extractor, make_posts

AUTHORS_AND_TEXTS = [
    ("Ann", "kayak kayak river @bob"),
    ("ann", "kayak weather @bob @Cy"),
    ("bob", "kayak weather"),
    ("cy", "opera weather"),
    (None, "opera @ann"),
]


def test_profiles_count_posts_and_interactions_by_account():
    profiles = make_feature_extractor(None, make_posts(AUTHORS_AND_TEXTS)).profiles
    assert profiles.post_counts.tolist() == [2, 1, 1]
    assert profiles.outgoing_counts.tolist() == [3, 0, 0]
    assert profiles.incoming_counts.tolist() == [0, 2, 1]
    assert profiles.interaction_counts.toarray()[0].tolist() == [0, 2, 1]


def test_similarity_is_cosine_of_tf_idf_vectors():
    extractor = make_feature_extractor(None, make_posts(AUTHORS_AND_TEXTS))
    # Posts of each account that contain kayak, river, weather, @bob, @cy and opera.
    counts = np.array([[2, 1, 1, 2, 1, 0], [1, 0, 1, 0, 0, 0], [0, 0, 1, 0, 0, 1]])
    weights = (counts > 0) * (1 + np.log(counts.clip(1))) * np.log(4 / (counts > 0).sum(axis=0))
    vectors = weights / np.linalg.norm(weights, axis=1, keepdims=True)
    actual = extractor.compute_similarity(np.array([0, 0, 1]), np.array([1, 2, 2]))
    assert actual == pytest.approx((vectors @ vectors.T)[[0, 0, 1], [1, 2, 2]], rel=1e-5)
    assert extractor.profiles.get_shared_terms(0, 1, 5) == ["kayak", "weather"]
