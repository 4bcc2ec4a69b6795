"""Prints the table of `trendtop inspect`."""

from zoneinfo import ZoneInfo

from analytics.core.schema import POST_SCHEMA
from analytics.text.entities import EntityCounts
from analytics.text.sanitizer import sanitize_text
from replay.core.import_statistics import ImportSummary
from replay.store.overview import FirstPost, PostOverview

MAX_TEXT_CHARACTERS = 280


def print_import_summary(
    summary: ImportSummary, overview: PostOverview, zone: str, entities: EntityCounts
) -> None:
    fields = [name for name in POST_SCHEMA if not name.startswith("parent_")]
    rows = [
        ("format", summary.format),
        ("posts", f"{summary.posts:,}"),
        ("reposts", f"{summary.reposts:,}"),
        ("replies", f"{overview.replies:,}"),
        ("authors", f"{overview.authors:,}"),
        ("duplicates", f"{summary.duplicates:,}"),
        ("first", summary.first.astimezone(ZoneInfo(zone)).isoformat(timespec="seconds")),
        ("last", summary.last.astimezone(ZoneInfo(zone)).isoformat(timespec="seconds")),
        ("first post", _format_post(overview.first_post)),
        *(
            ("column", f"{name} from {', '.join(summary.columns[name])}")
            for name in fields
            if name in summary.columns
        ),
        ("has", ", ".join(name for name in fields if name in summary.fields)),
        ("lacks", ", ".join(name for name in fields if name not in summary.fields) or "nothing"),
        *(("skipped", _format_skip_reason(summary, reason)) for reason in summary.skipped),
        *(("note", note) for note in summary.notes),
        *((entity_type, _format_counts(counts)) for entity_type, counts in entities.items()),
    ]
    for label, value in rows:
        print(f"{label:<12}{sanitize_text(value)}")


def _format_post(post: FirstPost) -> str:
    text = " ".join((post.text or "(no text)").split())
    ellipsis = "…" if len(text) > MAX_TEXT_CHARACTERS else ""
    return f"{post.author or '(no author)'}: {text[:MAX_TEXT_CHARACTERS]}{ellipsis}"


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "none"


def _format_skip_reason(summary: ImportSummary, reason: str) -> str:
    locations = [
        example.file if example.line is None else f"{example.file}:{example.line}"
        for example in summary.examples
        if example.reason == reason
    ]
    suffix = ", and more" if summary.skipped[reason] > len(locations) else ""
    return f"{summary.skipped[reason]:,}: {reason} ({', '.join(locations)}{suffix})"
