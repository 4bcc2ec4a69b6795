"""The last step of every reader: converts a format's string fields to the post schema."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import polars as pl

from analytics.core.schema import POST_SCHEMA
from analytics.text.entities import extract_http_links
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.formats.adapter import Format
from replay.readers.timestamps import MAX_VALID_TIME, MIN_VALID_TIME, parse_times

LINE_COLUMN = "#line"
ID_MAY_COLLIDE = "id_may_collide"  # true if the id is a row number, or a spreadsheet rounded it
EMPTY_POSTS = pl.DataFrame(schema={**POST_SCHEMA, ID_MAY_COLLIDE: pl.Boolean()})

type ParseTask = Callable[[ImportCounters], pl.DataFrame]  # parses part of a file, on any thread

SPREADSHEET_PRECISION_DIGITS = 15
MAX_ROW_NUMBER_DIGITS = 7

_NULL_STRING = pl.lit(None, pl.String)
_REQUIRED_COLUMNS = (LINE_COLUMN, "id", "time", "author", "text")
PARENT_COLUMNS = ("reply_to", "repost_of", "quote_of")
_ID_COLUMNS = ("id", *PARENT_COLUMNS)
_NOTICE_FIELDS = ("deleted_id", "closed_author", "reopened_author")
_REPLACEMENTS = {
    "&lt;": "<",
    "&gt;": ">",
    "&quot;": '"',
    "&#39;": "'",
    "&#x27;": "'",
    "&apos;": "'",
    "&nbsp;": " ",
    "\r\n": "\n",
}


def normalize_posts(
    cells: pl.DataFrame,
    format: Format,
    options: ReadOptions,
    counters: ImportCounters,
    header_names: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Convert `cells`, which has `LINE_COLUMN` and any of `format.columns`, to posts.

    For speed, the result omits most columns that would be entirely null. For a table,
    `header_names` has the original name of each column.
    """
    from_table = header_names is not None
    missing = {name: _NULL_STRING for name in format.columns if name not in cells.columns}
    fields = cells.lazy().with_columns(**missing).select(LINE_COLUMN, **format.fields)
    posts = drop_null_columns(fields.collect(engine="in-memory"))
    sources = _list_sources(format, cells, posts.columns)
    posts = posts.with_columns(**{n: _NULL_STRING for n in _REQUIRED_COLUMNS if n not in posts})
    if from_table:
        posts = posts.with_columns(_repair_ids(posts[n]) for n in _ID_COLUMNS if n in posts)
        posts = posts.with_columns(_clear_placeholders(n) for n in PARENT_COLUMNS if n in posts)
    options = replace(options, zone=format.zone or options.zone)
    posts = _parse_time_columns(posts, options, counters, is_zone_known=bool(format.zone))
    posts = _remove_skipped_records(posts, counters)
    if posts.is_empty():
        return EMPTY_POSTS
    counters.source_columns |= {(f, (header_names or {}).get(name, name)) for f, name in sources}
    counters.format_counts[format.name] += posts.height
    counters.day_counts.update(dict(posts["time"].dt.epoch("d").value_counts().rows()))
    posts = _normalize_columns(posts, from_table)
    if "is_private" in posts and posts["is_private"].any():
        counters.deletions.append(create_private_notices(posts.filter("is_private")))
    return posts.drop("is_private", strict=False)


def create_private_notices(posts: pl.DataFrame) -> pl.DataFrame:
    """Return a deletion notice for each post at its own time, so its text is never shown."""
    return posts.select("time", "id", author=_NULL_STRING, is_reactivation=False)


def drop_null_columns(posts: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in posts if column.null_count() < max(posts.height, 1)])


def create_synthetic_id() -> pl.Expr:
    """Return an id that is a hash of the post's time, author and text."""
    parts = (
        pl.col("time").dt.epoch("us"),
        pl.col("author").fill_null(""),
        pl.col("text").fill_null(""),
    )
    return "~" + pl.concat_str(parts, separator="\x1f").hash(seed=0).cast(pl.String)


def _list_sources(format: Format, cells: pl.DataFrame, fields: list[str]) -> list[tuple[str, str]]:
    """Return each of `fields` with each of its source columns that has a value in `cells`."""
    filled = {column.name for column in cells if column.null_count() < cells.height}
    return [(f, name) for f in fields for name in filled & format.source_columns.get(f, set())]


def _parse_time_columns(
    records: pl.DataFrame, options: ReadOptions, counters: ImportCounters, is_zone_known: bool
) -> pl.DataFrame:
    """Parse `time` and `parent_time`, and set `skip_reason` where `time` is invalid."""
    time = pl.lit(parse_times(records["time"], records["id"], options, counters, is_zone_known))
    reason = (
        pl.when(pl.col("time").is_null())
        .then(pl.lit("no time"))
        .when(time.is_null())
        .then(pl.lit("unreadable time"))
        .when(~time.is_between(MIN_VALID_TIME, MAX_VALID_TIME))
        .then(pl.lit("impossible time"))
        .when(time.dt.epoch("d").is_in(counters.outlier_days) if counters.outlier_days else False)
        .then(pl.lit("time far from all others"))
    )
    records = records.with_columns(time=time, skip_reason=pl.coalesce("^skip_reason$", reason))
    if "parent_time" not in records:
        return records
    null_ids = records["id"].clear(records.height)
    parent_time = pl.lit(
        parse_times(records["parent_time"], null_ids, options, counters, is_zone_known=True)
    )
    is_valid = parent_time.is_between(MIN_VALID_TIME, "time")
    return records.with_columns(parent_time=pl.when(is_valid).then(parent_time))


def _remove_skipped_records(records: pl.DataFrame, counters: ImportCounters) -> pl.DataFrame:
    """Move deletion notices and skipped records to `counters`, and return the posts."""
    if any(name in records for name in _NOTICE_FIELDS):
        id, closed, reopened = (pl.coalesce(f"^{name}$", _NULL_STRING) for name in _NOTICE_FIELDS)
        notices = records.select(
            pl.col("time").fill_null(MIN_VALID_TIME),  # an undated notice applies at all times
            id=id,
            author=pl.coalesce(closed, reopened),
            is_reactivation=reopened.is_not_null(),
        )
        counters.deletions.append(notices.filter(pl.coalesce("id", "author").is_not_null()))
        records = records.drop(_NOTICE_FIELDS, strict=False)
    if records["skip_reason"].null_count() < records.height:
        skipped = records.drop_nulls("skip_reason").group_by("skip_reason", maintain_order=True)
        for reason, lines in skipped.agg(LINE_COLUMN).rows():
            counters.record_skips(reason, lines)
        records = records.filter(pl.col("skip_reason").is_null())
    return records.drop(LINE_COLUMN, "skip_reason")


def _normalize_columns(posts: pl.DataFrame, from_table: bool) -> pl.DataFrame:
    posts = posts.with_columns(expr for name, expr in _get_normalizers().items() if name in posts)
    text = pl.col("text")
    is_repost, links = text.str.contains("^RT [@:]"), extract_http_links(text)
    if "repost" in posts:
        is_repost = pl.coalesce("repost", is_repost)
    if "repost_of" in posts:
        is_repost |= pl.col("repost_of").is_not_null()
    if "links" in posts:
        unlinked_text = pl.when(pl.col("links").is_null()).then(text)
        links = pl.coalesce("links", extract_http_links(unlinked_text))
    return posts.with_columns(
        id=pl.coalesce("id", create_synthetic_id()) if posts["id"].has_nulls() else "id",
        repost=is_repost.fill_null(False),
        links=links,
        **{ID_MAY_COLLIDE: _can_id_collide().fill_null(False) if from_table else False},
    )


@cache
def _get_normalizers() -> dict[str, pl.Expr]:
    links = _unescape_html(pl.col("links")).str.replace_all(r"[,;|](https?://)", " $1")
    normalizers = (
        *(_unescape_html(pl.col(name)) for name in ("text", "parent_text")),
        *(_null_if_empty(pl.col(name)) for name in (*_ID_COLUMNS, "place")),
        *(
            _null_if_empty(pl.col(name).str.strip_chars().str.strip_prefix("@"))
            for name in ("author", "parent_author")
        ),
        _null_if_empty(pl.col("lang").str.strip_chars().str.to_lowercase()),
        *(_parse_integer(pl.col(name)) for name in ("followers", "friends")),
        links.str.extract_all(r"""https?://[^\s"<>]*[^\s"<>',;\]}]"""),
    )
    return {normalizer.meta.output_name(): normalizer for normalizer in normalizers}


def _unescape_html(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("&(?:amp;)+", "&").str.replace_many(_REPLACEMENTS).str.strip_chars()


def _null_if_empty(text: pl.Expr) -> pl.Expr:
    return text.replace("", None)


def _parse_integer(text: pl.Expr) -> pl.Expr:
    integer = text.cast(pl.Int64, strict=False)
    ungrouped = pl.when(integer.is_null()).then(text).str.replace_all(r"[\s,.'](\d{3})\b", "$1")
    number = ungrouped.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    return integer.fill_null(number.cast(pl.Int64, strict=False))


def _repair_ids(ids: pl.Series) -> pl.Series:
    """Strip quotes, prefixes and digit grouping. An id in scientific notation becomes null."""
    if ids.cast(pl.Int64, strict=False).null_count() == ids.null_count():
        return ids
    affix_pattern = r"^(?:x|ID:)(\d{8,})$|^(\d+)[.,]0{1,2}$"
    id = pl.first().str.strip_chars(" '\"=\t").str.replace(affix_pattern, "$1$2")
    is_grouped = id.str.contains(r"^\d{1,3}([\s,.']\d{3}){2,}$")
    is_unrecoverable = id.str.contains(r"^(\d([.,]\d+[eE]\+?|[eE]\+)\d+|\[.*)$")
    digits = id.str.replace_all(r"\D", "")
    repaired = pl.when(is_grouped).then(digits).when(~is_unrecoverable).then(id)
    return ids.to_frame().select(repaired).to_series()


def _clear_placeholders(parent_column: str) -> pl.Expr:
    """Tables write -1 or False for no parent. A tweet's parent must be a positive integer."""
    parent_id = pl.col(parent_column)
    is_tweet = pl.col("id").str.contains(r"^\d{15,}$").fill_null(False)
    is_placeholder = (
        pl.when(is_tweet)
        .then(~parent_id.str.contains(r"^[1-9]\d*$"))
        .otherwise(parent_id.str.contains(r"^(-1|(?i)false)$"))
    )
    return pl.when(~is_placeholder).then(parent_id)


def _can_id_collide() -> pl.Expr:
    id, precision = pl.col("id"), SPREADSHEET_PRECISION_DIGITS
    length, significant_digits = id.str.len_bytes(), id.str.strip_chars_end("0").str.len_bytes()
    is_rounded = (length > precision) & (significant_digits <= precision)
    is_integer = id.cast(pl.Int64, strict=False).is_not_null()
    return is_rounded | ((length <= MAX_ROW_NUMBER_DIGITS) & is_integer)
