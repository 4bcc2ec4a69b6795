import re

import polars as pl
import pytest

from analytics.core.times import HOUR, MINUTE
from tests.support.tui_recording import (
    NOON,
    TWO_EVENTS_TIME,
    generate_tweets,
    make_tweet,
    write_jsonl,
)


async def test_cascade_opens_from_overview(open_monitor):
    async with open_monitor(TWO_EVENTS_TIME) as monitor:
        await monitor.press("tab")
        await monitor.wait_for_text("31 posts, heading for", "CascadeSummary")
        await monitor.press("enter")
        await monitor.wait_for_text("1 level deep, 30 posts wide", "#cascade")
        await monitor.press("escape")
        await monitor.wait_for_text("▌", "CascadeTable")


async def test_cascade_view_shows_tree_spreaders_and_likeliest_parent(open_monitor):
    async with open_monitor(NOON + 10 * MINUTE) as monitor:
        await monitor.press("2", "enter")
        tree = await monitor.wait_for_text("├ @visitor9 reposted", "CascadeTree")
        assert re.search(r"12:00 +9 +\d+% +@.*keep", tree) and "visitor10" not in tree
        details = await monitor.wait_for_text("spread", "CascadeDetail")
        assert re.search(r"next reply \d+% likely to go to @", details) and re.search(
            r"in 7 days +\d+ levels? deep", details
        )
        assert "of the sample" in " ".join(details.replace("│", "").split())


async def test_enter_switches_between_linked_event_and_cascade(
    open_monitor, analyze_file, tmp_path
):
    original = make_tweet(NOON + 5, "pilot", "ferry aground")
    reposts = [
        make_tweet(NOON + 9 + i, f"deckhand{i}", "RT @pilot: ferry", retweeted_status=original)
        for i in range(6)
    ]
    recent = [t for t in generate_tweets() if NOON - 6 * HOUR < int(t["id_str"][:10]) < NOON + HOUR]
    path = write_jsonl(tmp_path / "linked.jsonl", [*recent, original, *reposts])
    async with open_monitor(NOON + 20 * MINUTE, source=analyze_file(path)) as monitor:
        await monitor.press("enter")
        details = await monitor.wait_for_text("opens the", "EventDetail")
        assert re.search(r"cascades +7 posts: @pilot", details)
        await monitor.press("enter")
        await monitor.wait_for_text("@deckhand5", "CascadeTree")
        assert re.search(r"event .*(ferry|aground)", monitor.get_text("CascadeDetail"))
        await monitor.press("enter")
        await monitor.wait_for_text("next hour", "EventDetail")


@pytest.mark.parametrize(
    ("parent", "last_row"), [(pl.lit(0), "├ @u99999"), (pl.col("index") - 1, "99999├")]
)
async def test_tree_of_100_000_posts_scrolls_to_end(
    open_monitor, analyze_file, tmp_path, parent, last_row
):
    index = pl.col("index")
    pl.select(index=pl.int_range(100_000)).select(
        id=pl.format("p{}", index.cast(str).str.zfill(5)),
        time=NOON + index // 1000,
        author=pl.format("u{}", index),
        reply_to=pl.when(index > 0).then(pl.format("p{}", parent.cast(str).str.zfill(5))),
    ).write_csv(path := tmp_path / "large.csv")
    async with open_monitor(NOON + HOUR, source=analyze_file(path)) as monitor:
        await monitor.press("2", "enter", "tab")
        await monitor.wait_for_text("from 1 of 100,000", "CascadeTree")
        await monitor.press(*["pagedown"] * 20)
        await monitor.wait_for_text(last_row, "CascadeTree")


async def test_one_claim_is_one_row_and_group_is_marked(open_monitor, analyze_file, tmp_path):
    tweets = [t for t in generate_tweets() if NOON - 6 * HOUR < int(t["id_str"][:10]) < NOON + HOUR]
    tweets = [tweet for tweet in tweets if "retweeted_status" not in tweet]
    claims = [f"{start} harbour fund receipts vanished overnight" for start in ("Wow", "Look")]
    for index, text in enumerate([*claims, "cheap boats", "cheap oars", "cheap sails"]):
        tweets.append(original := make_tweet(start := NOON + index * MINUTE, f"desk{index}", text))
        tweets += [
            make_tweet(start + 1 + n, f"crew{n}", f"RT @desk: {text}", retweeted_status=original)
            for n in range(6)
        ]
    path = write_jsonl(tmp_path / "claims.jsonl", tweets)
    async with open_monitor(NOON + 20 * MINUTE, source=analyze_file(path)) as monitor:
        await monitor.press("2")
        rows = await monitor.wait_for_text("coordinated 2 alike @desk0", "CascadeTable")
        assert "@desk1" not in rows
        await monitor.press("enter")
        details = await monitor.wait_for_text("14 posts in 2 cascades", "CascadeDetail")
        assert "coordinated group: 6 accounts" in details and "7 posts: @desk1" in details
        await monitor.wait_for_text("@crew5 reposted", "CascadeTree")
