import json

import pytest

from tests.replay.formats.format_examples import ISO, NOON, NOON_TIMESTAMP, V1

ROWS = [
    {
        "id": f"p{index}",
        "date": f"2020-05-14T12:00:0{index}Z",
        "user": "ann",
        "text": f"post {index}",
    }
    for index in range(4)
]
TWEETS = [V1 | {"id_str": row["id"], "text": row["text"]} for row in ROWS]
ACCOUNT = {"id": 7, "created_at": "2011-01-01T00:00:00Z", "description": "notes from the quay"}
WRAPPERS = {
    "any key": lambda posts: [{"ok": 1, "a": {"b": [{"c": posts[:1]}, {"c": posts[1:]}]}}],
    "map by id": lambda posts: [{"items": dict(enumerate(posts))}],
    "one envelope per line": lambda posts: [{"offset": 1, "value": post} for post in posts],
    "serialized": lambda posts: [{"offset": 1, "value": json.dumps(post)} for post in posts],
    "Elasticsearch": lambda posts: [{"hits": {"hits": [{"_source": post} for post in posts]}}],
    "edges": lambda posts: [{"user": ACCOUNT | {"edges": [{"node": post} for post in posts]}}],
    "beside more accounts": lambda posts: [{"users": [ACCOUNT] * 9, "items": posts}],
    "dated wrapper": lambda posts: [{"date": ISO, "title": "my export", "items": posts}],
    "dated response": lambda posts: [
        {"timestamp": ISO, "message": "ok", "data": {"page": posts[i : i + 2]}} for i in (0, 2)
    ],
    "list named data": lambda posts: [{"data": posts, "paging": {}}],
    "lists by key": lambda posts: [{key: [post[key] for post in posts] for key in posts[0]}],
    "pandas split": lambda posts: [
        {"columns": list(posts[0]), "data": [list(post.values()) for post in posts]}
    ],
    "replies on a later line": lambda posts: [
        posts[0] | {"replies": []},
        posts[1] | {"replies": [posts[2] | {"replies": posts[3:]}]},
    ],
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("records", [ROWS, TWEETS], ids=["rows", "tweets"])
def test_posts_are_found_in_any_wrapper(import_files, wrapper, records):
    summary, posts = import_files(WRAPPERS[wrapper](records))
    assert [(post["id"], post["author"], post["text"]) for post in posts] == [
        (row["id"], "ann", row["text"]) for row in ROWS
    ]
    assert summary.skipped == {}


def test_page_after_an_empty_page_is_searched(import_files):
    summary, _ = import_files([{"items": []}, {"items": ROWS}])
    assert (summary.posts, summary.skipped) == (4, {"not a post": 1})


@pytest.mark.parametrize("omitted_key", ["id", "user"])
def test_nested_reply_refers_to_its_parent(import_files, omitted_key):
    root, first, second, third = ({k: v for k, v in r.items() if k != omitted_key} for r in ROWS)
    _, posts = import_files([root | {"comments": [first | {"replies": [second]}, third]}])
    ids = [post["id"] for post in posts]
    assert [post["reply_to"] for post in posts] == [None, ids[0], ids[1], ids[0]]


def test_smaller_collection_is_counted_and_embedded_post_is_ignored(import_files):
    rows = [ROWS[0] | {"quoted": ROWS[3]}, ROWS[1], {"id": "photo", "date": ISO}, {"cursor": 1}]
    summary, posts = import_files([{"log": [{"time": ISO, "message": "retry"}], "items": rows}])
    assert {post["id"] for post in posts} == {"p0", "p1", "photo"}
    assert summary.skipped == {"outside the largest collection of posts": 1, "not a post": 1}


def test_post_inherits_id_and_author_from_its_wrappers(import_files):
    hit = {"_id": "x", "_source": {"date": ISO, "text": "hi"}}
    _, [post] = import_files([{"id": "page", "username": "ann", "hits": [hit]}])
    assert (post["id"], post["author"]) == ("x", "ann")


@pytest.mark.parametrize("record", [ROWS[0], V1], ids=["row", "tweet"])
def test_mongodb_scalars_are_unwrapped(import_files, record):
    time = {"$date": {"$numberLong": str(NOON_TIMESTAMP * 1000)}}
    time_key = "date" if "date" in record else "created_at"
    _, [post] = import_files([record | {"_id": {"$oid": "5e"}, time_key: time}] * 2)
    assert post["time"] == NOON


def test_text_is_found_by_keyword_or_in_a_nested_structure(import_files):
    rows = [{"fecha": ISO, "texto": "hola"}]
    node = {"taken_at": NOON_TIMESTAMP, "media_caption": {"edges": [{"node": {"text": "hi"}}]}}
    _, posts = import_files([{"lista": rows}], [{"edges": [{"node": node}]}])
    assert {(post["time"], post["text"]) for post in posts} == {(NOON, "hola"), (NOON, "hi")}


def test_key_with_a_lone_surrogate_is_read(import_files):
    _, [post] = import_files([{"date": ISO, "\ud800": "the ferry is stopped by fog"}])
    assert post["time"] == NOON


def test_direct_messages_are_skipped(import_files):
    summary, _ = import_files([V1, {"thread_path": "inbox/ann", "messages": ROWS}])
    assert (summary.posts, summary.skipped) == (1, {"direct messages": 1})


def test_reddit_listing_is_read_with_its_comment_tree(import_files):
    def create_listing(id, **fields):
        item = {"id": id, "created_utc": NOON_TIMESTAMP, "subreddit": "x"} | fields
        return {"kind": "Listing", "data": {"children": [{"data": item}]}}

    reply = create_listing("c", body="c", parent_id="t1_b", replies="")
    page = [
        create_listing("a", title="a"),
        create_listing("b", body="b", parent_id="t3_a", replies=reply),
    ]
    _, posts = import_files(json.dumps(page))
    parents = {post["id"]: post["reply_to"] for post in posts}
    assert parents == {"t3_a": None, "t1_b": "t3_a", "t1_c": "t1_b"}


@pytest.mark.parametrize("indent", [None, 1])
def test_document_over_the_record_limit_is_split(
    import_files, small_partitions, monkeypatch, indent
):
    monkeypatch.setattr("replay.readers.json_splitter.MAX_RECORD_BYTES", 1500)
    monkeypatch.setattr("replay.readers.json_splitter.MAX_REPEATED_BYTES", 200)
    message = {"type": "message", "date": ISO, "from": "ann", "text": ['"[,{', {"text": "}"}]}
    messages = [message | {"id": index} for index in range(40)]
    chats = [{"id": index, "messages": messages} for index in range(3)]
    summary, posts = import_files(json.dumps({"chats": {"list": chats}}, indent=indent))
    assert {post["id"] for post in posts} == {f"{c}/{m}" for c in range(3) for m in range(40)}
    assert (summary.skipped, summary.duplicates) == ({}, 0)
