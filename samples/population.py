"""Simulated accounts and their follow graph."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.core.arrays import FloatArray, IntArray
from analytics.core.times import MINUTE
from samples.scenario import Scenario

SPAMMER_COUNT = 6
MEAN_FOLLOWS = 12
NEIGHBORHOOD_RADIUS = 60  # in account indices; local follows give the graph its triangles
LOCAL_FOLLOW_FRACTION = 0.35  # the other follows are drawn by popularity
RECIPROCITY = 0.5  # the fraction of local follows that are reciprocated
PROFILE_COUNT_FACTOR = 14  # a profile's counts, relative to its degree in the simulated graph
MEDIAN_DELAY_SECONDS = 9 * MINUTE


@dataclass(frozen=True)
class Population:
    """Accounts are indexed in this order: news outlets, residents, spammers."""

    accounts: pl.DataFrame  # author, place, followers, friends, influence, delay
    outlet_count: int
    activity: FloatArray  # each account's fraction of the original posts
    follower: IntArray
    followee: IntArray  # sorted, so that each account's followers are contiguous
    follower_offsets: IntArray

    @property
    def spammers(self) -> IntArray:
        return np.arange(len(self.activity) - SPAMMER_COUNT, len(self.activity))

    def sample_authors(self, count: int, rng: np.random.Generator) -> IntArray:
        return rng.choice(len(self.activity), count, p=self.activity)

    def count_followers(self, accounts: IntArray) -> IntArray:
        return self.follower_offsets[accounts + 1] - self.follower_offsets[accounts]

    def sample_followers(self, accounts: IntArray, rng: np.random.Generator) -> IntArray:
        edge = rng.integers(self.follower_offsets[accounts], self.follower_offsets[accounts + 1])
        return self.follower[edge]

    def build_follow_table(self) -> pl.DataFrame:
        name = self.accounts["author"]
        return pl.DataFrame({"follower": name[self.follower], "followee": name[self.followee]})


def generate_population(
    scenario: Scenario, resident_count: int, rng: np.random.Generator
) -> Population:
    outlet_count = len(scenario.news_outlets)
    account_count = outlet_count + resident_count + SPAMMER_COUNT
    follower, followee = _sample_follow_edges(outlet_count + resident_count, rng)
    follower_counts = np.bincount(followee, minlength=account_count)
    followee_counts = np.bincount(follower, minlength=account_count)

    activity = rng.lognormal(0, 0.9, account_count)
    activity[:outlet_count] = activity[-SPAMMER_COUNT:] = 0
    activity /= activity.sum()

    # The probability that one follower reposts, which decreases with the follower count.
    # It is normalized so that an average post with a virality of 1 gets one repost.
    influence = rng.lognormal(0, 0.4, account_count) / (1 + follower_counts) ** 0.3
    influence /= activity @ (influence * follower_counts)

    def generate_names(rule: str, count: int) -> pl.Series:
        return scenario.grammar.generate_texts(pl.repeat(rule, count, eager=True), rng)

    handles = [
        pl.Series(scenario.news_outlets),
        generate_names("handle", resident_count),
        generate_names("spammer", SPAMMER_COUNT),
    ]

    def scale_for_profile(degrees: IntArray) -> IntArray:
        noise = rng.integers(PROFILE_COUNT_FACTOR, size=account_count)
        return degrees * PROFILE_COUNT_FACTOR + noise

    duplicate_index = pl.int_range(pl.len()).over("author")
    accounts = pl.DataFrame(
        {
            "author": pl.concat(handles).str.to_lowercase(),
            "place": generate_names("district", account_count),
            "followers": scale_for_profile(follower_counts),
            "friends": scale_for_profile(followee_counts),
            "influence": influence,
            "delay": rng.lognormal(np.log(MEDIAN_DELAY_SECONDS), 0.5, account_count),
        }
    ).with_columns(author=pl.col("author") + (duplicate_index + 1).cast(pl.String).replace("1", ""))
    return Population(
        accounts, outlet_count, activity, follower, followee, np.cumsum(np.r_[0, follower_counts])
    )


def _sample_follow_edges(account_count: int, rng: np.random.Generator) -> tuple[IntArray, IntArray]:
    """Return followers and followees. Popularity follows Zipf's law in the account index."""
    activity_weight = rng.lognormal(0, 0.7, account_count)
    follower = rng.choice(
        account_count, account_count * MEAN_FOLLOWS, p=activity_weight / activity_weight.sum()
    )
    popularity = 1 / (np.arange(account_count) + 8)
    is_local = rng.random(len(follower)) < LOCAL_FOLLOW_FRACTION
    distances = rng.integers(-NEIGHBORHOOD_RADIUS, NEIGHBORHOOD_RADIUS + 1, len(follower))
    followee = np.where(
        is_local,
        (follower + distances) % account_count,
        rng.choice(account_count, len(follower), p=popularity / popularity.sum()),
    )
    is_reciprocated = is_local & (rng.random(len(follower)) < RECIPROCITY)
    follower, followee = (
        np.r_[follower, followee[is_reciprocated]],
        np.r_[followee, follower[is_reciprocated]],
    )
    pairs = np.unique((followee * account_count + follower)[follower != followee])
    return pairs % account_count, pairs // account_count
