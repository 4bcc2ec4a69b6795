from datetime import UTC, datetime

import pytest

from analytics.api.post import Post
from tui.formatting.attribution import format_attribution


@pytest.mark.parametrize(
    ("author", "text", "expected"),
    [
        ("ann", "The pier is on fire", "@ann"),
        ("ann", "RTE reports a fire", "@ann"),
        ("ann", "RT @desk: The pier is on fire", "@desk"),
        ("ann", "RT @bob: RT @desk.bsky.social: The pier is on fire", "@desk.bsky.social"),
        ("ann", "RT : The pier is on fire", ""),
        ("ann", "So sad. QT @desk The pier is on #fire", "@desk"),
        ("ann", "The pier is on fire QT @desk Smoke seen on the pier", "@ann"),
        ("ann", "RT @bob: Oh no QT @desk The pier is on fire", "@desk"),
        (None, "The pier is on fire", ""),
    ],
)
def test_attribution_names_original_author(author, text, expected):
    post = Post("1", datetime(2024, 5, 14, tzinfo=UTC), author, text)
    assert format_attribution(post, "The pier is on fire") == expected
