"""Prints the tables of `trendtop cascades` and `trendtop evaluate cascades`."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Column

from analytics.cascades.evaluation import CascadeScores
from trendtop.console.tables import build_table, create_numeric_columns, format_metric

MAX_TABLE_ROWS = 30
SAMPLE_NOTE = "Sizes count the posts in this recording. If it is a sample, they are of the sample."
COLUMN_DESCRIPTIONS = {
    "posts": "the cascade's size at the age of --age",
    "forecast": "its posts at the age of 7 days; 8 times in 10, they are within the range",
    "depth": "steps in its longest chain; after an arrow, the forecast",
    "width": "posts on its widest level",
    "virality": "steps between two of its posts, on average",
    "parts": "groups of sharers with no tie between them",
    "F-parts": "groups of sharers with no follow between them",
    "F-depth": "steps in its longest chain of follows",
    "unfollowed": "reposts of an account that the reposter does not follow",
}


def print_largest_cascades(frames: Iterable[pl.DataFrame]) -> int:
    """Return the total number of cascades in `frames`. Prints nothing if it is 0."""
    cascade_count, largest = 0, pl.DataFrame()
    for frame in frames:
        cascade_count += len(frame)
        largest = pl.concat([largest, frame]).sort("size", descending=True, maintain_order=True)
        largest = largest.head(MAX_TABLE_ROWS)
    if cascade_count:
        rows = largest.to_dicts()
        columns = create_numeric_columns(_format_metrics(rows[0]), no_wrap=True)
        columns.append(Column("link" if "link" in rows[0] else "post", no_wrap=True, ratio=1))
        cells = ((*_format_metrics(row).values(), _format_subject(row)) for row in rows)
        table = build_table(columns, cells, box=box.SIMPLE_HEAD, expand=True, padding=(0, 0, 0, 1))
        Console().print(table)
        for heading in _format_metrics(rows[0]):
            if description := COLUMN_DESCRIPTIONS.get(heading):
                print(f"{heading}: {description}")
        print(f"The largest {len(rows)} of {cascade_count:,}; --json gives all.\n{SAMPLE_NOTE}")
    return cascade_count


def _format_subject(row: dict[str, Any]) -> str:
    author = f"@{row['author']} " if row["author"] else ""
    return row.get("link") or f"{author}{row['text'] or row['root']}"


def _format_metrics(row: dict[str, Any]) -> dict[str, str]:
    """Return the numeric cells by column heading."""
    cells = {"posts": f"{row['size']:,}"}
    if final := row.get("final"):
        cells |= {"forecast": f"{final['size']:,}", "range": f"{final['low']:,}–{final['high']:,}"}
        formats = ("depth", "depth", 0), ("width", "breadth", 0), ("virality", "wiener", 1)
        for heading, name, digits in formats[: 1 if "follows" in row else None]:  # for 80 columns
            prediction = f"→{row['shape'][name]:,.{digits}f}" if "shape" in row else ""
            cells[heading] = f"{row[name]:,.{digits}f}{prediction}"
    else:
        names = {"accounts": "accounts", "parts": "subcascades", "depth": "depth"}
        cells |= {heading: f"{row[name]:,}" for heading, name in names.items()}
    if follows := row.get("follows"):
        fraction = follows["unfollowed"]
        cells |= {"F-parts": f"{follows['subcascades']:,}", "F-depth": f"{follows['depth']:,}"}
        cells["unfollowed"] = "" if fraction is None else f"{fraction:.0%}"
    return cells


def print_cascade_evaluation(scores: CascadeScores) -> None:
    for title, metrics_by_model in (
        (f"Final size, of {scores.cascades:,} cascades", scores.size),
        (f"Next parent, of {scores.posts:,} posts", scores.parent),
        ("Whole tree", scores.shape),
    ):
        names = list(metrics_by_model.get("default", {}))
        columns = create_numeric_columns(name.replace("_", " ") for name in names)
        rows = (
            (model, *(format_metric(metrics.get(name)) for name in names))
            for model, metrics in metrics_by_model.items()
        )
        Console().print(build_table(["model", *columns], rows, title=title))
