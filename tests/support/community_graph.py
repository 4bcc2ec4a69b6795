"""A synthetic network of communities whose members follow each other and post on one topic."""

import random
from datetime import UTC, datetime

import polars as pl

from analytics.accounts.follow_graph import build_follow_graph
from analytics.accounts.link_prediction.features import PairFeatureExtractor
from analytics.core.schema import conform_to_schema

TOPICS = "rowing", "chess", "pottery", "birding", "baking", "fencing"
COMMUNITY_SIZE = 25
MEMBERS = [(topic, index) for topic in TOPICS for index in range(COMMUNITY_SIZE)]
START_TIMESTAMP = int(datetime(2024, 5, 13, tzinfo=UTC).timestamp())


def format_member_name(topic, index):
    return f"{topic}{index}"


def make_follows():
    """Edge probability is 0.8 for members of one community within 5 indices, and else 0.004."""
    rng = random.Random(0)
    rows = [
        (format_member_name(*source), format_member_name(*target))
        for source in MEMBERS
        for target in MEMBERS
        if source != target
        and rng.random()
        < (0.8 if source[0] == target[0] and abs(source[1] - target[1]) <= 5 else 0.004)
    ]
    return pl.DataFrame(rng.sample(rows, len(rows)), ["follower", "followee"], orient="row")


def make_posts(authors_and_texts=None):
    """Return one post a minute. By default, each member posts its topic."""
    if authors_and_texts is None:
        authors_and_texts = [
            (format_member_name(*member), f"{member[0]} tonight") for member in MEMBERS
        ]
    rows = [
        (
            f"{index:06}",
            datetime.fromtimestamp(START_TIMESTAMP + 60 * index, UTC),
            author,
            text,
            False,
        )
        for index, (author, text) in enumerate(authors_and_texts)
    ]
    columns = ["id", "time", "author", "text", "repost"]
    return conform_to_schema(pl.DataFrame(rows, columns, orient="row"))


def make_mention_posts():
    """Return posts whose inferred graph equals `make_follows()`."""
    return make_posts([(source, f"hello @{target}") for source, target in make_follows().rows()])


def make_feature_extractor(follows, posts=None):
    posts = (make_posts() if posts is None else posts).lazy()
    return PairFeatureExtractor.from_posts(posts, build_follow_graph(posts, follows))
