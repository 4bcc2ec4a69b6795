"""Telegram Desktop's export, and Telethon's messages. A message id is unique only in its chat."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from replay.formats.adapter import Format, Record, get_first_value, has_value

_DIRECT_CHAT_TYPES = ["personal_chat", "saved_messages", "bot_chat"]
_SKIP_SERVICE_MESSAGE = pl.lit("service message")
_MESSAGE_KEYS = (
    *("id", "type", "date", "date_unixtime", "from", "from_id", "text", "forwarded_from"),
    *("reply_to_message_id", "reply_to_peer_id"),
)


def _qualify_id(chat_id: pl.Expr, message_id: str | pl.Expr) -> pl.Expr:
    return pl.concat_str(chat_id.fill_null(""), message_id, separator="/")


def _join_text_parts(text: Any) -> Any:
    """A formatted text is a list of strings and entities."""
    if type(text) is not list:
        return text
    return "".join(part if type(part) is str else part["text"] for part in text)


def _unpack_chat(chat: Record) -> Iterator[Record]:
    context = {"chat": {"id": chat.get("id"), "type": chat.get("type")}}
    for message in chat["messages"]:
        yield message | context | {"text": _join_text_parts(message.get("text"))}


EXPORT = Format(
    "Telegram",
    signature_columns=(
        "messages[].date",
        "messages[].type=message|messages[].type=service",
        "messages[].from_id|messages[].actor_id|messages[].from|messages[].actor",
    ),
    fields={
        "id": _qualify_id(pl.col("chat.id"), "id"),
        "time": get_first_value("date_unixtime", "date"),  # `date` is the exporter's local time
        "author": get_first_value("from", "from_id"),
        "text": pl.col("text"),
        "repost": has_value("forwarded_from"),
        "reply_to": pl.when(~has_value("reply_to_peer_id")).then(
            _qualify_id(pl.col("chat.id"), "reply_to_message_id")
        ),
        "parent_author": pl.col("forwarded_from"),
        "is_private": pl.col("chat.type").is_in(_DIRECT_CHAT_TYPES),
        "skip_reason": pl.when(pl.col("type") != "message").then(_SKIP_SERVICE_MESSAGE),
    },
    page_paths=("id", "type", *(f"messages[].{key}" for key in _MESSAGE_KEYS)),
    unpack_page=_unpack_chat,
)


def _get_peer_id(*keys: str) -> pl.Expr:
    """A peer is an object with one id, whose key depends on the kind of peer."""
    kinds = ("channel_id", "chat_id", "user_id")
    return get_first_value(*(f"{key}.{kind}" for key in keys for kind in kinds))


def _prepare_message(message: Record) -> Iterator[Record]:
    """In early versions, `from_id` is a number."""
    yield message | {"sender_id": message.get("from_id")}


_CHAT_ID = _get_peer_id("peer_id", "to_id")
_ORIGINAL_CHAT_ID = get_first_value(_get_peer_id("fwd_from.from_id"), "fwd_from.channel_id")

TELETHON = Format(
    "Telethon",
    signature_columns=("_=Message|_=MessageService", "date"),
    fields={
        "id": _qualify_id(_CHAT_ID, "id"),
        "time": pl.col("date"),
        "author": get_first_value(_get_peer_id("from_id"), "sender_id", _CHAT_ID),
        "text": pl.col("message"),
        "repost": has_value("fwd_from.date"),
        "reply_to": _qualify_id(
            get_first_value(_get_peer_id("reply_to.reply_to_peer_id"), _CHAT_ID),
            get_first_value("reply_to.reply_to_msg_id", "reply_to_msg_id"),
        ),
        "repost_of": _qualify_id(_ORIGINAL_CHAT_ID, "fwd_from.channel_post"),
        "parent_time": pl.col("fwd_from.date"),
        "parent_author": get_first_value(_ORIGINAL_CHAT_ID, "fwd_from.from_name"),
        "is_private": has_value("peer_id.user_id") | has_value("to_id.user_id"),
        "skip_reason": pl.when(pl.col("_") != "Message").then(_SKIP_SERVICE_MESSAGE),
    },
    zone="UTC",
    unpack_page=_prepare_message,
)
