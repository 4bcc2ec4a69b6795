"""Diffusion predictions as frames of account names and links. Their text is untrusted input."""

from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import ndtr

from analytics.accounts.diffusion.automation_detection import detect_automated_accounts
from analytics.accounts.diffusion.default_model import DefaultModel
from analytics.accounts.diffusion.history import PRIOR_COUNT, SharingHistory
from analytics.accounts.diffusion.prefixes import CascadePrefixes
from analytics.accounts.diffusion.seed_selection import select_seeds
from analytics.accounts.diffusion.shares import build_shares, extract_shares
from analytics.accounts.follow_graph import FollowGraph
from analytics.core.arrays import IntArray
from analytics.core.times import to_datetime

MAX_CANDIDATE_LINKS = 5000  # the most recently shared


class DiffusionPredictor:
    """Fits each model on the time-sorted `posts` at first use, and caches it. Not thread-safe."""

    def __init__(self, posts: pl.LazyFrame, graph: FollowGraph, quick: bool = False) -> None:
        self._posts, self._quick = posts, quick
        self.history = SharingHistory(extract_shares(posts, graph), graph)

    @cached_property
    def model(self) -> DefaultModel:
        return DefaultModel(self.history, self._quick)

    def predict_next_sharers(self, sharers: pl.DataFrame, limit: int = 10) -> pl.DataFrame:
        """Rank the accounts that may follow `sharers` (`author`, `time`) in any item or event.

        Returns `account`, `p` (of being next, given a next sharer), `lift` (`p` over its mean for
        the accounts that have not shared), `delay` (its median, in seconds) and `reason`. The
        result is empty if no sharer is in the graph.
        """
        rows = sharers.sort("time", maintain_order=True).select(
            "author",
            item=pl.lit(""),
            is_link=False,
            has_timestamp=True,
            timestamp=pl.col("time").dt.epoch("s"),
        )
        shares = build_shares(rows, self.history.graph)
        prefixes = CascadePrefixes(shares, np.arange(len(shares))[-1:])
        prefix, account = self.model.select_candidates(prefixes)
        probability = self.model.score_next(prefixes, prefix, account)
        probability /= max(probability.sum(), 1)  # the outcomes are mutually exclusive
        top = np.argsort(-probability, kind="stable")[:limit]
        return pl.DataFrame(
            {
                "account": self.history.graph.names[account[top]],
                "p": probability[top],
                "lift": probability[top] * (self.history.graph.account_count - len(shares)),
                "delay": np.expm1(self.history.delays[0][account[top]]).round().astype(int),
                "reason": self._explain_pairs(prefixes, prefix[top], account[top]),
            }
        )

    def get_sharers(self, item: int) -> pl.DataFrame:
        """Return `author` and `time` of each share of `item`."""
        shares = self.history.shares.filter_rows(self.history.shares.item == item)
        rows = pl.DataFrame({"author": self.history.graph.names[shares.account]})
        return rows.with_columns(time=to_datetime(pl.lit(shares.timestamp)))

    def recommend_links(self, account: int, limit: int = 10) -> pl.DataFrame:
        """Return `link`, `p`, `sharers` and `reason` for links that `account` has not shared."""
        shares = self.history.shares
        last_rows = shares.last_rows[shares.links.is_not_null().to_numpy()]
        order = np.argsort(-shares.timestamp[last_rows], kind="stable")
        prefixes = CascadePrefixes(shares, last_rows[order[:MAX_CANDIDATE_LINKS]])
        pairs = np.arange(len(prefixes)), np.full(len(prefixes), account)
        prefix, accounts = prefixes.merge_candidates(pairs)
        prior = self.model.score_later(prefixes, prefix, accounts)
        # Bayes' rule: condition on the account not having shared since the link's latest share.
        mu, sigma = (parameter[account] for parameter in self.history.delays)
        idle_seconds = shares.timestamp.max(initial=0) - prefixes.timestamp[prefix]
        survival = ndtr((mu - np.log1p(idle_seconds)) / sigma)
        probability = prior * survival / (1 - prior + prior * survival)
        top = np.argsort(-probability, kind="stable")[:limit]
        prefix = prefix[top]
        items = shares.item[prefixes.last_row[prefix]]
        return pl.DataFrame(
            {
                "link": shares.links[items],
                "p": probability[top],
                "sharers": prefixes.size[prefix],
                "reason": self._explain_pairs(prefixes, prefix, accounts[top]),
            }
        )

    def recommend_seeds(self, count: int) -> pl.DataFrame:
        """Return `account`, `followers`, `adds` (marginal expected adoptions) and their `total`."""
        seeds = select_seeds(self.history, count)
        account = seeds["account"].to_numpy()
        return seeds.select(
            account=self.history.graph.names[account],
            followers=self.history.follower_counts[account],
            adds="adds",
            total=pl.col("adds").cum_sum(),
        )

    def find_automated_accounts(self) -> pl.DataFrame:
        return detect_automated_accounts(self._posts, self.history)

    def _explain_pairs(
        self, prefixes: CascadePrefixes, prefix: IntArray, account: IntArray
    ) -> pl.Series:
        reasons = [
            _explain_share(
                self.history, prefixes.get_context_sharers(np.array([index])).account, account_id
            )
            for index, account_id in zip(prefix, account, strict=True)
        ]
        return pl.Series(reasons, dtype=pl.String)


def _explain_share(history: SharingHistory, sharers: IntArray, account: int) -> str:
    """Describe the sharer most related to `account` by common items and by a follow."""
    shares, graph = history.shares, history.graph
    items = shares.item[shares.account == account]
    rows = shares.find_rows(np.tile(items, len(sharers)), np.repeat(sharers, len(items)))
    common_counts = (rows >= 0).reshape(len(sharers), len(items)).sum(axis=1)
    is_followed = history.edge_index.find_pairs(np.full(len(sharers), account), sharers) >= 0
    norms = np.sqrt(history.statistics.activity[sharers] + PRIOR_COUNT)
    best = np.argmax((common_counts + is_followed) / norms)
    name, count = graph.names[int(sharers[best])], int(common_counts[best])
    common = f"{count:,} share{'s' * (count != 1)} in common"
    if is_followed[best]:
        relation = f"has engaged with @{name}" if graph.inferred else f"follows @{name}"
        return f"{relation}; {common}" if count else relation
    if count:
        return f"{common} with @{name}"
    return (
        f"active, with {len(items):,} share{'s' * (len(items) != 1)}"
        if len(items)
        else "no tie yet"
    )
