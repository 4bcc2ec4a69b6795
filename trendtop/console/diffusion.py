"""Prints the tables of `trendtop spread` and `trendtop evaluate spread`."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

from rich import box
from rich.console import Console, Group
from rich.table import Column
from rich.text import Text

from analytics.accounts.diffusion.summary import DiffusionSummary
from analytics.text.sanitizer import sanitize_text
from trendtop.console.tables import build_table, format_metric
from trendtop.services import results
from tui.formatting.numbers import format_count, format_duration, format_multiple

TEXT_COLUMNS = {"", "account", "evidence", "link", "model", "why"}  # the others are numeric
MAX_GROUP_ACCOUNTS, MAX_EXAMPLE_LENGTH = 8, 200
MIN_SHOWN_PROBABILITY = 0.001


def print_diffusion(result: results.DiffusionResult, zone: str) -> None:
    sections = (
        result.summary and _render_summary(result.summary, result.is_inferred),
        result.next_sharers and _render_next_sharers(result.next_sharers),
        result.links and _render_links(result.links),
        result.seeds and _render_seeds(result.seeds, result.is_inferred),
        result.automated and _render_automated(result.automated),
        result.coordinated and _render_coordinated(result.coordinated, ZoneInfo(zone)),
    )
    for section in filter(None, sections):
        Console().print(section, "", sep="\n")


def _render_summary(summary: DiffusionSummary, is_inferred: bool) -> Group:
    edge, incoming, outgoing = (
        ("inferred tie", "accounts that engage with one", "accounts that one engages with")
        if is_inferred
        else ("follow", "followers of an account", "accounts that one follows")
    )
    title = (
        f"{format_count(summary.accounts, 'account')} and "
        f"{format_count(summary.follows, edge)}; {format_count(summary.links, 'link')} and "
        f"{format_count(summary.reposted, 'reposted post')}"
    )
    distributions = {
        incoming: summary.followers,
        outgoing: summary.followees,
        "shares by an account": summary.activity,
        "sharers of a link or post": summary.sharers,
    }
    rows = (
        (label, f"{stats.count:,}", f"{stats.median:,g}", f"{stats.mean:,.1f}", f"{stats.most:,}")
        for label, stats in distributions.items()
        if stats
    )
    notes = ["Each row leaves out the cases that have none."]
    if summary.distance:
        notes.append(
            f"Typical distance: {summary.distance:.1f} hops, "
            f"for the {_format_probability(summary.connected or 0)} of pairs that have a path."
        )
    if summary.prompted:
        notes.append(
            f"{summary.prompted:.0%} of those who joined in came after someone they follow."
        )
    return _render_section(title, ("", "cases", "median", "mean", "most"), rows, *notes)


def _render_next_sharers(result: results.NextSharers) -> Group:
    subject = result.link or f"the post that @{result.first_author} began"
    rows = (
        (
            f"@{row.account}",
            format_multiple(row.lift),
            format_duration(row.delay_seconds),
            row.reason,
        )
        for row in result.accounts
    )
    title = f"Likely to be next to share {subject} ({result.sharer_count:,} so far)"
    note = "Likelier: its chance of being the very next to share, against the average account's."
    headings = "account", "likelier", "typical delay", "why"
    return _render_section(title, headings, rows, *[note] * bool(result.accounts))


def _render_links(result: results.RecommendedLinks) -> Group:
    rows: list[tuple[str, ...]] = []
    for row in result.links:  # the reason gets its own row, so that the link can be copied
        rows.append((_format_probability(row.probability), f"{row.sharer_count:,}", row.link))
        rows.append(("", "", row.reason))
    title = f"Links that @{result.account} is likeliest to share"
    start = all(row.probability < MIN_SHOWN_PROBABILITY for row in result.links)  # omits "chance"
    headings = ("chance", "sharers", "link")[start:]
    return _render_section(title, headings, (row[start:] for row in rows))


def _render_seeds(result: results.SeedAccounts, is_inferred: bool) -> Group:
    rows = (
        (
            f"@{row.account}",
            f"{row.follower_count:,}",
            f"{row.marginal_shares:,.1f}",
            f"{row.cumulative_shares:,.1f}",
        )
        for row in result.accounts
    )
    note = "Follows explain too little here, so this goes by who tends to share after whom."
    notes = [note] if result.uses_succession_graph else []
    headings = (
        "account",
        "engaged accounts" if is_inferred else "followers",
        "shares added",
        "shares in all",
    )
    return _render_section("Would spread a link furthest", headings, rows, *notes)


def _render_automated(result: results.AutomatedAccounts) -> Group:
    title = _format_title(
        "Implausible accounts, which may be automated", len(result.accounts), result.total_count
    )
    rows = ((f"@{row.account}", row.reason) for row in result.accounts)
    return _render_section(title, ("account", "why"), rows)


def _render_coordinated(result: results.CoordinatedGroups, zone: ZoneInfo) -> Group:
    rows = []
    for number, group in enumerate(result.groups, 1):
        first, last = (f"{t.astimezone(zone):%Y-%m-%d %H:%M}" for t in (group.first, group.last))
        names = ", ".join(f"@{name}" for name in group.accounts[:MAX_GROUP_ACCOUNTS])
        if (omitted_count := len(group.accounts) - MAX_GROUP_ACCOUNTS) > 0:
            names += f" and {omitted_count:,} more"
        text = group.post.text[:MAX_EXAMPLE_LENGTH] + "…" * bool(
            group.post.text[MAX_EXAMPLE_LENGTH:]
        )
        rows += [("", "")] * (number > 1)
        rows += [(f"group {number}", group.reason), ("when", f"{first} to {last}")]
        rows += [("accounts", names), ("example", f"@{group.post.author} {text}")]
    title = _format_title("Coordinated groups", len(result.groups), result.total_count)
    note = "This is evidence of posting in concert. It does not say who runs an account, or why."
    return _render_section(title, ("", "evidence"), rows, *[note] * bool(rows))


def _format_title(title: str, row_count: int, total_count: int) -> str:
    suffix = f", the first {row_count:,} of {total_count:,}; --top gives more"
    return title + suffix * (row_count < total_count)


def print_diffusion_evaluation(result: results.DiffusionEvaluationResult) -> None:
    headings = ["model", "Hits@10", "strict"]
    notes = [
        "Hits@10: how often the next sharer was among ten guesses, "
        f"in {result.ranking_count:,} turns.",
        "Strict: those who shared in the same second count against each other.",
    ]
    if result.models["default"].f1 is None:
        notes.append("No F1: no follower of a link's first five sharers shared it later.")
    else:
        headings += ["F1", "precision", "recall"]
        notes.append(
            f"F1: which of {result.pair_count:,} followers of the first five sharers shared later."
        )
    rows = []
    for model, score in result.models.items():
        metrics = score.hits_at_10, score.hits_at_10_strict, score.f1, score.precision, score.recall
        rows.append([model, *map(format_metric, metrics)][: len(headings)])
    title = "Fitted before the last 20% of the links began, and scored on those"
    Console().print(_render_section(title, headings, rows, *notes))


def _render_section(
    title: str, headings: Iterable[str], rows: Iterable[Iterable[str]], *notes: str
) -> Group:
    columns = (
        Column(heading, overflow="fold")
        if heading in TEXT_COLUMNS
        else Column(heading, justify="right", no_wrap=True)
        for heading in headings
    )
    table = build_table(columns, rows, box=box.SIMPLE_HEAD, show_edge=False)
    body = table if table.row_count else Text(" None found.")
    return Group(Text(sanitize_text(title), "bold"), body, *map(Text, notes))


def _format_probability(probability: float) -> str:
    return "<0.1%" if probability < MIN_SHOWN_PROBABILITY else f"{probability:.1%}"
