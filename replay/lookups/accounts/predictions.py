"""The picklable results that the model process returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScoredAccount:
    account: str
    reason: str
    probability: float | None = None
    lift: float = 1  # `probability` as a multiple of the average account's


@dataclass(frozen=True)
class AccountPredictions:
    training_end: int = 0  # the models use only posts before this Unix time
    next_participants: tuple[ScoredAccount, ...] = ()
    automated: tuple[ScoredAccount, ...] = ()
    interests: tuple[str, ...] = ()
    followers: tuple[ScoredAccount, ...] = ()  # predicted new followers
    is_heuristic: bool = False  # too few follows to fit the follow model
    skipped_row_count: int = 0  # in the follow graph file
    error_message: str = ""
