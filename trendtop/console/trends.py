"""Prints the tables of `trendtop evaluate trends`."""

from rich.console import Console

from trendtop.console.tables import build_table, create_numeric_columns
from trendtop.services.results import TrendEvaluationResult


def print_trend_evaluation(result: TrendEvaluationResult) -> None:
    for name, scores in result.tables.items():
        columns = create_numeric_columns(["forecasts", "score", "right arrow", "macro-F1"])
        rows = (
            (
                s.case,
                s.model,
                f"{s.rows:,}",
                f"{s.credit:.3f}",
                f"{s.exact:.1%}",
                f"{s.macro_f1:.3f}",
            )
            for s in scores
        )
        Console().print(build_table(["", "model", *columns], rows, title=name.capitalize()))
    print("Score (credit in --json): 1 for the right arrow, and 0.25 less for each arrow off.")
