"""Mastodon: statuses and boosts from its API and its stream, and the outbox of an archive."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from replay.formats.adapter import (
    Format,
    Record,
    add_parent_fields,
    extract_nested_value,
    get_first_value,
    has_value,
    strip_html,
)

_MENTION_LINK = re.compile(r"<a ([^<>]*)>@(?:<span>)?([\w.-]+)(?:</span>)?</a>")
_PUBLIC_AUDIENCE = r"(^|[ #:])Public( |$)"


def _get_text(content: str, warning: str) -> pl.Expr:
    """A content warning replaces the body, which clients show collapsed."""
    return pl.when(pl.col(warning) != "").then(warning).otherwise(strip_html(pl.col(content)))


def _expand_mentions(html: Any, handles: list[str]) -> Any:
    """The HTML shows only the username of each of `handles`, which are `name` or `name@server`."""

    def get_handle(link: re.Match[str]) -> str:
        matches = [handle for handle in handles if handle.partition("@")[0] == link[2]]
        same_server = (name for name in matches if f"//{name.partition('@')[2]}/" in link[1])
        return "@" + next(same_server, min(matches, key=len, default=link[2]))

    return _MENTION_LINK.sub(get_handle, html) if handles and type(html) is str else html


def _create_status_fields(prefix: str = "") -> dict[str, pl.Expr]:
    return {
        "id": pl.col(f"{prefix}id"),
        "time": pl.col(f"{prefix}created_at"),
        "author": pl.col(f"{prefix}account.acct"),
        "text": _get_text(f"{prefix}content", f"{prefix}spoiler_text"),
        "is_private": ~pl.col(f"{prefix}visibility").is_in(["public", "unlisted"]),
    }


def _prepare_status(status: Record) -> Iterator[Record]:
    for part in status, status.get("reblog"):
        if type(part) is dict and type(mentions := part.get("mentions")) is list:
            handles = [str(mention.get("acct")) for mention in mentions if type(mention) is dict]
            part["content"] = _expand_mentions(part.get("content"), handles)
    yield status


_POST_FIELDS = _create_status_fields() | {
    "global_id": pl.col("uri"),  # `id` is unique only in one server's database
    "edit_time": pl.col("edited_at"),
    "lang": get_first_value("language", "reblog.language"),
    "reply_to": pl.col("in_reply_to_id"),
    "followers": pl.col("account.followers_count"),
    "friends": pl.col("account.following_count"),
}

MASTODON = Format(
    "Mastodon",
    signature_columns=("account.acct", "content"),
    fields=add_parent_fields(
        _POST_FIELDS,
        _create_status_fields("reblog."),
        _create_status_fields("quote.quoted_status."),
    ),
    page_paths=("mentions[].acct", "reblog.mentions[].acct"),
    unpack_page=_prepare_status,
)

# The stream's other events wrap a status, which needs no adapter of its own.
DELETE_EVENT = Format(
    MASTODON.name,
    signature_columns=("event=delete", "payload"),
    fields={"deleted_id": pl.col("payload"), "skip_reason": pl.lit("delete notice")},
)


def _prepare_activity(activity: Record) -> Iterator[Record]:
    note = activity["object"]
    if type(note) is dict:
        tags = [tag for tag in note.get("tag") or () if tag.get("type") == "Mention"]
        handles = [str(tag.get("name")).removeprefix("@") for tag in tags]
        note["content"] = _expand_mentions(note.get("content"), handles)
        note["language"] = next(iter(note.get("contentMap") or ()), None)
    else:
        activity["object"] = {"id": note}
    yield activity


_IS_BOOST = pl.col("type") == "Announce"
_AUDIENCE = pl.concat_str("to[]", "cc[]", "to", "cc", separator=" ", ignore_nulls=True)

ACTIVITY = Format(
    "Mastodon archive",
    signature_columns=("type=Create|type=Announce", "actor", "object"),
    fields={
        "id": pl.when(_IS_BOOST).then("id").otherwise("object.id"),
        "time": get_first_value("published", "object.published"),
        "author": pl.col("actor").str.replace(r"^https?://([^/]+)/(?:.*/)?@?([^/]+)$", "$2@$1"),
        "text": _get_text("object.content", "object.summary"),
        "lang": pl.col("object.language"),
        "repost": _IS_BOOST,
        "reply_to": pl.when(~_IS_BOOST).then("object.inReplyTo"),
        "repost_of": pl.when(_IS_BOOST).then("object.id"),
        "quote_of": get_first_value("object.quote", "object.quoteUri"),
        "is_private": ~_AUDIENCE.str.contains(_PUBLIC_AUDIENCE),
    },
    page_paths=("object.tag", "object.contentMap"),
    unpack_page=_prepare_activity,
)

ACTOR = Format(
    ACTIVITY.name,
    signature_columns=("inbox", "outbox"),
    fields={"skip_reason": pl.when(has_value("inbox")).then(pl.lit("account"))},
)

# In a table from pandas, a nested status is flattened, or is a Python repr in one cell.
_BOOSTED_ID = get_first_value("reblog.id", extract_nested_value("reblog", "id"))
_BOOSTED_HTML = get_first_value(
    "reblog.content", pl.col("reblog").str.extract(r"""content['"]: ?['"](<.*?>)['"][,}]""")
)

TABLE = Format(
    MASTODON.name,
    signature_columns=("content", "reblog|reblog.id|spoiler_text"),
    fields={
        "text": get_first_value(_POST_FIELDS["text"], strip_html(_BOOSTED_HTML)),
        "is_private": _POST_FIELDS["is_private"],
        "repost": _BOOSTED_ID.is_not_null(),
        "repost_of": _BOOSTED_ID,
    },
)
