from datetime import UTC, datetime

import pytest

from analytics.api.snapshot import Cascade, FinalSize
from analytics.cascades.claims import get_members, merge_claims

CLAIM = "Police confirm two cars fell into the river at Elm Street bridge"


def make_cascade(text, timestamp, size):
    time, final = datetime.fromtimestamp(timestamp, UTC), FinalSize(2 * size, size, 3 * size)
    growth = tuple(size * n // 8 for n in range(1, 9))
    return Cascade(
        f"p{timestamp}", "ann", text, time, time, False, size, size, 1, 1, 1, growth, final
    )


def test_similar_roots_merge_under_earliest_post():
    other = make_cascade("Okafor equalises for Riverton with a late penalty", 0, 100)
    later = make_cascade("BREAKING: two cars fell into river at Elm Street bridge", 500, 80)
    earliest = make_cascade(CLAIM, 100, 40)
    claim, second = merge_claims([other, later, earliest], 900)
    assert (claim.root, claim.text, claim.size, claim.rate) == ("p100", CLAIM, 120, 120)
    assert claim.final == FinalSize(240, 120, 360)
    assert claim.growth == (5, 10, 15, 20, 45, 70, 95, 120)
    assert (get_members(claim), second) == ((earliest, later), other)


@pytest.mark.parametrize(
    "texts",
    [
        (CLAIM, "Police confirm no cars fell into the river at Elm Street bridge"),
        (CLAIM, "Elm Street bridge will stay closed until March, says the council"),
        ("Sunny #one #two #red #blue #green", "Rainy #one #two #red #blue #green"),
        ("[deleted]", "[deleted]"),
        (None, None),
    ],
)
def test_different_claims_stay_separate(texts):
    cascades = [make_cascade(text, index, 5) for index, text in enumerate(texts)]
    assert merge_claims(cascades, 900) == cascades
