"""Presenters for the feed, search results and the recording's import summary."""

from analytics.text.sanitizer import sanitize_text
from replay.lookups.search import MAX_SEARCH_RESULTS, SearchResult
from tui.presenters.context import PresenterContext, present_list
from tui.view_models import PanelModel, Rows


def present_post_list(context: PresenterContext) -> PanelModel[Rows[SearchResult]]:
    posts, text = context.state.selections.posts, sanitize_text(context.state.filters.search_text)
    title = f"Posts with “{text}”" if text else "Feed"
    if (count := len(posts.items)) == MAX_SEARCH_RESULTS:
        title += f": the {'first' if posts.sort_order else 'latest'} {count}"
    elif count:
        title += f": {count} so far"
    if context.lookups.request_search_results() is None:
        placeholder = context.lookups.get_pending_message("read the posts")
    else:
        placeholder = "No post up to the cursor matches. Whole words count, and muted posts do not."
    return present_list(context, title, posts, lambda post: post, placeholder)


def present_post_details(context: PresenterContext) -> PanelModel[SearchResult]:
    if (post := context.state.selections.posts.current) is None:
        return PanelModel("Post")
    time = context.state.playback.times.to_local(post.time)
    return PanelModel(f"{time:%a %d %b %Y %H:%M:%S}", post)


def present_import_summary(context: PresenterContext) -> PanelModel[dict[str, list[str]]]:
    """The content has the lines of each field, by label."""
    source, times = context.state.playback.source, context.state.playback.times
    if source.recording is None:
        return PanelModel("Recording", placeholder="Still reading.")
    summary = source.recording.store.summary
    skipped = [f"{count:,} {reason}" for reason, count in summary.skipped.items()]
    fields = {
        "name": [context.state.options.name],
        "format": [summary.format],
        "posts": [f"{summary.posts:,}, of which {summary.reposts:,} are reposts"],
        "repeats": [
            f"{summary.duplicates:,} more copies of those posts were dropped"
            * bool(summary.duplicates)
        ],
        "from": [f"{times.to_local(summary.first):%a %d %b %Y %H:%M %Z}"],
        "to": [f"{times.to_local(summary.last):%a %d %b %Y %H:%M %Z}"],
        "fields": [", ".join(sorted(summary.fields))],
        "skipped": skipped or ["nothing"],
        "notes": list(summary.notes) or ["none"],
    }
    if status := source.status:
        fields["late"] = [f"{status.late_count:,} left out, since their step was over"]
        fields["future"] = [f"{status.future_count:,} held back until their time"]
    return PanelModel("Recording", fields)
