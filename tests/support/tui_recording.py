"""A small synthetic recording: two days of background posts, then two events and a cascade."""

import json
import random
from datetime import UTC, datetime
from itertools import product

from analytics.core.times import DAY, HOUR, MINUTE

START = int(datetime(2024, 5, 13, tzinfo=UTC).timestamp())
NOON = START + 2 * DAY + 12 * HOUR  # the ferry event starts; the stadium event 30 minutes later
TWO_EVENTS_TIME = NOON + 40 * MINUTE
END = NOON + 4 * HOUR
HOSTILE = "[/x] [b]:x:[/b] \x1b[31m\x1b]0;t\x07\x9b2J\u202e"  # markup and control sequences
NOISE_WORDS = ["".join(letters) for letters in product("bdgkmp", "aeiou", "lnrst", "aeiou")]


def make_tweet(timestamp, author, text, **fields):
    return {
        "id_str": f"{timestamp}{sum(map(ord, author + text))}",
        "created_at": f"{datetime.fromtimestamp(timestamp, UTC):%a %b %d %H:%M:%S +0000 %Y}",
        "user": {"screen_name": author},
        "text": text,
        **fields,
    }


def generate_tweets():
    rng = random.Random(1)

    def make_topic_tweet(timestamp, topic, author=None):
        words = [*rng.sample(NOISE_WORDS, 3), *topic.split(" ")]
        text = " ".join(rng.sample(words, len(words)) + [HOSTILE] * bool(author))
        return make_tweet(timestamp, author or f"resident{rng.randrange(10_000)}", text)

    for timestamp in range(START, END, 3 * MINUTE):
        yield make_topic_tweet(timestamp, "seagulls")
    for timestamp in range(NOON, NOON + HOUR, 60):
        yield make_topic_tweet(timestamp + 1, "ferry aground", f"{HOSTILE}sailor{timestamp % 9973}")
    for timestamp in range(NOON + 30 * MINUTE, NOON + 2 * HOUR, 15):
        yield make_topic_tweet(timestamp + 2, "stadium blackout")
    original = make_tweet(NOON + 3, f"{HOSTILE}keeper", f"{HOSTILE} lighthouse tours")
    yield original
    for minute in range(1, 31):
        timestamp, text = NOON + minute * MINUTE + 4, f"RT @keeper: {original['text']}"
        yield make_tweet(timestamp, f"visitor{minute}", text, retweeted_status=original)


def write_jsonl(path, posts, extra_text=""):
    path.write_text("".join(json.dumps(post) + "\n" for post in posts) + extra_text)
    return path
