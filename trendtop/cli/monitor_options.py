"""The options shared by the commands that show the monitor: `watch`, `bluesky` and `serve`."""

from dataclasses import dataclass, replace
from typing import Annotated

from typer import Option

import samples
from replay.core.errors import InputError
from trendtop.cli.option_parsers import parse_speed
from trendtop.cli.options import FollowsOption, StreamingOptions
from tui.state.options import DisplayOptions
lazy from replay.engine.config import ReplayConfig
lazy from replay.readers.auxiliary.follows import validate_follows_file
lazy from tui.state.preferences import Preferences


@dataclass
class MonitorOptions(StreamingOptions):
    speed: Annotated[
        str | None,
        Option(
            "--speed",
            metavar="N|max",
            help="Multiple of real time. The default depends on the recording's length.",
        ),
    ] = None
    follows: FollowsOption = None
    tour: Annotated[
        bool, Option("--tour", help="Loop unattended, and select the breaking event.")
    ] = False

    def ignore_user_settings(self) -> None:
        """Keep only the time zone, which determines how timestamps are parsed."""
        self.preferences = Preferences(zone=self.preferences.zone)

    def build_display_options(self) -> DisplayOptions:
        """If `files` is empty, also set it and `follows` to the sample recording."""
        speed, start_time = None if self.speed is None else parse_speed(self.speed), None
        if self.follow and not self.files:
            raise InputError(
                "Nothing to follow. Give a file, a directory, or - for standard input."
            )
        if self.files:
            name = self.files[0].name + (f" +{len(self.files) - 1}" if self.files[1:] else "")
        else:
            self.files, self.follows = [samples.RECORDING], self.follows or samples.FOLLOWS
            name, speed = "Riverton (synthetic)", speed or samples.DEMO_SPEED
            if self.start is None and self.end is None:
                start_time = int(samples.DEMO_START.timestamp())
        # A file name often contains an account name.
        return DisplayOptions(
            "masked" if self.pseudonymizer else name, speed, start_time, self.tour
        )

    def build_replay_config(self) -> ReplayConfig:
        config = replace(super().build_replay_config(), follow_graph_path=self.follows)
        if self.follows:
            validate_follows_file(self.follows)
        return config

    def build_screen_preferences(self) -> Preferences:
        """When masking, keep saved names off the screen and pseudonyms out of the settings file."""
        if (pseudonymizer := self.pseudonymizer) is None:
            return self.preferences
        mutes = tuple(map(pseudonymizer.mask_term, self.preferences.mutes))
        return replace(self.preferences, watches=(), mutes=mutes, store=None)
