"""Presenters for the participants of an event or cascade, and for one account."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from analytics.api.snapshot import Cascade, Event
from analytics.text.sanitizer import sanitize_text
from replay.lookups.accounts.predictions import AccountPredictions, ScoredAccount
from tui.formatting.numbers import format_compact_number, format_count, format_multiple
from tui.formatting.text_layout import render_post
from tui.presenters.context import PresenterContext, build_rows, format_list_status
from tui.presenters.lookups import LookupClient
from tui.state.monitor import MonitorState
from tui.view_models import AccountDetails, AccountRow, PanelModel, Rows
lazy from replay.lookups.accounts.participants import Participants

FITTING_MESSAGE = "Learning…"
MIN_NEXT_LIFT = 2  # an account that is less likely to join than this is not worth naming


def list_participants(state: MonitorState, lookups: LookupClient) -> list[AccountRow]:
    """Return at least one row per role, with the remaining rows divided evenly among roles."""
    if (participants := lookups.request_participants()) is None:
        return []
    max_rows, accounts = state.selections.max_participant_rows, participants.accounts
    predictions = lookups.request_next_participants(participants) or AccountPredictions(
        error_message=lookups.get_pending_message(progress=FITTING_MESSAGE)
    )
    message = predictions.error_message
    # The predictions can be older than `participants`.
    predicted_names = [scored.account for scored in predictions.next_participants]
    joined_names = set(accounts.filter(pl.col("account").is_in(predicted_names))["account"])
    amplifiers = accounts.remove(account=participants.originator or "").head(max_rows)
    groups = [
        [_build_originator_row(state, participants)],
        [
            AccountRow("amplifies", row["account"], _describe_reach(row), None, row["time"])
            for row in amplifiers.iter_rows(named=True)
        ]
        or [AccountRow("amplifies", None, "Nobody else yet.")],
        [
            AccountRow(
                "next",
                scored.account,
                f"{format_multiple(scored.lift)} likelier than average; {scored.reason}",
                scored.probability,
            )
            for scored in predictions.next_participants
            if scored.account not in joined_names and scored.lift >= MIN_NEXT_LIFT
        ]
        or [AccountRow("next", None, message or "Nobody stands out as likely to join.")],
        [_build_scored_row("automated", scored) for scored in predictions.automated[:max_rows]]
        or [AccountRow("automated", None, message or "None of these accounts looks automated.")],
    ]
    return _take_round_robin(groups, max(max_rows, len(groups)))


def _take_round_robin[Item](groups: Sequence[Sequence[Item]], count: int) -> list[Item]:
    """Take `count` items, one from each group in turn, and return them in their original order."""
    positions = [(index, rank) for index, group in enumerate(groups) for rank in range(len(group))]
    selected = sorted(positions, key=lambda position: position[1])[:count]
    return [groups[index][rank] for index, rank in sorted(selected)]


def _build_originator_row(state: MonitorState, participants: Participants) -> AccountRow:
    verb = "first passed on" if participants.is_start_estimated else "posted"
    origin = f"{verb} at {state.playback.times.format_short(participants.start_time)}"
    if isinstance(item := state.participants_subject.current, Event) and item.is_cold_start:
        origin += ", but the story began before the recording"
    if participants.originator is None:
        return AccountRow("started", None, f"Unknown; {origin}.")
    rows = participants.accounts.filter(account=participants.originator).iter_rows(named=True)
    reason = "; ".join([origin, *map(_describe_reach, rows)])
    return AccountRow("started", participants.originator, reason)


def _describe_reach(row: dict[str, Any]) -> str:
    responses, followers, posts = row["response_count"], row["followers"], row["posts"]
    parts = (
        responses and f"drew {format_count(responses, 'response')}",
        followers and f"{format_compact_number(followers)} follower{'s' * (followers > 1)}",
        (posts > 1 or not (responses or followers)) and format_count(posts, "post"),
    )
    return "; ".join(part for part in parts if part)


def _build_scored_row(role: str, scored: ScoredAccount) -> AccountRow:
    return AccountRow(role, scored.account, scored.reason, scored.probability)


def list_top_accounts(lookups: LookupClient) -> tuple[list[AccountRow], list[AccountRow]]:
    """Return the most active and the most reposted accounts of the whole stream."""
    if (top := lookups.request_top_accounts()) is None:
        return [], []
    return (
        [AccountRow("active", name, format_count(n, "post")) for name, n in top.most_active],
        [AccountRow("reposted", name, format_count(n, "repost")) for name, n in top.most_reposted],
    )


def present_top_accounts(
    context: PresenterContext, *, by_reposts: bool
) -> PanelModel[Rows[AccountRow]]:
    selections, top = context.state.selections, context.lookups.request_top_accounts()
    selection = selections.most_reposted if by_reposts else selections.most_active
    title = f"Most {'reposted' if by_reposts else 'active'} in the stream"
    format_time = context.state.playback.times.format_short
    if top is None:
        timestamp = context.lookups.get_counted_timestamp()
        progress = f"Counted up to {format_time(timestamp)}…" if timestamp else "Counting…"
        return PanelModel(title, None, context.lookups.get_pending_message(progress=progress))
    subtitle = f"since {format_time(top.start_time)}" if top.start_time else ""
    rows = build_rows(context, selection, lambda row: row)
    placeholder = "No repost names its source so far." if by_reposts else "No post has an author."
    return PanelModel(title, rows, placeholder, subtitle)


def list_followers(state: MonitorState, lookups: LookupClient) -> list[AccountRow]:
    predictions = lookups.request_account_predictions("followers", state.navigation.account)
    followers = predictions.followers if predictions else ()
    return [_build_scored_row("follower", scored) for scored in followers]


def _describe_training_data(state: MonitorState, predictions: AccountPredictions | None) -> str:
    has_graph = state.playback.source.config.follow_graph_path is not None
    parts = ["follows as given" if has_graph else "follows inferred from posts"]
    if predictions and predictions.skipped_row_count:
        parts.append(f"{format_count(predictions.skipped_row_count, 'row')} skipped")
    if predictions and predictions.is_heuristic:
        parts.append("too few to learn from")
    elif predictions and predictions.training_end:
        parts.append(f"learned up to {state.playback.times.format_short(predictions.training_end)}")
    return "; ".join(parts)


def present_participants(context: PresenterContext) -> PanelModel[Rows[AccountRow]]:
    state, lookups, playback = context.state, context.lookups, context.state.playback
    subject, participants = state.participants_subject, lookups.request_participants()
    title = (
        f"People: {format_count(len(participants.accounts), 'account')}"
        if participants
        else "People"
    )
    if isinstance(item := subject.current, Cascade):
        title += f" in the cascade {render_post(item.author, item.text).plain}"
    elif item:
        title += f" in “{sanitize_text(item.label)}”"

    if participants is None:
        subtitle = ""
    elif playback.snapshot and subject.timestamp < playback.snapshot.timestamp:
        time = playback.times.format_short(subject.timestamp)
        subtitle = f"as of {time}; {_describe_training_data(state, None)}"
    else:
        subtitle = _describe_training_data(state, lookups.request_next_participants(participants))

    if playback.snapshot is None or (recording := playback.source.recording) is None:
        placeholder = ""
    elif "author" not in recording.store.summary.fields:
        placeholder = "No people: this recording names no authors."
    elif item is None:
        kind = state.navigation.participants_of
        placeholder = f"No {kind} is selected at this time. This view shows its people."
    else:
        placeholder = lookups.get_pending_message()
    rows = build_rows(context, state.selections.participants, lambda row: row)
    return PanelModel(title, rows, placeholder, subtitle)


def present_followers(context: PresenterContext) -> PanelModel[Rows[AccountRow]]:
    state, selection = context.state, context.state.selections.followers
    predictions = context.lookups.request_account_predictions("followers", state.navigation.account)
    if predictions is None:
        placeholder = context.lookups.get_pending_message(progress=FITTING_MESSAGE)
    else:
        placeholder = (
            predictions.error_message or "Too little is known of this account at this time."
        )
    notes = format_list_status(context, selection), _describe_training_data(state, predictions)
    rows = build_rows(context, selection, lambda row: row)
    return PanelModel("Likely new followers", rows, placeholder, ", ".join(filter(None, notes)))


def present_account_details(
    context: PresenterContext, account: str | None = None
) -> PanelModel[AccountDetails]:
    """`account` defaults to the one that the account view was opened on."""
    lookups, account = context.lookups, account or context.state.navigation.account
    title = f"@{sanitize_text(account)}"
    if (activity := lookups.request_account_activity(account)) is None:
        return PanelModel(title, placeholder=lookups.get_pending_message())
    details = AccountDetails(
        activity,
        context.state.playback.times,
        lookups.request_account_predictions("profile", account),
        lookups.get_pending_message(progress=FITTING_MESSAGE),
    )
    return PanelModel(title, details)


def present_account_summary(context: PresenterContext) -> PanelModel[AccountDetails]:
    row = (context.state.focused_selection or context.state.selections.participants).current
    if not (isinstance(row, AccountRow) and row.account):
        return PanelModel("Account")
    model = present_account_details(context, row.account)
    return replace(model, subtitle="enter for likely followers")
