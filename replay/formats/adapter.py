"""The `Format` class that each adapter declares, and the expressions that adapters share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

type Record = dict[str, Any]
type Fields = Mapping[str, pl.Expr]

TWITTER_EPOCH_MS = 1_288_834_974_657
MIN_SNOWFLAKE_ID = 10**16


@dataclass(frozen=True, eq=False)
class Format:
    """Maps one tool's records to posts.

    `fields` maps post schema names to expressions over source columns, which are nullable
    strings. A column is a table header or a JSON path: `user.name`, `urls[].href` (all items,
    joined by spaces) or `refs[type=quoted].id` (the first matching item).

    Times, counts and links may stay strings. `repost` is boolean, and is omitted if the source
    does not flag reposts. These extra fields are optional:

    - `skip_reason`: the record is not a post.
    - `deleted_id`, `closed_author`, `reopened_author`: the record is also a notice.
    - `is_private`: boolean; the post is counted, but its text is never shown.
    - `global_id`: equal in all records of one post, if `id` may differ or collide.
    - `edit_time`: ISO 8601; of the copies of a post, the latest edit is kept.
    """

    name: str
    # Together they identify the format. "a|b" means either; in JSON, "a=x" requires a value.
    signature_columns: tuple[str, ...]
    fields: Fields
    zone: str | None = None  # of times without an offset, if the tool always uses one zone
    # For JSON that expressions cannot read: more paths to decode, and a function that yields
    # the posts of one record.
    page_paths: tuple[str, ...] = ()
    unpack_page: Callable[[Record], Iterable[Any]] | None = None

    @cached_property
    def columns(self) -> list[str]:
        return sorted({name for field in self.fields.values() for name in field.meta.root_names()})

    @cached_property
    def source_columns(self) -> dict[str, set[str]]:
        """The columns of each field. The post's own fields omit those of an embedded parent."""
        sources = {name: set(field.meta.root_names()) for name, field in self.fields.items()}
        parents = set().union(*(sources[name] for name in sources if name.startswith("parent_")))
        return {name: columns - parents or columns for name, columns in sources.items()}


def get_first_value(*columns: str | pl.Expr) -> pl.Expr:
    return pl.coalesce(columns)


def has_value(column: str) -> pl.Expr:
    return pl.col(column).is_not_null()


def is_true(column: str) -> pl.Expr:
    return pl.col(column).str.contains(r"(?i)^\s*(true|t|yes|y|1|1\.0|wahr|vrai|verdadero)\s*$")


def strip_html(html: pl.Expr) -> pl.Expr:
    """This also restores each full URL, which Mastodon splits into spans."""
    return html.str.replace_all(r"<br\s*/?>|</(p|li)>", "\n").str.replace_all("<[^>]*>", "")


def extract_status_id(column: str) -> pl.Expr:
    return pl.col(column).str.extract(r"/status(?:es)?/(\d+)")


def extract_nested_value(column: str, key: str) -> pl.Expr:
    """Extract `key` from a cell that contains an object as a Python repr or as JSON."""
    return pl.col(column).str.extract(
        rf"""\b(?:{key})['"]?(?:: ?|=)['"]?([^'"]*?)(?:['"]|, ?['"]|, \w+=|}})"""
    )


def decode_snowflake_time(tweet_id: pl.Expr) -> pl.Expr:
    """Return the Unix milliseconds in a Snowflake id as a string; null for any other id."""
    number = tweet_id.cast(int, strict=False)
    decorated_id = pl.when(number.is_null()).then(tweet_id)  # a capture group is slow
    digits = decorated_id.str.extract(r"^\D{0,4}(\d{17,19})(?:\.0)?\D{0,2}$")
    plain_number = pl.when(number >= MIN_SNOWFLAKE_ID).then(number)
    number = plain_number.otherwise(digits.cast(int, strict=False))
    return (number // (1 << 22) + TWITTER_EPOCH_MS).cast(str)


def add_parent_fields(
    own: Fields, reposted: Fields, quoted: Fields | None = None, replied: Fields | None = None
) -> dict[str, pl.Expr]:
    """Combine a post's own fields with those of the parent that it embeds."""
    null_fields = dict.fromkeys(("id", "time", "author", "text"), pl.lit(None, pl.String))
    quoted, replied = quoted or null_fields, replied or null_fields
    is_repost, is_reply = reposted["id"].is_not_null(), own["reply_to"].is_not_null()
    # A retweet's own text is truncated, so only its "RT @name: " prefix is used.
    retweet_prefix = own["text"].str.extract(r"^RT @\w*: ", 0).fill_null("")
    quoted_id = get_first_value(own.get("quote_of", null_fields["id"]), quoted["id"])

    def get_parent_field(field: str) -> pl.Expr:
        fallback = pl.when(is_reply).then(replied[field]).otherwise(quoted[field])
        return pl.when(is_repost).then(reposted[field]).otherwise(fallback)

    def is_private(fields: Fields) -> pl.Expr:
        return fields.get("is_private", pl.lit(False)).fill_null(False)

    has_private_parent = (
        pl.when(is_repost)
        .then(is_private(reposted))
        .when(is_reply)
        .then(is_private(replied))
        .otherwise(is_private(quoted))
    )
    privacy_fields = {
        "is_private": is_private(own) | (is_repost & has_private_parent),
        "deleted_id": pl.when(has_private_parent).then(get_parent_field("id")),
    }
    return {
        **own,
        **(privacy_fields if "is_private" in own else {}),
        **{
            field: get_first_value(pl.when(is_repost).then(prefix + reposted[field]), own[field])
            for field, prefix in (("text", retweet_prefix), ("links", ""))
            if field in own
        },
        "repost": is_repost,
        "repost_of": reposted["id"],
        "quote_of": pl.when(~is_repost).then(quoted_id),
        "parent_time": get_parent_field("time"),
        "parent_author": get_parent_field("author"),
        "parent_text": pl.when(~is_repost, ~has_private_parent).then(get_parent_field("text")),
    }
