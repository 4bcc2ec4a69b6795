"""Privacy flags, notices, edits and ids, as each platform specifies them."""

import json
import zipfile
from io import BytesIO

import pytest

from replay.store.loader import open_store
from tests.replay.formats.format_examples import (
    ACTIVITY,
    COMMIT,
    ISO,
    NOON_TIMESTAMP,
    STATUS,
    TELEGRAM_CHAT,
    V1,
    V1_ORIGINAL,
    V1_TIME,
    V2,
    WEIBO,
    create_web_tweet,
)

PROTECTED_USER = {"user": {"screen_name": "ann", "protected": True}}
PROTECTED_WEB_USER = {"user_results": {"result": {"privacy": {"protected": True}}}}
EVENT = {"did": "did:plc:a", "time_us": NOON_TIMESTAMP * 10**6}
BLUESKY_POST = EVENT | {"commit": COMMIT | {"record": {"text": "hi"}}}


def create_account_event(delay_microseconds, **account):
    return EVENT | {"time_us": EVENT["time_us"] + delay_microseconds, "account": account}


HIDDEN_POSTS = {
    "undated delete notice first": [{"delete": {"status": {"id_str": "2"}}}, V1],
    "v2 compliance": [V1, {"data": {"delete": {"tweet": {"id": "2"}, "event_at": ISO}}}],
    "protected user": [V1 | PROTECTED_USER],
    "retweet of a protected user": [V1 | {"retweeted_status": V1_ORIGINAL | PROTECTED_USER}],
    "v2 protected user": [{"data": [V2], "includes": {"users": [{"id": "7", "protected": True}]}}],
    "GraphQL protected user": [
        create_web_tweet("2", V1_TIME, "", "a") | {"core": PROTECTED_WEB_USER}
    ],
    "direct status": [STATUS | {"visibility": "direct"}],
    "followers-only status": [STATUS | {"visibility": "private"}],
    "streamed delete": [
        {"event": "update", "payload": json.dumps(STATUS)},
        {"event": "delete", "payload": "2"},
    ],
    "archived direct status": [ACTIVITY | {"to": ["https://b.example/users/bob"]}],
    "inactive account": [BLUESKY_POST, create_account_event(1, active=False)],
    "personal chat": [TELEGRAM_CHAT | {"type": "personal_chat"}],
    "Weibo for friends": [WEIBO | {"visible": {"type": 6}}],
}


@pytest.mark.parametrize("name", HIDDEN_POSTS)
def test_private_or_deleted_post_is_counted_and_hidden(write_file, name):
    store = open_store([write_file(HIDDEN_POSTS[name] * 2)])
    assert store.scan_posts().collect()["text"].to_list() == [None]


def test_reactivated_account_is_shown_again(import_files):
    notices = create_account_event(1, status="takendown"), create_account_event(2, active=True)
    assert import_files([BLUESKY_POST, notices[0]])[1][0]["text"] is None
    assert import_files([BLUESKY_POST, *notices])[1][0]["text"] == "hi"


def test_language_filter_keeps_any_listed_language_and_reposts(write_file, small_partitions):
    def create_commit(hour, collection="app.bsky.feed.post", **record):
        commit = COMMIT | {"collection": collection, "rkey": str(hour), "record": record}
        return EVENT | {"time_us": (NOON_TIMESTAMP + hour * 3600) * 10**6, "commit": commit}

    events = [create_commit(0, langs=["de", "en-GB"]), create_commit(1, langs=["enm"])]
    for hour in range(2, 28):
        subject = {"uri": f"at://did:plc:a/app.bsky.feed.post/{hour % 2}"}
        events.append(create_commit(hour, "app.bsky.feed.repost", subject=subject))
    store = open_store([write_file(events)]).filter_posts(["en"])
    hours = [int(id.rpartition("/")[2]) for id in store.scan_posts().collect()["id"]]
    assert hours == list(range(0, 25, 2))
    assert store.summary.posts == len(hours)
    assert store.count_posts(NOON_TIMESTAMP + 20 * 3600) == 3


def test_quote_of_a_protected_tweet_keeps_only_its_own_text(import_files):
    _, [post] = import_files([V1 | {"quoted_status": V1_ORIGINAL | PROTECTED_USER}])
    assert (post["text"], post["parent_text"]) == ("fish & chips", None)


def test_latest_edit_is_kept_in_any_order(import_files):
    edit_times = {"original": None, "edit": "2020-05-14T12:01Z", "last": "2020-05-14T12:02Z"}
    versions = [STATUS | {"content": text, "edited_at": time} for text, time in edit_times.items()]
    for records in versions, versions[::-1]:
        assert [post["text"] for post in import_files(records)[1]] == ["last"]


def test_versions_of_a_tweet_are_one_post(import_files):
    histories = ["2"], ["2", "3"]
    _, posts = import_files([V2 | {"id": h[-1], "edit_history_tweet_ids": h} for h in histories])
    assert [post["id"] for post in posts] == ["2"]


def test_statuses_of_two_servers_are_identified_by_uri(write_file):
    def create_status(id, uri, **fields):
        return STATUS | {"id": id, "uri": uri, "content": uri} | fields

    first = [create_status("1", "a/1"), create_status("2", "a/2")]
    second = [
        create_status("1", "b/1"),
        create_status("8", "a/2"),
        create_status("9", "b/9", in_reply_to_id="8"),
    ]
    posts = open_store([write_file(first), write_file(second)]).scan_posts().collect()
    assert posts.select("id", "text", "reply_to").rows() == [
        ("1", "a/1", None),
        ("1~b/1", "b/1", None),
        ("2", "a/2", None),
        ("9", "b/9", "2"),
    ]


def test_records_sent_again_after_a_sync_are_skipped(import_files):
    commit = COMMIT | {"did": "did:plc:a", "time": "2026-05-14T12:00:00.000000Z"}
    commit |= {"record": {"text": "hi", "createdAt": "2024-05-14T12:00:00Z"}}
    old_key, new_key = "3ksh4ywm62222", "3mlsrez3o2222"
    summary, [post] = import_files([{"payload": commit | {"rkey": k}} for k in (old_key, new_key)])
    assert post["id"].endswith(new_key)
    assert summary.skipped == {"old record sent again": 1}


@pytest.mark.parametrize("order", [1, -1])
def test_twitter_archive_members_are_combined(write_file, order):
    def create_tweet(id, text):
        return {"tweet": {"id_str": id, "created_at": V1_TIME, "full_text": text}}

    long_text = "more words " * 30 + "end"
    members = {
        "account": [{"account": {"username": "ann", "createdAt": "2011-01-01T00:00:00.000Z"}}],
        "note_tweet": [{"noteTweet": {"createdAt": ISO, "core": {"text": long_text}}}],
        "tweets": [create_tweet("1", f"@bob {long_text[:270]}…"), create_tweet("2", "circle")],
        "twitter_circle_tweet": [create_tweet("2", "circle")],
        "deleted_tweets": [create_tweet("3", "deleted")],
        "grok_chat_item": [{"grokChatItem": {"createdAt": ISO, "message": "private"}}],
    }
    with zipfile.ZipFile(buffer := BytesIO(), "w") as archive:
        for index, (name, items) in enumerate(list(members.items())[::order]):
            archive.writestr(f"data/{index}.js", f"window.YTD.{name}.part0 = {json.dumps(items)}")
    store = open_store([write_file(buffer.getvalue())])
    posts = store.scan_posts().collect()
    assert posts["author"].to_list() == ["ann"] * 3
    assert posts["text"].to_list() == [f"@bob {long_text}", None, None]
