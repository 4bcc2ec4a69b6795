import polars as pl

from analytics.core.times import HOUR, MINUTE
from tests.support.stream_factories import (
    make_background_posts,
    make_event_posts,
    make_posts,
    merge_posts,
    run_engine,
    unnest_snapshots,
)

ONSET = 20 * HOUR
BACKGROUND = make_background_posts(22)
# No word is in more than two of these.
WITNESS_TEXTS = [
    "Something just exploded near the docks, windows shattered",
    "Huge blast, sirens and ambulances everywhere",
    "Enorme explosión en el puerto, hay heridos",
    "A bomb went off by the warehouse, people injured",
]


def make_witness_posts(authors):
    return make_posts([ONSET + 10 + 20 * n for n in range(4)], WITNESS_TEXTS, authors, "witness")


def test_incident_reported_in_synonyms_is_listed_first_and_alerts_with_rising_severity():
    large = make_event_posts(ONSET - 2 * HOUR, ("choir", "tenor", "hymn"), count=300, minutes=180)
    words = "explosion", "injured", "rescue", "smoke", "firefighters"
    later = make_event_posts(ONSET + 5 * MINUTE, words, count=20, minutes=20)
    posts = merge_posts(BACKGROUND, large, make_witness_posts(list("abcd")), later)
    snapshots = run_engine(posts, step=60)
    first = unnest_snapshots(snapshots).filter(timestamp=ONSET + 2 * MINUTE).row(0, named=True)
    assert first["incident"] > 0.5
    assert first["accounts"] >= 3
    alerts = unnest_snapshots(snapshots, "alerts").filter(pl.col("reason").str.contains("incident"))
    raised = alerts.filter(state="raised").unique("id", keep="first", maintain_order=True)
    assert raised["timestamp"][0] <= ONSET + 2 * MINUTE
    assert raised["severity"].rle().struct.field("value").to_list() == ["warning", "critical"]


def test_one_account_cannot_raise_an_incident():
    snapshots = run_engine(merge_posts(BACKGROUND, make_witness_posts(["solo"] * 4)), step=60)
    assert unnest_snapshots(snapshots).filter(pl.col("timestamp") > ONSET).is_empty()
