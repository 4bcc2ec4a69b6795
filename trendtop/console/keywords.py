"""Prints the tables and daily curves of `trendtop keywords`."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
from rich.console import Console

from analytics.core.arrays import compute_column_medians
from analytics.keywords.expansion import Expansion, ExpansionStep
from trendtop.console.tables import build_table, format_metric
from trendtop.services.results import KeywordResult
from tui.formatting.charts import render_sparkline


def print_keywords(result: KeywordResult) -> None:
    console, expansions = Console(highlight=False), result.expansions
    word_rows = (
        [f"{keyword.score:.2g} {keyword.word}" if keyword else "" for keyword in row]
        for row in zip_longest(*(expansion.words for expansion in expansions))
    )
    console.print(build_table((expansion.method for expansion in expansions), word_rows))
    headings = "method", "words added", "posts", "similarity", "robustness"
    console.print(build_table(headings, _format_steps(expansions)))

    curves = {"reference": result.reference} if result.reference else {}
    curves |= {expansion.method: expansion.curve for expansion in expansions}
    for name, curve in curves.items():
        hourly_medians = np.nan_to_num(compute_column_medians(np.reshape(curve, (-1, 24))))
        sparkline = render_sparkline(np.repeat(hourly_medians, 2).tolist())
        console.print(f"  {name:10} {sparkline.plain}")
    console.print(f"  {'hour':10} " + "".join(f"{hour:02}".ljust(12) for hour in range(0, 24, 6)))
    target = "with the reference" if result.reference else "of the added posts with the seeds'"
    console.print(
        f"\nSimilarity: correlation {target}, on held-out days."
        "\nRobustness: the share of the words that stay when a seed is left out."
    )


def _format_steps(expansions: list[Expansion]) -> Iterator[tuple[str, ...]]:
    steps: list[tuple[str, ExpansionStep, float | None]]
    steps = [("seeds alone", expansions[0].sizes[0], None)]
    for expansion in expansions:
        steps += [(expansion.method, step, None) for step in expansion.sizes[1:-1]]
        steps.append((expansion.method, expansion.sizes[-1], expansion.robustness))
    for method, step, robustness in steps:
        metrics = format_metric(step.similarity, 2), format_metric(robustness, 2)
        yield method, str(step.words), f"{step.posts:,}", *metrics
