"""Frame operations: nesting rows in snapshots, and retaining rows between batches."""

from collections.abc import Sequence

import msgspec
import polars as pl


def nest_rows(snapshots: pl.DataFrame, rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Add column `name`: for each snapshot, the list of `rows` with its `timestamp`, in order."""
    lists = rows.select("timestamp", pl.struct(pl.exclude("timestamp")).alias(name))
    lists = lists.group_by("timestamp", maintain_order=True).agg(name)
    if lists["timestamp"].equals(snapshots["timestamp"]):  # a join would copy every row
        return snapshots.with_columns(lists[name])
    nested = snapshots.join(lists, on="timestamp", how="left", maintain_order="left")
    return nested.with_columns(pl.col(name).fill_null([]))


def unnest_rows(snapshots: pl.DataFrame, name: str) -> pl.DataFrame:
    """The inverse of `nest_rows`."""
    return snapshots.select("timestamp", name).explode(name, empty_as_null=False).unnest(name)


def convert_records(records: Sequence[object], schema: pl.Schema) -> pl.DataFrame:
    """Convert dicts or structs. With nested values, JSON is much faster than `pl.DataFrame`."""
    return (
        pl.read_json(msgspec.json.encode(records), schema=schema) if records else schema.to_frame()
    )


def append_rows(previous: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Concatenate in the column order of `rows`. Columns missing from `previous` become null."""
    return pl.concat([rows.clear(), previous, rows], how="diagonal", rechunk=True)


def copy_rows_since(rows: pl.DataFrame, timestamp: int) -> pl.DataFrame:
    """Return the rows from `timestamp` on, as a copy, so that the others can be freed."""
    return rows.filter(pl.col("timestamp") >= timestamp).rechunk()


def reshape_to_lists(values: pl.Series, width: int) -> pl.Series:
    return values.reshape((len(values) // width, width)).arr.to_list()


def hash_to_key(values: pl.Expr) -> pl.Expr:
    """Return a 31-bit hash. A new word collides with a common one about once in 100,000."""
    return (values.hash() // 2**33).cast(pl.Int64)


def factorize_hashes(hashes: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the first row of each distinct hash, and for each row its index among those."""
    rows = hashes.arg_unique()
    indices = pl.int_range(len(rows), dtype=pl.UInt32, eager=True)
    return rows, hashes.replace_strict(hashes[rows], indices, return_dtype=pl.UInt32)


def copy_strings(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the string columns, which are otherwise views that keep their whole batch in memory."""
    string_lists = pl.col(pl.List(pl.String)).list.eval(pl.element() + "")
    return rows.with_columns(pl.col(pl.String) + "", string_lists)
