"""Activity definitions: the defaults, the settings file's, and those of `--activity`."""

from collections.abc import Mapping, Sequence

import polars as pl

from analytics.query.terms import DEFAULT_ACTIVITIES, Activity
from analytics.text.tokenizer import tokenize_posts
from replay.core.errors import InputError


def tokenize_text(text: str) -> tuple[str, ...]:
    """Return the words that the post tokenizer extracts from `text`."""
    return tuple(tokenize_posts(pl.DataFrame({"text": [text]}))["words"][0])


def merge_activities(
    option_values: list[str], saved: Mapping[str, Sequence[str]]
) -> tuple[Activity, ...]:
    """Merge by name: `option_values` (NAME=WORD,WORD) override `saved`, and that the defaults."""
    words_by_name = {activity.name: activity.words for activity in DEFAULT_ACTIVITIES}
    for name, words in saved.items():
        words_by_name[name] = tokenize_text(" ".join(words))
        if words and not words_by_name[name]:
            raise InputError(f"activities.{name} in the settings needs longer or rarer words.")
    for value in option_values:
        name, _, text = map(str.strip, value.partition("="))
        words_by_name[name] = tokenize_text(text)
        if not (name and words_by_name[name]):
            raise InputError(f"--activity {value} needs a name and words, as in tea=tea,kettle.")
    return tuple(Activity(name, words) for name, words in words_by_name.items() if words)
