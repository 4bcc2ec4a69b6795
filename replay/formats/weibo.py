"""Weibo's statuses and comments: from its APIs, and its scrapers' JSON and tables."""

from collections.abc import Iterator

import polars as pl

from replay.formats.adapter import (
    Format,
    Record,
    add_parent_fields,
    get_first_value,
    is_true,
    strip_html,
)

_ZONE = "Asia/Shanghai"  # the scrapers copy the times that the site displays


def _create_status_fields(*prefixes: str) -> dict[str, pl.Expr]:
    def get_value(*paths: str) -> pl.Expr:
        return get_first_value(*(prefix + path for prefix in prefixes for path in paths))

    return {
        "id": get_value("idstr", "id", "mid"),
        "time": get_value("full_created_at", "created_at"),
        "author": get_value("user.screen_name", "screen_name"),
        "text": get_first_value(
            get_value("longText.longTextContent", "text_raw"), strip_html(get_value("text"))
        ),
        "is_private": get_value("visible.type") != "0",
    }


_POST_FIELDS = _create_status_fields("") | {
    "reply_to": get_first_value(
        "reply_comment.id", pl.when(pl.col("rootid") != pl.col("id")).then("rootid")
    ),
    "followers": pl.col("user.followers_count"),
    "friends": get_first_value("user.friends_count", "user.follow_count"),
}

STATUS = Format(
    "Weibo",
    signature_columns=("created_at", "text|text_raw", "attitudes_count|mblogid|rootid"),
    fields=add_parent_fields(_POST_FIELDS, _create_status_fields("retweeted_status.", "retweet.")),
    zone=_ZONE,
)


def _unpack_account(account: Record) -> Iterator[Record]:
    return (status | {"user": account.get("user")} for status in account["weibo"])


SPIDER = Format(
    STATUS.name,
    signature_columns=("weibo[].publish_time",),
    fields={
        "id": pl.col("id"),
        "time": pl.col("publish_time"),
        "author": get_first_value("user.nickname", "user_id"),
        "text": pl.col("content"),
        "repost": ~is_true("original"),
    },
    zone=_ZONE,
    page_paths=(
        "user.nickname",
        *(f"weibo[].{key}" for key in ("id", "user_id", "content", "original")),
    ),
    unpack_page=_unpack_account,
)

_IS_ORIGINAL = get_first_value("是否为原创微博", "是否原创").str.to_lowercase()

TABLE = Format(
    STATUS.name,
    signature_columns=("微博正文|微博内容|微博id|头条文章url",),
    fields={"repost": pl.when(_IS_ORIGINAL.is_in(["false", "0", "否"])).then(True)},
    zone=_ZONE,
)
