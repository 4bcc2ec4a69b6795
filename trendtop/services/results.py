"""The results of the services, which are also the schemas of `--json`.

The encoded name of each field is public: to rename a field, add `field(name="old")`.
"""

from typing import Literal

import polars as pl
from msgspec import Struct, field

lazy from analytics.accounts.coordination import CoordinatedGroup
lazy from analytics.accounts.diffusion.evaluation import DiffusionScore
lazy from analytics.accounts.diffusion.summary import DiffusionSummary
lazy from analytics.accounts.link_prediction.evaluation import LinkPredictionScore
lazy from analytics.accounts.link_prediction.suggestions import Suggestion
lazy from analytics.keywords.expansion import Expansion
lazy from analytics.trends.evaluation import TrendScore

type TrendTables = dict[str, list[TrendScore]]  # an alias defers the import of scikit-learn
type MetricsByModel = dict[str, dict[str, float]]
type SplitMethod = Literal["time", "random", "pairs"]


class KeywordResult(Struct, frozen=True):
    seeds: tuple[str, ...]
    reference: list[float] | None  # activity in each hour of the day or week
    expansions: list[Expansion] = field(name="methods")


class NextSharer(Struct, frozen=True):
    account: str
    probability: float = field(name="p")
    lift: float  # `probability` as a multiple of the average account's
    delay_seconds: int = field(name="delay")
    reason: str


class NextSharers(Struct, frozen=True):
    link: str | None  # None for a reposted post
    first_author: str = field(name="first")
    sharer_count: int = field(name="sharers")
    accounts: list[NextSharer]


class RecommendedLink(Struct, frozen=True):
    link: str
    probability: float = field(name="p")
    sharer_count: int = field(name="sharers")
    reason: str


class RecommendedLinks(Struct, frozen=True):
    account: str
    links: list[RecommendedLink]


class SeedAccount(Struct, frozen=True):
    account: str
    follower_count: int = field(name="followers")
    marginal_shares: float = field(name="adds")
    cumulative_shares: float = field(name="total")


class SeedAccounts(Struct, frozen=True):
    uses_succession_graph: bool = field(name="by_habit")
    accounts: list[SeedAccount]


class AutomatedAccount(Struct, frozen=True):
    account: str
    indicator: str = field(name="sign")
    post_count: int = field(name="count")
    reason: str


class AutomatedAccounts(Struct, frozen=True):
    total_count: int = field(name="count")
    accounts: list[AutomatedAccount]


class CoordinatedGroups(Struct, frozen=True):
    total_count: int = field(name="count")
    groups: list[CoordinatedGroup]


class DiffusionResult(Struct, omit_defaults=True):
    """A section that was not requested is None, and is omitted from the JSON."""

    is_inferred: bool = field(name="inferred")
    summary: DiffusionSummary | None = field(name="graph", default=None)
    next_sharers: NextSharers | None = field(name="next", default=None)
    links: RecommendedLinks | None = None
    seeds: SeedAccounts | None = None
    automated: AutomatedAccounts | None = field(name="implausible", default=None)
    coordinated: CoordinatedGroups | None = None


class FollowSuggestions(Struct, frozen=True):
    account: str
    followers: list[Suggestion]
    followees: list[Suggestion]
    is_inferred: bool

    @property
    def rows(self) -> pl.DataFrame:
        rows = [(s.follower, s.followee, s.p, s.reason) for s in self.followers + self.followees]
        return pl.DataFrame(rows, ["follower", "followee", "p", "reason"], orient="row")


class ScoredPairs(Struct, frozen=True):
    rows: pl.DataFrame  # follower, followee, p
    is_inferred: bool


class TrendEvaluationResult(Struct, frozen=True):
    row_count: int = field(name="rows")
    models: MetricsByModel
    tables: TrendTables


class CascadeEvaluationResult(Struct, frozen=True):
    cascade_count: int = field(name="rows")
    post_count: int = field(name="placed")  # posts whose parent was predicted
    models: MetricsByModel


class DiffusionEvaluationResult(Struct, frozen=True):
    ranking_count: int = field(name="rows")
    pair_count: int = field(name="pairs")
    is_inferred: bool = field(name="inferred")
    models: dict[str, DiffusionScore]


class FollowEvaluationResult(Struct, frozen=True):
    pair_count: int = field(name="rows")
    split_method: SplitMethod = field(name="split")
    is_inferred: bool = field(name="inferred")
    models: dict[str, LinkPredictionScore]
