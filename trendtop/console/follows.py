"""Prints the tables of `trendtop follows` and `trendtop evaluate follows`."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Column
from rich.text import Text

from analytics.text.sanitizer import sanitize_text
from trendtop.console.tables import build_table, format_metric
from trendtop.services.results import FollowEvaluationResult, FollowSuggestions, ScoredPairs

MAX_TABLE_ROWS = 30
PROBABILITY_NOTE = "The score, from 0 to 1, ranks pairs. It is not the chance of a follow."
SPLIT_DESCRIPTIONS = {
    "time": "the newest follows, and a near miss for each",
    "random": "follows hidden at random, and a near miss for each",
    "pairs": "those of --pairs",
}


def print_follow_suggestions(result: FollowSuggestions) -> None:
    name = sanitize_text(result.account)
    sections = {
        f"Likely new followers of @{name}": [(s.follower, s) for s in result.followers],
        f"Whom @{name} would follow": [(s.followee, s) for s in result.followees],
    }
    for title, suggestions in sections.items():
        if rows := [(f"@{account}", f"{s.p:.2f}", s.reason) for account, s in suggestions]:
            _print_table(title, ("account", "score", "why"), rows)
        else:
            Console().print(Text(f"{title}: nobody that is known.\n"))
    print(PROBABILITY_NOTE)


def print_scored_pairs(result: ScoredPairs) -> None:
    top_pairs = result.rows.sort("p", descending=True, maintain_order=True).head(MAX_TABLE_ROWS)
    rows = (
        (f"@{follower}", f"@{followee}", f"{probability:.2f}")
        for follower, followee, probability in top_pairs.iter_rows()
    )
    title = f"The likeliest {len(top_pairs)} of {len(result.rows):,}; --csv gives all"
    _print_table(title, ("follower", "followee", "score"), rows)
    print(PROBABILITY_NOTE)


def print_follow_evaluation(result: FollowEvaluationResult) -> None:
    rows = (
        (model, *map(format_metric, (score.auc, score.average_precision, score.accuracy)))
        for model, score in result.models.items()
    )
    _print_table("", ("model", "AUC", "average precision", "accuracy"), rows)
    print(f"{result.pair_count:,} pairs: {SPLIT_DESCRIPTIONS[result.split_method]}.")


def _print_table(title: str, headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    columns = (Column(heading, overflow="fold") for heading in headings)
    Console().print(build_table(columns, rows, title=Text(title)))
