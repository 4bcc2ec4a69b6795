import msgspec
import pytest

from analytics.api.snapshot import Snapshot
from analytics.core.times import DAY, HOUR
from replay.lookups.events import find_other_topics
from replay.store.loader import open_store
from tests.support.stream_factories import (
    START_TIMESTAMP,
    make_background_posts,
    make_event_posts,
    make_posts,
    merge_posts,
    run_engine,
)


def test_other_topics_exclude_inflections_of_event_words(tmp_path):
    texts = [f"Old bridges are being painted in {town}" for town in ("Ash", "Elm", "Oak")]
    texts += [f"Cold coffee is now served in {town}" for town in ("Ash", "Elm")]
    other_posts = make_posts(range(DAY + 600, DAY + 605), texts, list("abcde"), "other")
    posts = merge_posts(make_background_posts(26), make_event_posts(DAY), other_posts)
    posts.select("id", "time", "author", "text").write_csv(path := tmp_path / "posts.csv")
    snapshot = msgspec.convert(run_engine(posts, step=HOUR).row(24, named=True), Snapshot)
    headlines = {
        topic.headline
        for topic in find_other_topics(
            open_store([path]), snapshot.events, START_TIMESTAMP + DAY + HOUR
        ).topics
    }
    assert "Cold coffee" in " ".join(headlines)
    assert "bridges" not in " ".join(headlines)


@pytest.mark.parametrize("text", ["The harbour office has a new roof", "so tired"])
def test_topics_of_an_empty_hour_come_from_earlier_posts(tmp_path, text):
    posts = make_posts([0, 2 * DAY], [text, "This post is after the cursor"], ["ann", "bob"], "p")
    posts.select("id", "time", "author", "text").write_csv(path := tmp_path / "posts.csv")
    result = find_other_topics(open_store([path]), (), START_TIMESTAMP + DAY)
    assert [topic.headline for topic in result.topics] == [text]
    assert result.start.timestamp() == START_TIMESTAMP
