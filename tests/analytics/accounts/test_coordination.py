import numpy as np
import polars as pl
import pytest

from analytics.accounts.coordination import find_coordinated_groups
from analytics.core.times import HOUR
from analytics.text.entities import extract_http_links
from tests.support.stream_factories import make_background_posts, make_posts, merge_posts

SLOGAN = "The mayor sold the harbour fund and the council is hiding every receipt"
HEADLINE = "Harbour bridge closed after barge strikes girder, engineers warn"


def find_groups(*parts):
    posts = merge_posts(make_background_posts(3), *parts)
    return find_coordinated_groups(
        posts.with_columns(links=extract_http_links(pl.col("text"))).lazy()
    )


def make_copies(template, count=25, seconds=240, account_count=None, start=HOUR):
    offsets = np.linspace(start, start + seconds, count).astype(int)
    texts = [template.format(n=n, word="x" + chr(97 + n % 26) * 3) for n in range(count)]
    authors = [f"member{n % (account_count or count)}" for n in range(count)]
    return make_posts(offsets, texts, authors, f"copy{start}")


@pytest.mark.parametrize(
    "template",
    [
        SLOGAN,
        "@user{n} " + SLOGAN + " #tag{n} {n}",
        "{word} " + SLOGAN,
        SLOGAN + " https://t.co/a{n}",
    ],
)
def test_near_identical_text_within_minutes_is_group(template):
    copies = make_copies(template)
    (group,) = find_groups(copies)
    assert group.accounts == tuple(sorted(copies["author"]))
    assert (group.first, group.last) == (copies["time"][0], copies["time"][-1])
    assert group.reason == "25 accounts posted near-identical text within 4 min"
    assert group.post.id == copies["id"][0]


@pytest.mark.parametrize(
    ("template", "seconds"),
    [
        ("RT @desk: " + SLOGAN, 240),
        ("Wow RT @desk: " + SLOGAN, 240),
        ("Good morning everyone", 240),
        ("{word} QT @desk " + SLOGAN, 240),
        (HEADLINE + " https://t.co/a{n}", HOUR),
        (HEADLINE + " https://t.co/a{n} via @desk", 240),
        (HEADLINE + " - Riverton Post", 240),
        (HEADLINE.title() + " https://t.co/a{n}", 240),
        ("BREAKING " + HEADLINE, 240),
        (f'"{HEADLINE}"', 240),
    ],
)
def test_reposts_greetings_and_headlines_are_no_group(template, seconds):
    assert find_groups(make_copies(template, seconds=seconds)) == []


@pytest.mark.parametrize(("account_count", "expected"), [(1, []), (2, [("member0", "member1")])])
def test_flood_needs_two_accounts(account_count, expected):
    groups = find_groups(make_copies(SLOGAN, 40, 2 * HOUR, account_count))
    assert [group.accounts for group in groups] == expected


@pytest.mark.parametrize("template", ["https://example.org/{}", "RT @desk: item {}"])
@pytest.mark.parametrize(
    ("quick_count", "slow_count", "group_count"), [(5, 0, 1), (2, 0, 0), (5, 9, 0)]
)
def test_lockstep_must_be_repeated_and_usual(template, quick_count, slow_count, group_count):
    durations = [6] * quick_count + [300] * slow_count
    parts = (make_copies(template.format(n), 4, s, start=n * 600) for n, s in enumerate(durations))
    groups = find_groups(*parts)
    assert [len(group.accounts) for group in groups] == [4] * group_count
    assert all("5 of the same" in group.reason for group in groups)


def test_campaigns_by_same_accounts_are_one_group():
    other = "Call your councillor today and demand a full public audit"
    (group,) = find_groups(make_copies(SLOGAN), make_copies(other, 20, start=2 * HOUR))
    assert len(group.accounts) == 25 and "1 more case" in group.reason


def test_posts_without_text_or_author_give_no_group():
    posts = make_copies(SLOGAN).lazy()
    for column in "text", "author":
        assert not find_coordinated_groups(posts.with_columns(pl.lit(None, str).alias(column)))
