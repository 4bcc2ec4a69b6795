import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.replay.formats.format_examples import V1

TWEETS = [V1 | {"id_str": f"{index:02}"} for index in range(12)]
LINES = [json.dumps(tweet) for tweet in TWEETS]
LAYOUTS = {
    "lines": lambda tweets: "\r\n\r\n".join(map(json.dumps, tweets)),
    "array": json.dumps,
    "indented": lambda tweets: json.dumps(tweets, indent=1, ensure_ascii=False),
    "script": lambda tweets: "Grailbird.data.tweets_2020_05 = \n" + json.dumps(tweets, indent=1),
    "array with one record per line": lambda tweets: (
        "[\n" + ",\n".join(map(json.dumps, tweets)) + "\n]"
    ),
    "concatenated": lambda tweets: "".join(map(json.dumps, tweets)),
    "one array per line": lambda tweets: "".join(json.dumps([tweet]) + "\n" for tweet in tweets),
    "double-encoded": lambda tweets: [json.dumps(tweet) for tweet in tweets],
    "under a key": lambda tweets: json.dumps({"count": 1, "tweets": tweets}),
    "column by column": lambda tweets: json.dumps(
        {key: dict(enumerate(tweet[key] for tweet in tweets)) for key in V1}
    ),
    "utf-16": lambda tweets: "\n".join(map(json.dumps, tweets)).encode("utf-16"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts=st.lists(st.text('{}[]"\\,\né', max_size=30), min_size=2, max_size=6))
def test_text_round_trips_through_every_json_layout(import_files, small_partitions, layout, texts):
    tweets = [tweet | {"text": f"<{text}>"} for tweet, text in zip(TWEETS, texts, strict=False)]
    summary, posts = import_files(LAYOUTS[layout](tweets))
    assert [post["text"] for post in posts] == [tweet["text"] for tweet in tweets]
    assert summary.skipped == {}


@pytest.mark.parametrize(
    ("invalid_line", "reason"),
    [
        (LINES[0][:40], "broken JSON"),
        ("420", "not a post"),
        ('{"weather": "fine"}', "not a post"),
        (LINES[0][:-1] + ', "deep": ' + "[" * 100_000, "JSON nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("index", [0, 7])
def test_invalid_line_is_skipped_with_its_line_number(import_files, invalid_line, reason, index):
    summary, _ = import_files("\n".join([*LINES[:index], invalid_line, *LINES[index:]]))
    assert (summary.posts, summary.skipped) == (12, {reason: 1})
    assert summary.examples[0].line == index + 1


def test_overlong_line_is_skipped(import_files, small_partitions, monkeypatch):
    monkeypatch.setattr("replay.readers.json_splitter.MAX_RECORD_BYTES", 500)
    summary, _ = import_files(
        "\n".join([*LINES[:5], json.dumps(V1 | {"text": "x" * 3000}), *LINES[5:], "{"])
    )
    assert summary.posts == 12
    assert sorted(skip.line for skip in summary.examples) == [6, 14]


def test_truncated_array_loses_only_its_last_record(import_files):
    summary, _ = import_files(json.dumps(TWEETS, indent=1)[:-40])
    assert (summary.posts, sum(summary.skipped.values())) == (11, 1)


def test_lone_surrogate_and_unexpected_types_skip_no_post(import_files):
    overrides = [
        {"text": "a\ud83d"},
        {"place": "here", "entities": 5},
        {"lang": float("nan")},
        {"text": {}},
    ]
    summary, posts = import_files(
        [
            TWEETS[0],
            *(tweet | override for tweet, override in zip(TWEETS[1:], overrides, strict=False)),
        ]
    )
    assert (summary.posts, posts[1]["text"]) == (5, "a?")


def test_key_that_first_appears_late_is_read(import_files):
    _, posts = import_files(
        [V1 | {"id_str": "0"}] * 300 + [V1 | {"in_reply_to_status_id_str": "0"}]
    )
    assert posts[-1]["reply_to"] == "0"


def test_small_files_are_batched_and_skips_keep_file_and_line(import_files, monkeypatch):
    monkeypatch.setattr("replay.readers.small_files.MAX_BATCH_FILES", 5)
    summary, posts = import_files(*LINES[:7], [TWEETS[7], V1 | {"created_at": "soon"}], *LINES[8:])
    [skip] = summary.examples
    assert (skip.file.rpartition("-")[2], skip.line) == ("7", 2)
    assert posts == import_files(TWEETS)[1]
