"""Parses dates and times in any common format, and infers the order of day and month."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from analytics.core.schema import TIME_DTYPE
from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import DateOrder, ReadOptions
from replay.formats.adapter import decode_snowflake_time

# A time outside this range comes from an unset clock, and would extend the replay by decades.
MIN_VALID_TIME, MAX_VALID_TIME = datetime(1990, 1, 1, tzinfo=UTC), datetime(2060, 1, 1, tzinfo=UTC)

MAX_DISORDER_SECONDS = 600  # by which the rows of an ordered table may be out of order

# Ambiguous abbreviations (CST, IST, BST) are left to --tz.
_UTC_OFFSET_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3},
    **{"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cdt": -5, "est": -5, "edt": -4},
    **{"jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
}
_TIME_OF_DAY = (
    r"(?:t|at )?(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?<meridiem>[ap]\.?m\b\.?)?\s*(?<zone>(?:z|utc|gmt|msk|[a-z]{1,4}t)\b)?"
    r"\s*(?:(?<sign>[+-])(?<offset_hours>\d\d?):?(?<offset_minutes>\d\d)?\b)?"
)
_COMPACT_DATETIME = r"^(199\d|20[0-5]\d)(\d\d)(\d\d)[t ]?(\d\d)(\d\d)(\d\d)(z|[+-]\d+)?$"
_COMPACT_DATE = r"^(199\d|20[0-5]\d)(\d\d)(\d\d)($| )"
_WEEKDAY_OR_COMMENT = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\(.*\)"
EXCEL_SERIAL_OF_UNIX_EPOCH = 25_569
_EXCEL_SERIAL_RANGE = 20_000, 80_000  # a number in this range is an Excel serial date
_NAIVE_DTYPE = pl.Datetime("us")
_TEXT = pl.col("text")

# The strptime format for each machine-written pattern: many times faster than the general parser.
_FIXED_FORMATS = {
    r"\w{3} \w{3} \d\d \S{8} \+0000 \d{4}": "%b %d %H:%M:%S +0000 %Y",
    r"\S{10}T\S{8}Z": "%Y-%m-%dT%H:%M:%SZ",
    r"\S{10}T\S{12}Z": "%Y-%m-%dT%H:%M:%S.%3fZ",
    r"\S{10}T\S{15}Z": "%Y-%m-%dT%H:%M:%S.%6fZ",
    r"\S{10}T\S{8}\+00:00": "%Y-%m-%dT%H:%M:%S+00:00",
    r"\S{10} \S{8}\+00:00": "%Y-%m-%d %H:%M:%S+00:00",
    r"\S{10} \S{8} ?[+-]\d\d:?\d\d": "%Y-%m-%d %H:%M:%S%z",
    r"\S{10} \S{8}\.\d+[+-]\d\d:\d\d": "%Y-%m-%d %H:%M:%S%.f%z",
    r"\S{10}T\S{8}": "%Y-%m-%dT%H:%M:%S",
    r"\S{10} \S{8}": "%Y-%m-%d %H:%M:%S",
}


def parse_times(
    texts: pl.Series,
    ids: pl.Series,
    options: ReadOptions,
    counters: ImportCounters,
    is_zone_known: bool = False,
) -> pl.Series:
    """Return UTC times, with null for unparsable text. Snowflake `ids` complete partial times.

    Without `options.date_order`, 01/02 is parsed month first: see `resolve_date_order`.
    """
    if texts.null_count() == len(texts):
        return pl.repeat(None, len(texts), dtype=TIME_DTYPE, eager=True)
    rows = pl.DataFrame({"text": texts, "id": ids})
    parsers = _parse_fixed_format(texts.drop_nulls()[0])
    times = rows.lazy().select(**parsers).collect(engine="in-memory")  # shares subexpressions
    unparsed = (times["utc"].is_null() & times["naive"].is_null() & texts.is_not_null()).arg_true()
    if len(unparsed):
        others = _parse_any_format(rows[unparsed], options.date_order, counters)
        times = pl.DataFrame([column.scatter(unparsed, others[column.name]) for column in times])
    if times["naive"].null_count() == times.height:
        return times["utc"]
    if not is_zone_known:
        counters.notes.add(
            f"Times that carry no zone were read as {options.zone}; --tz changes that."
        )
    return times["utc"].fill_null(_convert_to_utc(times["naive"], options.zone))


def resolve_date_order(counters: ImportCounters) -> DateOrder | None:
    """Return the order to parse again with, or None if month first was correct.

    Raises `InputError` if a date was ambiguous and the other dates confirm no single order.
    """
    if counters.ambiguous_date and len(counters.date_orders) != 1:
        raise InputError(
            f"{counters.ambiguous_date} can be read in more than one order. "
            "Give --dates dmy, mdy or ymd."
        )
    return "dmy" if counters.ambiguous_date and "dmy" in counters.date_orders else None


def _convert_to_utc(local_times: pl.Series, zone_name: str) -> pl.Series:
    """Use the rules of zoneinfo, which formats every output; those in polars may be older.

    A time in the gap at the start of daylight saving time is moved forward by the gap's length.
    """
    if zone_name == "UTC":
        return local_times.dt.replace_time_zone("UTC")
    zone = ZoneInfo(zone_name)
    bounds = (time.replace(tzinfo=None) for time in (MIN_VALID_TIME, MAX_VALID_TIME))
    quarter_hours = local_times.clip(*bounds).dt.truncate("15m")  # offsets change only at these
    starts = quarter_hours.drop_nulls().unique()
    first, second = (
        quarter_hours.replace_strict(
            starts,
            pl.Series([zone.utcoffset(start.replace(fold=fold)) for start in starts]),
            default=None,
        )
        for fold in (0, 1)
    )
    rows = pl.DataFrame({"local": local_times, "first": first, "second": second})
    offset = pl.when(_is_second_occurrence()).then("second").otherwise("first")
    return rows.select((pl.col("local") - offset).dt.replace_time_zone("UTC")).to_series()


def _is_second_occurrence() -> pl.Expr:
    """In rows ordered by time, the hour that repeats has one step against the order (PEP 495)."""
    local, is_repeated = pl.col("local"), pl.col("first") > pl.col("second")
    direction = local.diff().dt.total_microseconds().sign().sum().sign()
    step = pl.when(is_repeated).then(local).diff().dt.total_seconds()
    is_reversal = (step * direction < -MAX_DISORDER_SECONDS).fill_null(False)
    return (
        is_repeated
        & (is_reversal.sum().over(local.dt.year()) == 1)
        & (is_reversal.cum_sum().over(local.dt.year()) == (direction > 0).cast(int))
    )


def _parse_unix_time(text: pl.Expr) -> pl.Expr:
    """The magnitude selects the unit: seconds, milliseconds, microseconds or nanoseconds."""
    number = text.cast(pl.Float64, strict=False)
    scale = pl.when(number < 1e11).then(1e6).when(number < 1e14).then(1e3).when(number < 1e17)
    microseconds = (number * scale.then(1).otherwise(1e-3)).round().cast(pl.Int64, strict=False)
    date_ranges = _EXCEL_SERIAL_RANGE, (1.99e7, 2.06e7), (1.99e13, 2.06e13)  # 20240514[183000]
    is_date = pl.any_horizontal(number.is_between(*bounds) for bounds in date_ranges)
    return pl.when(~is_date).then(microseconds.clip(0, 1 << 57)).cast(TIME_DTYPE)


def _parse_fixed_format(sample: str) -> dict[str, pl.Expr]:
    """Parse times in the format of `sample`: as `utc` if it has an offset, else as `naive`."""
    times = {"utc": pl.lit(None, TIME_DTYPE), "naive": pl.lit(None, _NAIVE_DTYPE)}
    matches = (format for regex, format in _FIXED_FORMATS.items() if re.fullmatch(regex, sample))
    if (format := next(matches, None)) is None:
        return times | {"utc": _parse_unix_time(_TEXT)}
    text = _TEXT.str.slice(4) if format.startswith("%b") else _TEXT  # weekdays parse slowly
    column, dtype = ("naive", _NAIVE_DTYPE) if format.endswith("%S") else ("utc", TIME_DTYPE)
    time = text.str.strptime(dtype, format, strict=False, cache=False)
    # %Y would accept the "07" of 07-01-2015 as a year.
    return times | {column: pl.when(time.to_physical() > 0).then(time)}


def _parse_any_format(
    rows: pl.DataFrame, order: DateOrder | None, counters: ImportCounters
) -> pl.DataFrame:
    """Parse `text` as a date with an optional time and zone. Returns `utc` and `naive`."""
    text = _TEXT.str.to_lowercase().str.strip_chars(" \t'\"")
    date = (
        _TEXT.str.replace(_TIME_OF_DAY, " ")
        .str.replace_all(_WEEKDAY_OR_COMMENT, "")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace(r"([a-z]{3})[a-z]+", "$1")
        .str.replace_all(r"[\W年月日]+", " ")
        .str.strip_chars()
    )
    with_century = pl.col("date").str.replace(r"^(\d\d? \w+|[a-z]+ \d\d?) (\d\d)$", "$1 20$2")
    is_dotted = _TEXT.str.contains(r"\b\d\d?\. ?\d\d?\.") & (order != "mdy")  # European: day first
    unambiguous = map(_parse_date, ("%Y %m %d", "%b %d %Y", "%d %b %Y", "%Y %b %d"))
    text = text.str.replace(_COMPACT_DATETIME, "$1-$2-$3 $4:$5:$6$7")
    parts = (
        rows.lazy()
        .with_columns(
            text.str.replace(_COMPACT_DATE, "$1-$2-$3 "),
            id_time=_parse_unix_time(decode_snowflake_time(pl.col("id"))),
        )
        .with_columns(time_of_day=_TEXT.str.extract_groups(_TIME_OF_DAY), date=date)
        .unnest("time_of_day")
        .with_columns(
            date=with_century.str.replace(r" 20(9\d)$", " 19$1"),
            ymd=pl.col("date")
            .str.extract(r"^\d\d \d\d \d\d$", 0)
            .str.to_date("%y %m %d", strict=False),
        )
        .with_columns(
            unambiguous=pl.coalesce(*unambiguous),
            dmy=_parse_date("%d %m %Y"),
            mdy=_parse_date("%m %d %Y"),
        )
        .with_columns(mdy=pl.when(is_dotted).then("dmy").otherwise("mdy"))
        .collect()
    )
    if order is None:
        _record_date_orders(parts, counters)
    day = pl.coalesce("unambiguous", *([order] if order else ["mdy", "dmy"])).cast(_NAIVE_DTYPE)
    naive = pl.coalesce(day + _parse_time_of_day(), _parse_excel_serial())
    # A Snowflake id supplies a missing date or a missing time of day.
    is_date_only = pl.col("hour").is_null() & day.is_not_null()
    id_time = pl.when((is_date_only & _matches_id(day)) | (pl.col("date") == "")).then("id_time")
    if parts.select((is_date_only & id_time.is_null()).any()).item():
        counters.notes.add(
            "Dates with no time of day were read as midnight, so hours mean nothing."
        )
    offset = _parse_utc_offset()
    for suffix in parts.filter(offset.is_null())["zone"].drop_nulls().unique():
        counters.notes.add(
            f"The zone suffix {suffix.upper()} is ambiguous or unknown, and was ignored; "
            "--tz names the zone."
        )
    return parts.select(
        utc=pl.coalesce(
            id_time, _parse_unix_time(_TEXT), (naive - offset).dt.replace_time_zone("UTC")
        ),
        naive=pl.when(offset.is_null()).then(naive),
    )


def _matches_id(day: pl.Expr) -> pl.Expr:
    """Whether the Snowflake id was generated on `day` in some time zone."""
    return (day.dt.date() - pl.col("id_time").dt.date()).dt.total_days().abs() <= 1


def _parse_date(format: str) -> pl.Expr:
    has_year = pl.col("date").str.contains(r"^\d{4} " if format.startswith("%Y") else r" \d{4}$")
    return pl.when(has_year).then(pl.col("date")).str.to_date(format, strict=False)


def _parse_excel_serial() -> pl.Expr:
    days = _TEXT.str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = ((days - EXCEL_SERIAL_OF_UNIX_EPOCH) * 86_400).round().cast(pl.Int64, strict=False)
    is_serial = days.is_between(*_EXCEL_SERIAL_RANGE)
    return pl.when(is_serial).then(seconds * 1_000_000).cast(_NAIVE_DTYPE)


def _parse_time_of_day() -> pl.Expr:
    hour, minute, second = (
        pl.col(part).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
        for part in ("hour", "minute", "second")
    )
    hour = pl.coalesce(hour % 12 + 12 * pl.col("meridiem").str.starts_with("p"), hour)
    microseconds = ((hour * 3600 + minute * 60 + second) * 1e6).round().cast(pl.Int64)
    return pl.when(hour < 24, minute < 60, second < 61).then(microseconds.cast(pl.Duration("us")))


def _parse_utc_offset() -> pl.Expr:
    hours = pl.col("offset_hours").cast(pl.Int64, strict=False)
    minutes = pl.col("offset_minutes").cast(pl.Int64, strict=False).fill_null(0)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    named = pl.col("zone").replace_strict(_UTC_OFFSET_HOURS, default=None, return_dtype=pl.Int64)
    return pl.duration(minutes=pl.coalesce((hours * 60 + minutes) * sign, named * 60))


def _record_date_orders(dates: pl.DataFrame, counters: ImportCounters) -> None:
    """A day above 12, or a matching Snowflake id, confirms an order."""

    def describe_date(rows: pl.DataFrame) -> str:
        return f"{counters.file_name}: the date {rows['text'][0][:40]!r}"

    if _may_be_year_first(dates.filter(pl.col("ymd").is_not_null() | pl.col("dmy").is_not_null())):
        counters.date_orders |= {"ymd", "dmy"}
        counters.ambiguous_date = describe_date(dates.drop_nulls("ymd"))
    dates = dates.filter(pl.col("dmy").ne_missing(pl.col("mdy")))
    for order, other in (("dmy", "mdy"), ("mdy", "dmy")):
        if dates.select((pl.col(other).is_null() | _matches_id(pl.col(order))).any()).item():
            counters.date_orders.add(order)
    if (ambiguous := dates.drop_nulls(["dmy", "mdy"])).height and not counters.ambiguous_date:
        counters.ambiguous_date = describe_date(ambiguous)


def _may_be_year_first(dates: pl.DataFrame) -> bool:
    """Whether dates such as 20-05-14 span fewer years, or match their ids, when year is first."""
    ymd, dmy = pl.col("ymd"), pl.col("dmy")
    has_fewer_years = ymd.dt.year().n_unique() < dmy.dt.year().n_unique()
    matches_ids = (_matches_id(ymd) & ~_matches_id(dmy)).any()
    return bool(dates.select(ymd.is_not_null().all() & (has_fewer_years | matches_ids)).item())
