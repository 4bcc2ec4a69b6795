"""The panels of each view, each with its presenter. `monitor.tcss` has their layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tui.presenters import accounts, alerts, cascades, commands, events, playback, posts, volume
from tui.presenters.context import PresenterContext
from tui.state.navigation import ViewId
from tui.view_models import PanelModel
from tui.widgets.accounts import AccountDetail, FollowerTable, ParticipantTable, TopAccountTable
from tui.widgets.alerts import AlertTable
from tui.widgets.cascades import CascadeDetail, CascadeSummary, CascadeTable, CascadeTree
from tui.widgets.events import EventDetail, EventPosts, EventSummary, EventTable
from tui.widgets.footer import HintBar, StatusBar
from tui.widgets.forecasts import AccuracyPanel, ForecastResults
from tui.widgets.header import Header, SeekBar
from tui.widgets.help import CommandTable, HelpPanel
from tui.widgets.panel import Panel
from tui.widgets.posts import ImportSummaryPanel, PostDetail, PostTable
from tui.widgets.timeline import TimelineTable
from tui.widgets.volume import DayChart, HourSummaryPanel, VolumePanel, VolumeTable, WeekHeatmap


@dataclass(frozen=True)
class PanelSpec:
    name: str  # for a table, its list's attribute name in `Selections`
    widget: type[Panel[Any]]
    presenter: Callable[[PresenterContext], PanelModel[Any]]


EVENTS = PanelSpec("events", EventTable, events.present_event_list)
EVENT_SUMMARY = PanelSpec("event_summary", EventSummary, events.present_event_summary)
CASCADES = PanelSpec("cascades", CascadeTable, cascades.present_cascade_list)
CASCADE_SUMMARY = PanelSpec("cascade_summary", CascadeSummary, cascades.present_cascade_summary)
CASCADE_TREE = PanelSpec("cascade_tree", CascadeTree, cascades.present_cascade_tree)
VOLUME = PanelSpec("volume_overview", VolumePanel, volume.present_volume_overview)
ALERTS = PanelSpec("alerts", AlertTable, alerts.present_alert_list)

HEADER_PANELS = (
    PanelSpec("header", Header, playback.present_header),
    PanelSpec("seek_bar", SeekBar, playback.present_seek_bar),
)
FOOTER_PANELS = (
    PanelSpec("status", StatusBar, alerts.present_status_bar),
    PanelSpec("hints", HintBar, commands.present_hint_bar),
)
VIEWS: dict[ViewId, Sequence[PanelSpec]] = {
    "overview": (EVENTS, EVENT_SUMMARY, CASCADE_SUMMARY, CASCADES, VOLUME, ALERTS),
    "events": (EVENTS, EVENT_SUMMARY),
    "cascades": (CASCADES, CASCADE_SUMMARY, CASCADE_TREE),
    "volume": (
        PanelSpec("volumes", VolumeTable, volume.present_volume_list),
        PanelSpec("week", WeekHeatmap, volume.present_week_heatmap),
        PanelSpec("day", DayChart, volume.present_day_chart),
        PanelSpec("yesterday", HourSummaryPanel, volume.present_previous_day),
    ),
    "accuracy": (
        PanelSpec("accuracy", AccuracyPanel, events.present_forecast_accuracy),
        PanelSpec("forecasts", ForecastResults, events.present_forecast_results),
    ),
    "history": (PanelSpec("timeline", TimelineTable, events.present_timeline), ALERTS),
    "participants": (
        PanelSpec("participants", ParticipantTable, accounts.present_participants),
        PanelSpec("account_summary", AccountDetail, accounts.present_account_summary),
        PanelSpec(
            "most_active", TopAccountTable, partial(accounts.present_top_accounts, by_reposts=False)
        ),
        PanelSpec(
            "most_reposted",
            TopAccountTable,
            partial(accounts.present_top_accounts, by_reposts=True),
        ),
    ),
    "posts": (
        PanelSpec("posts", PostTable, posts.present_post_list),
        PanelSpec("post", PostDetail, posts.present_post_details),
    ),
    "commands": (PanelSpec("commands", CommandTable, commands.present_command_list),),
    "recording": (PanelSpec("recording", ImportSummaryPanel, posts.present_import_summary),),
    "help": (PanelSpec("help", HelpPanel, commands.present_help),),
    "event": (
        PanelSpec("event", EventDetail, events.present_event_details),
        PanelSpec("event_posts", EventPosts, events.present_event_posts),
    ),
    "cascade": (
        PanelSpec("cascade", CascadeDetail, cascades.present_cascade_details),
        CASCADE_TREE,
    ),
    "account": (
        PanelSpec("account", AccountDetail, accounts.present_account_details),
        PanelSpec("followers", FollowerTable, accounts.present_followers),
    ),
}
