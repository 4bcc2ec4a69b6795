"""Presenters for the alert log and the status bar, which shows the open alerts."""

from replay.engine.alert_log import AlertLogEntry
from tui.presenters.context import PresenterContext, present_list
from tui.view_models import AlertRow, PanelModel, Rows, StatusContent


def present_alert_list(context: PresenterContext) -> PanelModel[Rows[AlertRow]]:
    state, snapshot = context.state, context.state.playback.snapshot
    open_ids = {alert.id for alert in snapshot.open_alerts} if snapshot else set()

    def build_row(entry: AlertLogEntry) -> AlertRow:
        is_acknowledged = entry.alert.id in state.alerts.acknowledged_ids
        return AlertRow(entry.timestamp, entry.alert, entry.alert.id in open_ids, is_acknowledged)

    if snapshot is None:
        placeholder = ""
    elif state.filters.filter_text:
        placeholder = "No alert matches the filter."
    else:
        placeholder = "No alerts so far. In the first days, only large surges raise one."
    return present_list(context, "Alerts", state.selections.alerts, build_row, placeholder)


def present_status_bar(context: PresenterContext) -> PanelModel[StatusContent]:
    state, alerts, prompt = context.state, context.state.alerts, context.state.prompt
    snapshot, source = state.playback.snapshot, state.playback.source
    status, summary = source.status, source.recording.store.summary if source.recording else None
    source_error = status.error_message if status else ""
    if source_error and state.options.is_guest:  # the message can contain a path
        source_error = "The live source has a problem."
    snoozed_until = None
    if snapshot and snapshot.timestamp in alerts.snoozed_range:
        snoozed_until = state.playback.times.to_local(alerts.snoozed_range.stop)
    live_counts = {"late": status.late_count, "future-dated": status.future_count} if status else {}
    content = StatusContent(
        message=prompt.active.label if prompt.active else prompt.status_message,
        source_error=source_error,
        delivery_error=alerts.delivery_error if snapshot else "",
        snoozed_until=snoozed_until,
        unacknowledged_alerts=alerts.filter_unacknowledged(
            snapshot.open_alerts if snapshot else ()
        ),
        accuracy=snapshot.snapshot.forecast_accuracy if snapshot else None,
        live_counts=live_counts,
        skip_counts=summary.skipped if summary else {},
        notes=summary.notes if summary else (),
        info_key=state.keymap.format_first_key("recording"),
    )
    return PanelModel(content=content)
