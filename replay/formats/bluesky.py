"""Bluesky: the Jetstream, the API's views of posts, and the records of a repository."""

import polars as pl

from replay.formats.adapter import (
    Fields,
    Format,
    add_parent_fields,
    get_first_value,
    has_value,
    is_true,
)

POST_COLLECTION, REPOST_COLLECTION = "app.bsky.feed.post", "app.bsky.feed.repost"
# After a `#sync` event, version 2 sends an account's old records again as `create` commits.
MAX_RECORD_AGE_MICROSECONDS = 86_400 * 10**6

_TID_DIGITS = dict(
    zip("234567abcdefghijklmnopqrstuvwxyz", "0123456789abcdefghijklmnopqrstuv", strict=True)
)


def _create_record_fields(record: str) -> dict[str, pl.Expr]:
    embedded = get_first_value(f"{record}.embed.record.uri", f"{record}.embed.record.record.uri")
    facet_links = pl.col(f"{record}.facets[].features[].uri")
    return {
        "text": pl.col(f"{record}.text"),
        "lang": pl.col(f"{record}.langs[]"),
        "reply_to": pl.col(f"{record}.reply.parent.uri"),
        "repost_of": pl.col(f"{record}.subject.uri"),
        "quote_of": pl.when(embedded.str.contains(POST_COLLECTION, literal=True)).then(embedded),
        "links": get_first_value(
            pl.when(facet_links != "").then(facet_links), f"{record}.embed.external.uri"
        ),
    }


def _parse_microseconds(time: pl.Expr) -> pl.Expr:
    parsed = time.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False, cache=False)
    return parsed.dt.epoch("us")


def _decode_tid_microseconds(record_key: pl.Expr) -> pl.Expr:
    """A TID has 11 base-32 digits of Unix microseconds, then 2 of a clock id."""
    digits = record_key.str.extract(r"^([2-7a-z]{11})[2-7a-z]{2}$").str.replace_many(_TID_DIGITS)
    return digits.str.to_integer(base=32, strict=False)


def _is_resent_record(time: str, commit: str) -> pl.Expr:
    """A client can backdate `createdAt`, so the record key must be old as well."""
    created_at = pl.col(f"{commit}.record.createdAt")
    is_from_earlier_day = created_at.str.head(10) < pl.col(time).str.head(10)
    record_key = pl.when(is_from_earlier_day).then(f"{commit}.rkey")
    event_time = _parse_microseconds(pl.when(is_from_earlier_day).then(time))
    return event_time - _decode_tid_microseconds(record_key) > MAX_RECORD_AGE_MICROSECONDS


def _create_event_fields(
    did: str, time: str, commit: str, account: str, is_resent: pl.Expr | bool = False
) -> Fields:
    """Times are the server's, since a client can set any date on a post."""
    collection, operation = pl.col(f"{commit}.collection"), pl.col(f"{commit}.operation")
    id = pl.format("at://{}/{}/{}", did, collection, f"{commit}.rkey")
    is_active = is_true(f"{account}.active").fill_null(~has_value(f"{account}.status"))
    return _create_record_fields(f"{commit}.record") | {
        "id": id,
        "time": pl.col(time),
        "author": pl.col(did),
        "repost": collection == REPOST_COLLECTION,
        "deleted_id": pl.when(collection == POST_COLLECTION, operation == "delete").then(id),
        "closed_author": pl.when(~is_active).then(did),
        "reopened_author": pl.when(is_true(f"{account}.active")).then(did),
        "skip_reason": pl.when(collection.is_null())
        .then(pl.lit("account notice"))
        .when(~collection.is_in([POST_COLLECTION, REPOST_COLLECTION]))
        .then(pl.lit("like, follow or other activity"))
        .when(operation == "delete")
        .then(pl.lit("delete notice"))
        .when(operation != "create")
        .then(pl.lit("edit notice"))
        .when(is_resent)
        .then(pl.lit("old record sent again")),
    }


JETSTREAM_1 = Format(
    "Bluesky Jetstream",
    ("did", "time_us"),
    _create_event_fields("did", "time_us", "commit", "account"),
)
JETSTREAM_2 = Format(
    JETSTREAM_1.name,
    ("payload.did",),
    _create_event_fields(
        *("payload.did", "payload.time", "payload", "payload.account"),
        is_resent=_is_resent_record("payload.time", "payload"),
    ),
)


def _get_timestamp(prefix: str, verb: str) -> pl.Expr:
    return get_first_value(f"{prefix}{verb}At", f"{prefix}{verb}_at")  # Python's SDK renames keys


def _create_view_fields(prefix: str = "") -> dict[str, pl.Expr]:
    """The time is the earlier of the client's and the server's, by which Bluesky sorts."""
    created, indexed = (
        _get_timestamp(f"{prefix}record.", "created"),
        _get_timestamp(prefix, "indexed"),
    )
    is_postdated = _parse_microseconds(created) > _parse_microseconds(indexed)
    return _create_record_fields(f"{prefix}record") | {
        "id": pl.col(f"{prefix}uri"),
        "time": pl.when(is_postdated).then(indexed).otherwise(get_first_value(created, indexed)),
        "author": get_first_value(f"{prefix}author.handle", f"{prefix}author.did"),
    }


def _create_feed_item_fields() -> Fields:
    """With `reason.by`, the item is that account's repost of `post`."""
    post, is_repost = _create_view_fields("post."), has_value("reason.by.did")
    repost = {
        "id": pl.col("reason.uri"),
        "time": _get_timestamp("reason.", "indexed"),
        "author": get_first_value("reason.by.handle", "reason.by.did"),
        "lang": post["lang"],
    }
    return add_parent_fields(
        {n: pl.when(is_repost).then(repost.get(n)).otherwise(field) for n, field in post.items()},
        {name: pl.when(is_repost).then(field) for name, field in post.items()},
    )


POST_VIEW = Format(
    "Bluesky API",
    ("uri", "author.did|author.handle", "record.createdAt|record.created_at"),
    _create_view_fields(),
)
FEED_ITEM = Format(
    POST_VIEW.name,
    ("post.uri", "post.record.createdAt|post.record.created_at"),
    _create_feed_item_fields(),
)
REPOSITORY_RECORD = Format(
    POST_VIEW.name,
    ("uri", "value.createdAt|value.created_at"),
    _create_record_fields("value")
    | {
        "id": pl.col("uri"),
        "time": _get_timestamp("value.", "created"),
        "author": pl.col("uri").str.extract(r"^at://([^/]+)"),
        "skip_reason": pl.when(
            ~pl.col("uri").str.contains_any([f"/{POST_COLLECTION}/", f"/{REPOST_COLLECTION}/"])
        ).then(pl.lit("like, follow or other activity")),
    },
)
