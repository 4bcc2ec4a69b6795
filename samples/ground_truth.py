"""What the simulator put into a stream, as the expected results of tests and benchmarks."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec import Struct, field

type EventKind = Literal["breaking", "scheduled", "storm"]


class Aspect(Struct, frozen=True):
    name: str
    onset: datetime  # the time of its first post
    post_ids: tuple[str, ...] = field(name="posts")  # originals only


class SimulatedEvent(Struct, frozen=True):
    name: str
    kind: EventKind
    onset: datetime  # the time of its first post, which precedes a scheduled event
    keywords: tuple[str, ...]
    aspects: tuple[Aspect, ...]  # in chronological order
    size: int  # including reposts, replies and quotes

    @property
    def post_ids(self) -> tuple[str, ...]:
        return tuple(post_id for aspect in self.aspects for post_id in aspect.post_ids)


class SpamFlood(Struct, frozen=True):
    onset: datetime
    end: datetime
    keywords: tuple[str, ...]
    accounts: tuple[str, ...]  # they post nothing else
    size: int


class Storm(Struct, frozen=True):
    """The interval in which background rates change. Posts about it are the "storm" event."""

    onset: datetime
    end: datetime


class Activity(Struct, frozen=True):
    name: str
    seeds: tuple[str, ...]
    words: tuple[str, ...]  # used by no other background topic; includes `seeds`
    weekly_profile: tuple[float, ...] = field(name="week")  # hourly from Monday 00:00; mean 1
    storm_factor: float = field(name="in_storm")  # multiplies the rate during the storm


class GroundTruth(Struct, frozen=True):
    events: tuple[SimulatedEvent, ...] = field(name="stories")
    flood: SpamFlood | None
    storm: Storm | None
    activities: tuple[Activity, ...]

    @classmethod
    def read(cls, path: Path) -> Self:
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def write(self, path: Path) -> None:
        path.write_bytes(msgspec.json.encode(self) + b"\n")
