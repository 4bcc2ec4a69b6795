"""Activities, and the posts of each volume series: the stream, the rules and the activities."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.core.arrays import IntArray
from analytics.core.frames import factorize_hashes
from analytics.query.rules import Rule

STREAM_SERIES_NAME = "all posts"


@dataclass(frozen=True)
class Activity:
    """Matches the posts, other than reposts, that have one of `words` as an exact token."""

    name: str
    words: tuple[str, ...]


DEFAULT_ACTIVITIES = tuple(
    Activity(name, tuple(words.split()))
    for name, words in {
        "coffee": "coffee espresso latte cappuccino americano mocha macchiato barista caffeine "
        "cafe café decaf starbucks",
        "commuting": "commute commuting commuter commuters train trains bus buses tram subway "
        "traffic rushhour roadworks",
        "nightlife": "bar pub nightclub clubbing cocktail cocktails pint pints beer beers vodka "
        "tequila karaoke dancefloor bartender nightout",
        "exercise": "gym workout jog jogging yoga pilates cardio treadmill squats fitness exercise",
    }.items()
)


def get_series_rows(
    posts: pl.DataFrame, rules: tuple[Rule, ...], activities: tuple[Activity, ...]
) -> list[IntArray]:
    """Return the row indices of the whole stream, of each rule and of each activity."""
    by_rule = [mask.arg_true().to_numpy() for mask in _match_rules(posts, rules)]
    vocabulary = [word for activity in activities for word in activity.words]
    matches = (
        posts.select("words", "repost")
        .with_row_index()
        .filter(~pl.col("repost").fill_null(False))
        .explode("words", empty_as_null=False)
        .filter(pl.col("words").is_in(pl.Series(vocabulary, dtype=pl.String).implode()))
    )
    rows, words = matches["index"].to_numpy(), matches["words"]
    by_activity = [np.unique(rows[words.is_in(a.words).to_numpy()]) for a in activities]
    return [np.arange(len(posts)), *by_rule, *by_activity]


def _match_rules(posts: pl.DataFrame, rules: tuple[Rule, ...]) -> pl.DataFrame:
    """Return a boolean column for each rule. Reposts repeat texts, and each is matched once."""
    predicates = [rule.build_predicate().alias(str(index)) for index, rule in enumerate(rules)]
    columns = sorted({name for predicate in predicates for name in predicate.meta.root_names()})
    if not columns or posts.is_empty():
        return posts.select(predicates)
    rows, indices = factorize_hashes(posts.select(columns).hash_rows())
    return posts.select(columns)[rows].select(predicates)[indices]
