"""The options that commands share. Each class adds a group of them to the `ReplayConfig`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from replay.core.errors import InputError
from replay.core.read_options import DateOrder, ReadOptions
from trendtop.cli import option_parsers as parsers
lazy from analytics.api.analyzer import AnalysisSettings
lazy from analytics.query.matching import is_event_query
lazy from analytics.query.rules import merge_rules
lazy from analytics.text.pseudonymizer import Pseudonymizer
lazy from replay.engine.config import ReplayConfig
lazy from replay.engine.priors import read_prior
lazy from replay.readers.auxiliary.category_examples import read_category_examples
lazy from replay.readers.auxiliary.follows import is_follow_graph
lazy from replay.readers.auxiliary.hidden_words import read_hidden_words
lazy from trendtop.config.activities import merge_activities
lazy from trendtop.config.settings_file import SettingsFile
lazy from tui.state.preferences import Preferences

ReadingOption = partial(Option, rich_help_panel="Reading")
AnalysisOption = partial(Option, rich_help_panel="Analysis")
DeliveryOption = partial(Option, rich_help_panel="Delivery")

JsonOption = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
BellOption = Annotated[bool, Option("--bell", help="Ring the terminal bell on each alert.")]
OnAlertOption = Annotated[
    str | None,
    DeliveryOption("--on-alert", metavar="COMMAND", help="Run for each alert; JSON on stdin."),
]
NotifyOption = Annotated[
    list[str] | None,
    DeliveryOption("--notify", metavar="URL", help="Send alerts to a webhook or an Apprise URL."),
]
MetricsOption = Annotated[
    str | None, DeliveryOption("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics.")
]
AgeOption = Annotated[
    str, Option("--age", metavar="SPAN", help="Measure each cascade at this age: 10m, 1h, 7d.")
]
FollowsOption = Annotated[
    Path | None, AnalysisOption("--follows", metavar="FILE", help="A table of follower,followee.")
]
PairsOption = Annotated[
    Path | None,
    Option(
        "--pairs", metavar="FILE", help="A table of follower,followee; to evaluate, follows too."
    ),
]


@dataclass
class SourceOptions:
    files: Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="Files, directories, or - for stdin; merged by time."),
    ] = None
    zone: Annotated[
        str | None,
        ReadingOption("--tz", metavar="ZONE", help="Time zone for output and naive times: UTC."),
    ] = None
    languages: Annotated[
        list[str] | None,
        ReadingOption("--lang", metavar="CODE", help="Only posts in these languages: en,fr."),
    ] = None
    place: Annotated[
        str | None,
        ReadingOption("--place", metavar="TEXT", help="Only posts whose place contains this."),
    ] = None
    query: Annotated[
        str | None,
        ReadingOption("--query", metavar="QUERY", help="Only posts that match: 'flood OR storm'."),
    ] = None
    columns: Annotated[
        list[str] | None,
        ReadingOption("--column", metavar="FIELD=NAME", help="The column of a field: time=When."),
    ] = None
    date_order: Annotated[
        DateOrder | None, ReadingOption("--dates", help="How to parse 01/02/2024.")
    ] = None
    encoding: Annotated[
        str | None,
        ReadingOption("--encoding", metavar="NAME", help="The text encoding; detected by default."),
    ] = None
    mask: Annotated[
        bool, ReadingOption("--mask", help="Replace account names, links and phone numbers.")
    ] = False
    hide: Annotated[
        Path | None,
        ReadingOption("--hide", metavar="FILE", help="Mask, and also hide the words in this file."),
    ] = None

    @cached_property
    def preferences(self) -> Preferences:
        return SettingsFile().load_preferences()

    @cached_property
    def pseudonymizer(self) -> Pseudonymizer | None:
        if self.hide:
            return Pseudonymizer(read_hidden_words(self.hide))
        return Pseudonymizer() if self.mask else None

    def build_replay_config(self) -> ReplayConfig:
        if not self.files:
            raise InputError("No recording was given. Specify a file, a directory, or - for stdin.")
        zone = self.preferences.zone if self.zone is None else parsers.parse_time_zone(self.zone)
        columns = parsers.parse_column_mapping(self.columns or [])
        return ReplayConfig(
            tuple(self.files),
            ReadOptions(zone, columns, self.date_order, self.encoding),
            AnalysisSettings(zone=zone),
            languages=tuple(filter(None, ",".join(self.languages or []).split(","))),
            place=self.place,
            query=None if self.query is None else parsers.validate_query(self.query),
            pseudonymizer=self.pseudonymizer,
        )


@dataclass
class PeriodOptions(SourceOptions):
    start: Annotated[
        str | None,
        ReadingOption("--from", metavar="TIME", help="Start: 2024-05-14 or '2024-05-14 18:30'."),
    ] = None
    end: Annotated[
        str | None,
        ReadingOption("--to", metavar="TIME", help="End; a date alone includes that day."),
    ] = None

    def build_replay_config(self) -> ReplayConfig:
        config = super().build_replay_config()
        zone = config.settings.zone
        return replace(
            config,
            start_timestamp=parsers.parse_timestamp(self.start, zone, "--from"),
            end_timestamp=parsers.parse_timestamp(self.end, zone, "--to", end_of_day=True),
        )


@dataclass
class PriorOptions(PeriodOptions):
    prior_path: Annotated[
        Path | None,
        AnalysisOption("--prior", metavar="FILE", help="Use a prior from 'trendtop train'."),
    ] = None

    def build_replay_config(self) -> ReplayConfig:
        config = super().build_replay_config()
        return replace(config, settings=replace(config.settings, prior=read_prior(self.prior_path)))


@dataclass
class AnalysisOptions(PriorOptions):
    step: Annotated[
        str, AnalysisOption("--every", metavar="STEP", help="The snapshot interval: 30s, 5m, 1h.")
    ] = "1m"
    category_examples_path: Annotated[
        Path | None,
        AnalysisOption(
            "--headlines", metavar="FILE", help="A table of category,headline, to classify events."
        ),
    ] = None
    ranking: Annotated[
        Literal["surprise", "paper"],
        AnalysisOption("--ranking", help="The burst score that detects and ranks events."),
    ] = "surprise"
    watch_terms: Annotated[
        list[str] | None,
        AnalysisOption(
            "--watch",
            metavar="TERM[=N]",
            help="Track a word, #tag or @account; =50 alerts at 50/h.",
        ),
    ] = None
    rules: Annotated[
        list[str] | None,
        AnalysisOption("--rule", metavar="NAME=QUERY", help="Track a query: 'rain=rain OR storm'."),
    ] = None
    activities: Annotated[
        list[str] | None,
        AnalysisOption("--activity", metavar="NAME=WORDS", help="Track an activity: tea=tea,mug."),
    ] = None
    sensitivity: Annotated[
        float,
        AnalysisOption(
            "--sensitivity",
            metavar="N",
            min=0.1,
            max=10,
            help="Above 1, more event, cascade, surge and drop alerts; below 1, fewer. "
            "Incidents, gaps and limits that you set are not affected.",
        ),
    ] = 1

    def build_replay_config(self) -> ReplayConfig:
        config, examples_path = super().build_replay_config(), self.category_examples_path
        rules = [*self.preferences.watches, *self.preferences.rules]
        rules += parsers.parse_watch_terms(self.watch_terms or [])
        rules += parsers.parse_rules(self.rules or [])
        if pseudonymizer := self.pseudonymizer:
            mask = pseudonymizer.mask_term
            rules = [replace(rule, name=mask(rule.name), query=mask(rule.query)) for rule in rules]
        settings = replace(
            config.settings,
            step=parsers.parse_step(self.step),
            category_examples=read_category_examples(examples_path) if examples_path else (),
            ranking=self.ranking,
            rules=tuple(rule for rule in merge_rules(rules) if not is_event_query(rule.query)),
            event_rules=tuple(rule for rule in merge_rules(rules) if is_event_query(rule.query)),
            activities=merge_activities(self.activities or [], self.preferences.activities),
            sensitivity=self.sensitivity,
        )
        return replace(config, settings=settings)


@dataclass
class StreamingOptions(AnalysisOptions):
    follow: Annotated[
        bool, ReadingOption("--follow", "-f", help="Keep reading as the files grow, like tail -F.")
    ] = False
    allowed_lateness: Annotated[
        str | None,
        ReadingOption(
            "--allowance",
            metavar="SPAN",
            help="How long to wait for late posts; adaptive if unset.",
        ),
    ] = None

    def build_replay_config(self) -> ReplayConfig:
        if self.follow and self.end is not None:
            raise InputError("A followed source has no end. Omit --to or --follow.")
        lateness_seconds = parsers.parse_allowed_lateness(self.allowed_lateness)
        for path in self.files or ():
            if self.follow and path.is_file() and is_follow_graph(path, "--follow"):
                raise InputError(
                    f"{path} is a follow graph: pass it to --follows. "
                    "--follow watches posts as their file grows."
                )
        config = super().build_replay_config()
        return replace(config, follow=self.follow, allowed_lateness_seconds=lateness_seconds)


def expand_options(command: Callable[..., None], options_type: Any = None) -> Callable[..., None]:
    """Expose the fields of the command's `options` dataclass to Typer as separate parameters.

    `options_type` overrides the annotation of `options`.
    """
    command_parameters = dict(inspect.signature(command).parameters)
    annotated_type = command_parameters.pop("options").annotation
    options_type = options_type or annotated_type
    option_fields = inspect.signature(options_type).parameters

    @wraps(command)
    def call_command(**values: Any) -> None:
        options = options_type(**{name: values.pop(name) for name in option_fields})
        command(options=options, **values)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in (*command_parameters.values(), *option_fields.values())
    ]
    call_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call_command.__annotations__ = {
        parameter.name: parameter.annotation for parameter in parameters
    }
    return call_command
