"""Actions that filter, sort or extend the lists, or apply to the selected row."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from analytics.api.snapshot import Cascade, Event, VolumeStats
from analytics.query.matching import compile_query
from analytics.query.parser import QueryError
from analytics.query.rules import Rule, validate_term
from analytics.text.sanitizer import sanitize_text
from replay.core.errors import InputError
from replay.engine.alert_log import AlertLogEntry
from replay.engine.timeline import TimelineEntry
from replay.lookups.search import SearchResult
from tui.actions.context import ActionContext
from tui.actions.navigation import show_search_results
from tui.state.monitor import MonitorState
from tui.state.navigation import FILTERABLE_VIEWS
from tui.state.preferences import parse_watch_term, split_terms
from tui.state.prompt import Prompt
from tui.view_models import AccountRow

MAX_GUEST_TERMS = 10  # watched, and as many muted; more would delay other users' lookups

_LINK_PATTERN = re.compile(r"https?://\S*[^\s.,;:!?)…]")


def prompt_for_filter(context: ActionContext) -> None:
    state, filters = context.state, context.state.filters
    if state.navigation.view == "posts":
        prompt_for_search(context)
    elif state.navigation.view in FILTERABLE_VIEWS:
        label = "Filter: flood OR storm, -ad, is:incident. Enter keeps it, Escape clears it."
        update = filters.set_filter
        state.prompt.open_prompt(
            Prompt(label, filters.filter_text, on_change=update, on_cancel=partial(update, ""))
        )
    else:
        context.set_status_message("There is no list to filter here.")


def prompt_for_search(context: ActionContext) -> None:
    state, label = context.state, 'Search the posts so far: flood OR "power cut" from:name -#tag'

    def submit_query(query: str) -> None:
        try:
            if query:
                compile_query(query)
        except QueryError as error:
            state.prompt.open_prompt(Prompt(sanitize_text(str(error)), query, submit_query))
        else:
            show_search_results(context, query)

    term = _suggest_term(state)
    query = state.filters.get_rule_query(term) or (f"watch:{term}" if term[:1] == "@" else term)
    suggestion = state.filters.search_text if state.navigation.view == "posts" else query
    state.prompt.open_prompt(Prompt(label, suggestion, submit_query))


def prompt_for_watch_terms(context: ActionContext) -> None:
    _prompt_for_terms(
        context.state, "Watch", context.state.filters.watch_term_names, _toggle_watches
    )


def prompt_for_muted_terms(context: ActionContext) -> None:
    _prompt_for_terms(context.state, "Mute", context.state.filters.muted_terms, _toggle_mutes)


def _prompt_for_terms(
    state: MonitorState,
    verb: str,
    current_terms: Sequence[str],
    toggle_terms: Callable[[MonitorState, Iterable[str]], Iterable[str]],
) -> None:
    """`toggle_terms` yields a status message for each term."""

    def submit_terms(text: str) -> None:
        terms = {term.lower(): term for term in split_terms(text) if term}
        messages: list[str] = []
        try:
            messages += toggle_terms(state, terms.values())
        except (InputError, QueryError) as error:
            messages.insert(0, sanitize_text(str(error)))
        state.prompt.set_status_message(" ".join(messages))

    listing = sanitize_text(", ".join(current_terms))
    suffix = f"undo one of: {listing}" if listing else "several with commas"
    label = f"{verb} a word, #tag, @account or query, or {suffix}"
    state.prompt.open_prompt(Prompt(label, _suggest_term(state), submit_terms))


def _toggle_watches(state: MonitorState, texts: Iterable[str]) -> Iterable[str]:
    for text in texts:
        is_listed = text.lower() in map(str.lower, state.filters.watch_term_names)
        term = Rule.from_term(text) if is_listed else parse_watch_term(text)
        if _exceeds_guest_limit(state, state.filters.watch_term_names, term.name):
            yield f"Only {MAX_GUEST_TERMS} terms can be watched. Drop one first."
            return
        verb = "Watching" if state.filters.toggle_watch(term) else "Dropped"
        yield f"{verb} {sanitize_text(text)}."


def _toggle_mutes(state: MonitorState, texts: Iterable[str]) -> Iterable[str]:
    for term in filter(None, map(sanitize_text, texts)):
        if term.lower() not in map(str.lower, state.filters.muted_terms):
            validate_term(term)
        if _exceeds_guest_limit(state, state.filters.muted_terms, term):
            yield f"Only {MAX_GUEST_TERMS} terms can be muted. Unmute one first."
            return
        yield f"{'Muted' if state.filters.toggle_mute(term) else 'Unmuted'} {term}."


def _exceeds_guest_limit(state: MonitorState, terms: Sequence[str], term: str) -> bool:
    is_new = term.lower() not in map(str.lower, terms)
    return state.options.is_guest and is_new and len(terms) >= MAX_GUEST_TERMS


def _suggest_term(state: MonitorState) -> str:
    match _get_selected_item(state):
        case Event(words=[word, *_]):
            return sanitize_text(word)
        case (
            Cascade(author=str(name))
            | SearchResult(author=str(name))
            | AccountRow(account=str(name))
        ):
            return f"@{sanitize_text(name)}"
        case VolumeStats(name=name) if name in state.filters.watch_term_names:
            return name
    return ""


def _get_selected_item(state: MonitorState) -> object:
    if selection := state.focused_selection:
        return selection.current
    items = {"event": state.selections.events.current, "cascade": state.selections.cascades.current}
    return items.get(state.navigation.view)


def toggle_pin(context: ActionContext) -> None:
    if (selection := context.state.focused_selection) and selection.current:
        is_series = isinstance(selection.current, VolumeStats)
        message = "Pinned. Select another row to compare." if is_series else "Pinned to the top."
        context.set_status_message(message if selection.toggle_pin() else "Unpinned.")
    else:
        context.set_status_message("There is no row to pin here.")


def cycle_sort_order(context: ActionContext) -> None:
    if selection := context.state.focused_selection:
        selection.cycle_sort_order()
        context.set_status_message(f"Order: {selection.sort_order or 'the default'}.")
    else:
        context.set_status_message("There is no list to sort here.")


def toggle_freeze(context: ActionContext) -> None:
    context.state.playback.toggle_freeze()


def copy_post(context: ActionContext, link_only: bool = False) -> None:
    text = ""
    links: Sequence[str] = ()
    match _get_selected_item(context.state):
        case Event() as event:
            text, links = event.post.text, event.links
        case TimelineEntry() as entry:
            text = entry.post.text
        case SearchResult() as post:
            text, links = post.text or "", post.links or ()
        case Cascade() as cascade:
            text = cascade.text or ""
    text = sanitize_text(text)  # it may be pasted into a terminal
    if link_only:
        text = sanitize_text(next(iter(links or _LINK_PATTERN.findall(text)), ""))
    if text:
        context.app.copy_to_clipboard(text)
        context.set_status_message(f"Sent to the terminal's clipboard: {text}")
    else:
        context.set_status_message(f"There is no {'link' if link_only else 'post'} to copy here.")


def acknowledge_alerts(context: ActionContext) -> None:
    """Acknowledge the selected alert if the log has the focus, or else every open alert."""
    state = context.state
    if isinstance(item := _get_selected_item(state), AlertLogEntry):
        state.alerts.acknowledge_alerts([item.alert])
    elif state.playback.snapshot:
        state.alerts.acknowledge_alerts(state.playback.snapshot.open_alerts)


def toggle_snooze(context: ActionContext) -> None:
    if snapshot := context.state.playback.snapshot:
        context.state.alerts.toggle_snooze(snapshot.timestamp)
