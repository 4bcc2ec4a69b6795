import re
import threading

from analytics.core.times import HOUR, MINUTE
from replay.lookups.accounts.model_worker import ModelWorker
from replay.lookups.accounts.predictions import AccountPredictions
from tests.support.tui_recording import NOON, generate_tweets, make_tweet, write_jsonl

SMALL_SIZE = 80, 24


async def wait_for_predictions(monitor, selector="ParticipantTable"):
    """The first result waits for the model process to start, which is slow under load."""
    return await monitor.wait_for_text("learn", selector, timeout_seconds=70)


async def test_cascade_participants_exclude_accounts_after_cursor(open_monitor):
    async with open_monitor(NOON + 20 * MINUTE, SMALL_SIZE) as monitor:
        await monitor.press("2", "6")
        table = await wait_for_predictions(monitor)
        assert "People: 20 accounts" in table and "follows inferred from posts" in table
        assert re.search(r"first .* posted at 12:00; drew 19 responses", table)
        assert all(role in table for role in ("spread it", "may join", "automated"))
        assert "\x1b" not in table
        await monitor.press("<")
        await monitor.wait_for_text("People: 10 accounts", "ParticipantTable")
        assert max(map(int, re.findall(r"visitor(\d+)", await wait_for_predictions(monitor)))) <= 9
        await monitor.press("escape")
        assert monitor.state.navigation.view == "cascades"


async def test_event_originator_is_listed_first_and_opens_account_view(open_monitor):
    async with open_monitor(NOON + 50 * MINUTE, SMALL_SIZE) as monitor:
        await monitor.press("6")
        await monitor.wait_for_text("posted at", "ParticipantTable")
        event = monitor.selections.events.current
        assert monitor.selections.participants.current.account == event.first_post.author.lower()
        await monitor.press("enter")
        assert "follows inferred" in await wait_for_predictions(monitor, "FollowerTable")
        for expected in "1 post since", event.words[0]:
            await monitor.wait_for_text(expected, "#account > AccountDetail")
        follower = monitor.selections.followers.current.account
        await monitor.press("enter", "s")
        assert monitor.state.navigation.account == follower
        await monitor.press("escape", "escape")
        assert monitor.state.navigation.view == "participants"


async def test_top_accounts_need_no_event_and_end_at_cursor(open_monitor):
    async with open_monitor(NOON + 10 * MINUTE, SMALL_SIZE) as monitor:
        await monitor.type_text("/nothing\n6")
        await monitor.wait_for_text("9 reposts @", "#participants")
        assert "Most active" in monitor.get_text("TopAccountTable")
        await monitor.press("tab", "tab", "enter")
        assert monitor.state.navigation.account.endswith("keeper")


async def test_model_fitting_blocks_neither_keys_nor_lookups(open_monitor, monkeypatch):
    finished = threading.Event()

    def request_slowly(*_):
        return finished.wait(60) and AccountPredictions(NOON)

    monkeypatch.setattr(ModelWorker, "request_predictions", request_slowly)
    try:
        async with open_monitor(NOON + 20 * MINUTE) as monitor:
            await monitor.press("2", "6", "down")
            assert "Learning…" in await monitor.wait_for_text("@visitor1 ", "ParticipantTable")
            await monitor.wait_for_text("1 post since", "AccountDetail")
            await monitor.press("f")
            await monitor.wait_for_text("seagulls", "PostTable")
    finally:
        finished.set()


async def test_spam_account_is_listed_as_automated(open_monitor, analyze_file, tmp_path):
    text = "stadium blackout tickets going cheap right now"
    spam = [make_tweet(NOON + 30 * MINUTE + 20 * index, "tout", text) for index in range(60)]
    source = analyze_file(write_jsonl(tmp_path / "spam.jsonl", [*generate_tweets(), *spam]))
    async with open_monitor(NOON + HOUR, SMALL_SIZE, source) as monitor:
        await monitor.type_text("/stadium\n6")
        assert re.search(r"automated +@tout .*\d", await wait_for_predictions(monitor))


async def test_empty_participant_list_shows_reason(open_monitor, analyze_file, tmp_path):
    async with open_monitor(NOON - 5 * HOUR, SMALL_SIZE) as monitor:
        await monitor.press("6")
        await monitor.wait_for_text("No event is selected", "ParticipantTable")
    (path := tmp_path / "no_authors.csv").write_text("time,text\n2024-05-13T10:00:00Z,hello\n")
    async with open_monitor(None, SMALL_SIZE, analyze_file(path)) as monitor:
        await monitor.press("6")
        await monitor.wait_for_text("names no authors", "ParticipantTable")
