"""Reads the scenario from `prose/`: background topics, events, account names and text templates.

Every topic (background, event aspect or spam) becomes the grammar rules `TOPIC.post`, `TOPIC.reply`
and `TOPIC.quote`, by substitution into one of the template sets in `prose/frames.toml`.
"""

import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import msgspec
from msgspec import Struct, field

from samples.grammar import Grammar
from samples.ground_truth import EventKind

SCENARIO_DIRECTORY = Path(__file__).with_name("prose")
START = datetime(2024, 5, 6, tzinfo=UTC)  # a Monday; every offset is in seconds from this time


class TopicSpec(Struct, frozen=True):
    """A background topic. One with `seeds` is an activity."""

    weight: float = field(name="share")  # its relative number of posts
    sentences: list[str] = field(name="says")
    second_sentences: str = field(name="adds")
    replies: str
    emoji: str
    tags: str
    weekday_profile: tuple[float, ...] = field(name="weekday", default=())  # hourly rates
    weekend_profile: tuple[float, ...] = field(name="weekend", default=())  # default: as weekdays
    day_factors: tuple[float, ...] = field(name="days", default=(1,) * 7)  # from Monday
    storm_factor: float = field(name="in_storm", default=1.0)  # multiplies the rate in the storm
    mean_virality: float = field(name="appeal", default=0.13)
    seeds: tuple[str, ...] = ()
    template_set: str = field(name="frame", default="remark")
    link_host: str = field(name="host", default="")  # if set, every post has a link


class EventSpec(Struct, frozen=True):
    start_time: datetime = field(name="at")
    post_count: int = field(name="posts")  # originals, at the sample's scale
    duration_hours: float = field(name="hours")  # contains 90% of the first peak's posts
    mood: str
    keywords: tuple[str, ...]
    tag: str
    aspects: dict[str, str]  # the sentence template of each, in chronological order
    kind: EventKind = "breaking"
    second_peak_hours: float = field(name="again", default=0)  # delay of the last aspect

    @property
    def offset(self) -> int:
        return int((self.start_time - START).total_seconds())


@dataclass(frozen=True)
class Scenario:
    grammar: Grammar
    topics: dict[str, TopicSpec]
    events: dict[str, EventSpec]
    news_outlets: list[str]
    spam_keywords: tuple[str, ...]


@cache
def read_scenario() -> Scenario:
    template_sets, names, spam = map(_read_toml, ("frames.toml", "names.toml", "flood.toml"))
    topics = msgspec.convert(_read_toml("routine/*.toml"), dict[str, TopicSpec])
    events = msgspec.convert(_read_toml("stories/*.toml"), dict[str, EventSpec])
    rules = _read_toml("words.toml") | _read_toml("moods.toml") | names["rules"] | spam["rules"]

    def add_rules(topic: str, template_set: str, sentences: str, values: dict[str, Any]) -> None:
        rules[f"{topic}.says"] = sentences
        for form, templates in template_sets[template_set].items():
            template = Template("|".join(templates))
            rules[f"{topic}.{form}"] = template.substitute(values, says=f"{{{topic}.says}}")

    for name, topic in topics.items():
        add_rules(name, topic.template_set, "|".join(topic.sentences), msgspec.to_builtins(topic))
    for name, event in events.items():
        for aspect, sentences in event.aspects.items():
            add_rules(f"{name}/{aspect}", "news", sentences, {"mood": event.mood, "tag": event.tag})
    return Scenario(Grammar(rules), topics, events, names["outlets"], tuple(spam["keywords"]))


def _read_toml(pattern: str) -> dict[str, Any]:
    paths = sorted(SCENARIO_DIRECTORY.glob(pattern))
    return tomllib.loads("\n".join(path.read_text("utf-8") for path in paths))
