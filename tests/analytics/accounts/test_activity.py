import polars as pl

from analytics.accounts.activity import (
    find_top_accounts,
    summarize_activity,
    summarize_participants,
)
from analytics.core.times import MINUTE
from tests.support.community_graph import START_TIMESTAMP, make_posts

POSTS = make_posts(
    [("Ann", "a"), ("bob", "RT @Absent: x"), ("cy", "b"), ("dee", "c"), ("ann", "d")]
).with_columns(
    repost=pl.col("author") == "bob",
    reply_to=pl.Series([None, None, "000000", "000000", "000000"]),
    followers=pl.Series([1, 5, 90, None, 2]),
)


def test_participants_are_sorted_by_responses_then_followers():
    participants = summarize_participants(POSTS)
    assert participants.select("account", "response_count", "posts", "followers").rows() == [
        ("ann", 2, 2, 2),
        ("absent", 1, 0, None),
        ("cy", 0, 1, 90),
        ("bob", 0, 1, 5),
        ("dee", 0, 1, None),
    ]


def test_top_accounts_count_posts_and_reposts_but_not_replies():
    top = find_top_accounts(POSTS, limit=2)
    assert (top.most_active, top.most_reposted) == ([("ann", 2), ("bob", 1)], [("absent", 1)])
    assert find_top_accounts(POSTS.clear(), limit=2).most_active == []


def test_activity_bins_posts_and_excludes_self_replies_from_responses():
    interval = START_TIMESTAMP, START_TIMESTAMP + 24 * MINUTE
    ann, cy = (summarize_activity(POSTS, name, *interval) for name in ("ann", "cy"))
    assert ann.post_counts[:6] == (1, 0, 0, 0, 1, 0)
    assert (ann.reply_count, ann.response_count, ann.top_targets) == (1, 2, ())
    assert cy.top_targets == (("ann", 1),)
