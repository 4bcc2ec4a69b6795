import polars as pl
import pytest

from analytics.core.times import HOUR
from analytics.semantics.places import find_place
from tests.support.stream_factories import (
    make_background_posts,
    make_event_posts,
    merge_posts,
    run_engine,
    unnest_snapshots,
)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Smoke in Boston", "sirens in downtown Boston", "#boston wow"], "Boston"),
        (["Un camion à Nice", "Attack in Nice", "Panic in Nice, France"], "Nice"),
        (["Fire in Reading"] * 3, "Reading"),
        (["Incêndio em São Paulo", "Fire in Sao Paulo", "Blaze In Sao Paulo"], "São Paulo"),
        (["Colorado floods worsen"] * 3, "Colorado"),
        (["Blast in Nashville, Tennessee"] * 3 + ["Blast in Tennessee"] * 2, "Nashville"),
        (["Outage in New York City"] * 3, "New York City"),
    ],
)
def test_place_on_which_accounts_agree_is_named(texts, expected):
    assert find_place(texts) == expected


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["Smoke in Boston, in Boston, in Boston", "so much smoke", "smoke"],
        ["Smoke in Boston", "Smoke in Denver", "Smoke in Dallas"],
        ["Smoke in Boston"] * 3 + ["smoke"] * 20,
        ["Nice goal", "Reading the news", "Mobile data is down"] * 4,
        ["New features in Mobile Banking", "It ends in March"] * 4,
        ["Justice for Breonna Taylor"] * 6 + ["I believe in Taylor"] * 2,
        ["Found in Jackson's house", "Jackson explosion of talent"] * 4,
        ["Whitney Houston sings", "A cameo in Paris Hilton videos"] * 4,
        ["@Boston see https://example.org/in/Boston"] * 4,
    ],
)
def test_words_names_and_disagreement_give_no_place(texts):
    assert find_place(texts) is None


@pytest.mark.parametrize(("located_count", "expected"), [(40, "Leeds"), (1, None)])
def test_event_has_place_only_from_several_posts(located_count, expected):
    posts = make_event_posts(3 * HOUR)
    texts = [text + " in Leeds" * (n < located_count) for n, text in enumerate(posts["text"])]
    posts = merge_posts(make_background_posts(5), posts.with_columns(text=pl.Series(texts)))
    assert set(unnest_snapshots(run_engine(posts))["place"]) == {expected}
