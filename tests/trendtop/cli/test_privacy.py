"""No command shows a hidden post's words or links, or under --mask a name or a contact."""

import json
import random
import re
import shlex
from datetime import UTC, datetime

import pytest

from replay.engine.config import ReplayConfig
from replay.engine.driver import replay_store
from replay.engine.redaction import RedactionTracker, find_quote_sources, redact_snapshots
from replay.lookups.search import search_posts
from tests.support.jetstream_server import make_commit
from trendtop.cli.app import COMMANDS

START = int(datetime(2026, 5, 14, 12, tzinfo=UTC).timestamp())
NOTICE_SECONDS = 9000
EVENT_WORDS = ["collapsed", "river", "police", "cars", "rescue", "closed", "traffic", "divers"]
ARGUMENTS = [
    "inspect --tags --json",
    "timeline --json --every 10m",
    "analyze --every 10m",
    "alerts --json --every 10m --sensitivity 10",
    "cascades --json",
    "cascades --links --json",
    "keywords --seed bridge --json",
    "search 'bridge OR is:retweet OR secretfirst' --json",
    "spread --json",
    "follows --json",
    "report --every 10m -o report.html",
]
# These print no post, or show the monitor, which reads the tracker and the lookups tested below.
OTHER_COMMANDS = {"evaluate", "train", "record", "clear-cache", "watch", "serve", "bluesky"}


def make_tweet(number, seconds, text, is_protected=False, **fields):
    time = datetime.fromtimestamp(START + seconds, UTC)
    user = {"screen_name": f"person{number}", "protected": is_protected}
    created_at = f"{time:%a %b %d %T +0000 %Y}"
    return {"id_str": str(number), "created_at": created_at, "text": text, "user": user} | fields


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def make_records():
    """Return posts, then notices. Each post of the event is deleted, so its headline is too."""
    rng = random.Random(1)
    vocabulary = ["".join(rng.choices("bdgklmnaeiou", k=7)) for _ in range(400)]
    posts = [
        make_tweet(1000 + n, 20 * n, " ".join(rng.sample(vocabulary, 5))) for n in range(1, 540)
    ]
    hidden = [
        make_tweet(
            2000 + n,
            7200 + 20 * n,
            " ".join(["bridge", *rng.sample(EVENT_WORDS, 4), *rng.sample(vocabulary, 2)])
            + f" secret{word} https://secret.example/event",
        )
        for n, word in enumerate(vocabulary[:60])
    ]
    roots = [
        make_tweet(1, 0, "secretfirst #secrettag @secretname https://secret.example/first"),
        make_tweet(2, 3000, "secretprotected https://secret.example/protected", is_protected=True),
        make_tweet(3, 3001, "secretembedded https://secret.example/embedded"),
        make_tweet(4, 3002, "bridge visible person.de +44 7700 900123 https://person.example/a"),
    ]
    for index, root in enumerate(roots):
        text = f"RT @{root['user']['screen_name']}: {root['text']}"
        posts += [
            make_tweet(3000 + 200 * index + n, 3010 + n, text, retweeted_status=root)
            for n in range(120)
        ]
    timestamp_ms = str(1000 * (START + NOTICE_SECONDS))
    notices = [
        {"delete": {"status": {"id_str": post["id_str"]}, "timestamp_ms": timestamp_ms}}
        for post in (*hidden, roots[0], roots[2])
    ]
    return [*posts, *hidden, roots[0], roots[1], roots[3]], notices


POSTS, NOTICES = make_records()


@pytest.fixture
def run_command(trendtop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def get_output(arguments, records=(*POSTS, *NOTICES)):
        command, *options = shlex.split(arguments)
        result = trendtop(command, *options, write_lines(tmp_path / "posts.jsonl", records))
        assert result.code == 0, result.err
        return (tmp_path / "report.html").read_text() if command == "report" else result.out

    return get_output


def get_timestamp(line):
    return datetime.fromisoformat(json.loads(line)["time"]).timestamp()


def test_every_command_is_covered():
    assert {arguments.split()[0] for arguments in ARGUMENTS} | OTHER_COMMANDS == set(COMMANDS)


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_hidden_words_and_links_are_not_shown(run_command, arguments):
    output = run_command(arguments)
    if arguments.startswith("analyze"):  # it must not depend on a later notice
        assert "secretfirst" in output and "secretprotected" not in output
        lines = output.splitlines()
        output = "".join(line for line in lines if get_timestamp(line) > START + NOTICE_SECONDS)
    assert re.search("bridge|person|deleted", output)
    assert re.findall(r"secret\S*", output) == []


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_mask_hides_names_and_contacts(run_command, arguments):
    output = run_command(f"{arguments} --mask", POSTS)
    assert re.search(r"anon\d|link\.invalid|bridge", output)
    assert re.findall(r"person[\d.]\S*|7700 9|secret\.example", output) == []


def test_mask_hides_file_name_of_skipped_records(run_command):
    assert "posts.jsonl" in run_command("inspect --json")
    assert "posts.jsonl" not in run_command("inspect --json --mask")


def test_hidden_posts_count_and_earlier_snapshots_do_not_change(run_command):
    with_notices, without_notices = (
        run_command("analyze --every 10m", records).splitlines()
        for records in (POSTS + NOTICES, POSTS)
    )
    count = sum(get_timestamp(line) <= START + NOTICE_SECONDS for line in with_notices)
    assert with_notices[:count] == without_notices[:count]
    redacted, original = (json.loads(lines[count]) for lines in (with_notices, without_notices))
    event, original_event = redacted["events"][0], original["events"][0]
    assert (redacted["posts"], event["count"]) == (original["posts"], original_event["count"])
    assert event["headline"] == event["label"] != original_event["headline"]
    assert (event["links"], original_event["links"]) == ([], ["https://secret.example/event"])


def test_link_of_a_remaining_post_is_shown(run_command):
    output = run_command("analyze --every 10m", POSTS + NOTICES[1:])
    lines = [line for line in output.splitlines() if get_timestamp(line) > START + NOTICE_SECONDS]
    assert json.loads(lines[0])["events"][0]["links"] == ["https://secret.example/event"]


def test_later_notice_redacts_earlier_snapshots_and_search(tmp_path):
    config = ReplayConfig((write_lines(tmp_path / "a.jsonl", POSTS),))
    store, tracker = config.open_store(), RedactionTracker()
    frames = [frame for frame in replay_store(store, config) if frame.height]
    for frame in frames:
        tracker.update_hidden_keys(store, find_quote_sources(store, frame))
    assert "secretfirst" in frames[0].write_ndjson()
    store = ReplayConfig((write_lines(tmp_path / "b.jsonl", POSTS + NOTICES),)).open_store()
    assert tracker.update_hidden_keys(store, find_quote_sources(store, frames[-1].tail(1)))
    for frame in frames:
        assert "secret" not in redact_snapshots(frame, tracker.hidden_keys).write_ndjson()
    assert not search_posts(store, "secretembedded", (), START + 2 * NOTICE_SECONDS)
    assert search_posts(store, "visible", (), START + 2 * NOTICE_SECONDS)


def test_account_is_hidden_only_while_it_is_deactivated(run_command):
    uri = "at://did:plc:ann/app.bsky.feed.post/root"
    records = [make_commit(START, "ann", "root", "secret")]
    records += [make_commit(START + 20 * n, f"fan{n}", "r", repost_of=uri) for n in range(1, 120)]
    for seconds, is_active in (900, False), (1500, True):
        account = {"kind": "account", "account": {"active": is_active}}
        records.append({"did": "did:plc:ann", "time_us": (START + seconds) * 10**6} | account)
    lines = run_command("analyze --every 10m", records).splitlines()
    texts = [json.loads(line)["cascades"][0]["text"] for line in lines]
    assert texts == ["secret", "[deleted]", "secret", "secret"]
    assert "secret" in run_command("cascades --json", records)
    assert "secret" not in run_command("cascades --json", records[:-1])
