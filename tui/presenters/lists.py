"""Fills the selections from the snapshot at the cursor, or from the frozen snapshot."""

from operator import attrgetter

from replay.lookups.search import filter_muted
from tui.presenters.accounts import list_followers, list_participants, list_top_accounts
from tui.presenters.events import MAX_TIMELINE_ROWS
from tui.presenters.lookups import LookupClient
from tui.presenters.volume import list_volumes
from tui.state.monitor import MonitorState
lazy from analytics.cascades.claims import merge_claims


def update_lists(state: MonitorState, lookups: LookupClient) -> None:
    filters, selections, playback = state.filters, state.selections, state.playback
    words = filters.palette_text.lower().split()
    commands = [
        command
        for command in state.keymap.commands.values()
        if all(word in f"{command.description} {command.name}" for word in words)
    ]
    selections.commands.update_items(commands, 0)
    if playback.snapshot is None:
        return
    lookups.request_rule_alerts()
    snapshot = playback.frozen_snapshot or playback.snapshot
    timestamp = snapshot.timestamp

    selections.events.update_items(filters.select_events(snapshot.events), timestamp)
    get_author_and_text = attrgetter("author", "text")
    cascades = filters.select_matches(snapshot.cascades, get_author_and_text)
    cascades = filter_muted(cascades, filters.muted_terms, get_author_and_text)
    selections.cascades.update_items(merge_claims(cascades, timestamp), timestamp)
    alerts = filters.select_matches(
        playback.get_raised_alerts(timestamp)[::-1],
        lambda entry: (None, f"{entry.alert.kind} {entry.alert.subject}"),
    )
    selections.alerts.update_items(alerts, timestamp)
    match state.navigation.view:
        case "history":
            entries = filters.select_timeline_entries(playback.snapshot_log.get_timeline(timestamp))
            selections.timeline.update_items(entries[:MAX_TIMELINE_ROWS], timestamp)
        case "posts":
            selections.posts.update_items(lookups.request_search_results() or (), timestamp)
        case "participants":
            selections.participants.update_items(list_participants(state, lookups), timestamp)
            most_active, most_reposted = list_top_accounts(lookups)
            selections.most_active.update_items(most_active, timestamp)
            selections.most_reposted.update_items(most_reposted, timestamp)
        case "account":
            selections.followers.update_items(list_followers(state, lookups), timestamp)
    volumes = list_volumes(state, lookups, playback.snapshot)
    selections.volumes.update_items(volumes, playback.snapshot.timestamp)
