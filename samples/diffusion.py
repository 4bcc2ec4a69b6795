"""Simulates link diffusion by the At-Least-One model of Galuba et al., with known parameters."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analytics.accounts.follow_graph import FollowGraph
from analytics.core.arrays import FloatArray, IntArray, expand_ranges
from analytics.core.schema import conform_to_schema
from analytics.core.times import DAY, MINUTE, to_datetime

START_TIMESTAMP = 1_700_000_000
DURATION_SECONDS = 12 * DAY
MEDIAN_DELAY_SECONDS = 50 * MINUTE  # the paper's median
SEEDS_PER_LINK = 3  # accounts that share a link without exposure
BRANCHING_FACTOR = 0.8  # the mean number of shares caused by one share


@dataclass(frozen=True)
class DiffusionSimulation:
    posts: pl.DataFrame  # in `POST_SCHEMA`; each text is one link
    follows: pl.DataFrame  # follower, followee, and the true `influence`
    accounts: pl.DataFrame  # account, and the true `delay` in seconds

    def get_true_influence(self, graph: FollowGraph) -> FloatArray:
        """Return the influence of each edge of `graph`, which must be built from `follows`."""
        endpoints = [graph.get_ids(self.follows[column]) for column in ("followee", "follower")]
        influence: FloatArray = self.follows["influence"].to_numpy()
        return influence[np.lexsort(endpoints)]


def simulate_diffusion(
    account_count: int, follow_count: int, link_count: int, seed: int = 0
) -> DiffusionSimulation:
    """Generate a random follow graph, and about a dozen shares of each link."""
    rng = np.random.default_rng(seed)
    popularity = rng.lognormal(0, 1, account_count)
    followee = rng.choice(account_count, follow_count, p=popularity / popularity.sum())
    edge_keys = np.unique(followee * account_count + rng.integers(account_count, size=follow_count))
    followee, follower = np.divmod(edge_keys, account_count)
    followee, follower = followee[followee != follower], follower[followee != follower]
    follower_offsets = np.searchsorted(followee, np.arange(account_count + 1))

    # Heavy-tailed: most edges transmit almost nothing.
    influence = rng.lognormal(0, 0.7, account_count)[followee] * rng.lognormal(0, 2, len(followee))
    virality = rng.uniform(0.8, 1, link_count)
    for _ in range(30):  # alternate scaling and clipping converges to `BRANCHING_FACTOR`
        influence = np.minimum(
            influence * BRANCHING_FACTOR * account_count / influence.sum() / virality.mean(), 1
        )
    delay = rng.lognormal(np.log(MEDIAN_DELAY_SECONDS), 1, account_count)

    def add_delay(offset: FloatArray, account: IntArray) -> FloatArray:
        return offset + delay[account] * rng.lognormal(0, 0.7, len(account))

    link = np.repeat(np.arange(link_count), SEEDS_PER_LINK)
    seed_weight = rng.lognormal(0, 1, account_count)
    account = rng.choice(account_count, len(link), p=seed_weight / seed_weight.sum())
    offset = add_delay(link * DURATION_SECONDS / link_count, account)
    frontier = pl.DataFrame({"link": link, "account": account, "offset": offset})
    shares = frontier.clear()
    while len(frontier := _select_new_shares(frontier, shares)):
        shares = pl.concat([shares, frontier])
        link, account, offset = (column.to_numpy() for column in frontier)
        sharer, edge = expand_ranges(follower_offsets[account], follower_offsets[account + 1])
        is_transmitted = rng.random(len(edge)) < virality[link[sharer]] * influence[edge]
        sharer, account = sharer[is_transmitted], follower[edge[is_transmitted]]
        frontier = pl.DataFrame(
            {"link": link[sharer], "account": account, "offset": add_delay(offset[sharer], account)}
        )

    names = pl.select(pl.format("u{}", pl.int_range(account_count))).to_series()
    posts = shares.sort("offset").select(
        time=to_datetime(pl.col("offset").cast(pl.Int64) + START_TIMESTAMP),
        author=pl.format("u{}", "account"),
        text=pl.format("https://example.org/{}", "link"),
    )
    return DiffusionSimulation(
        conform_to_schema(
            posts.with_row_index("id").with_columns(repost=False, links=pl.concat_list("text"))
        ),
        pl.DataFrame(
            {"follower": names[follower], "followee": names[followee], "influence": influence}
        ),
        pl.DataFrame({"account": names, "delay": delay}),
    )


def _select_new_shares(candidates: pl.DataFrame, shares: pl.DataFrame) -> pl.DataFrame:
    """Return each account's earliest share of each link, unless it is already in `shares`."""
    key = ["link", "account"]
    earliest = candidates.sort("offset").unique(key, keep="first", maintain_order=True)
    return earliest.join(shares, on=key, how="anti", maintain_order="left")
