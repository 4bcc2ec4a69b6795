"""Account models fitted on a window of posts, and an LRU cache of them."""

from functools import cached_property

import polars as pl

from analytics.accounts.diffusion.predictor import DiffusionPredictor
from analytics.accounts.follow_graph import UNKNOWN_ACCOUNT, build_follow_graph
from analytics.accounts.link_prediction.features import PairFeatureExtractor
from analytics.accounts.link_prediction.model import FollowModel, fit_follow_model
from analytics.accounts.link_prediction.suggestions import suggest_follows
from analytics.accounts.names import normalize_name
from analytics.core.times import DAY, HOUR
from replay.engine.config import ReplayConfig
from replay.lookups.accounts.participants import MAX_POSTS
from replay.lookups.accounts.predictions import AccountPredictions, ScoredAccount
from replay.readers.auxiliary.follows import read_follows
from replay.store.store import Store

WINDOW_SECONDS = 7 * DAY
MAX_CACHED_MODELS = 3  # for viewers whose cursors are at different times
MAX_AGE_SECONDS, MAX_NEW_POST_FRACTION = HOUR, 0.1  # beyond either, the models are fitted again
MAX_ACCOUNTS = 40  # fills a tall panel
MAX_INTERESTS = 12
MAX_HOLDOUT_ROUNDS = 2  # limits the latency of the follow model's fit


class AccountModels:
    """The models for the window before `training_end`. Each is fitted at first use."""

    def __init__(self, store: Store, follows: pl.DataFrame | None, training_end: int) -> None:
        self.training_end = training_end
        self.posts = store.get_latest_posts(training_end - WINDOW_SECONDS, training_end, MAX_POSTS)
        if follows is not None and "timestamp" in follows:
            follows = follows.filter((pl.col("timestamp") < training_end).fill_null(True))
        self.graph = build_follow_graph(self.posts.lazy(), follows)

    def is_valid_at(self, store: Store, timestamp: int) -> bool:
        if not 0 <= timestamp - self.training_end <= MAX_AGE_SECONDS:
            return False
        new_post_count = store.count_posts(self.training_end, timestamp)
        return new_post_count <= MAX_NEW_POST_FRACTION * len(self.posts)

    def get_account_id(self, name: str) -> int:
        return int(self.graph.get_ids(pl.Series([name]))[0])

    @cached_property
    def diffusion(self) -> DiffusionPredictor:
        return DiffusionPredictor(self.posts.lazy(), self.graph, quick=True)

    @cached_property
    def automated_accounts(self) -> pl.DataFrame:
        return self.diffusion.find_automated_accounts().select("account", "reason")

    @cached_property
    def extractor(self) -> PairFeatureExtractor:
        return PairFeatureExtractor.from_posts(self.posts.lazy(), self.graph)

    @cached_property
    def follow_model(self) -> FollowModel:
        return fit_follow_model(self.extractor, MAX_HOLDOUT_ROUNDS)


class AccountModelCache:
    def __init__(self, config: ReplayConfig) -> None:
        self._follows, self._skipped_row_count = None, 0
        if path := config.follow_graph_path:
            self._follows, self._skipped_row_count = read_follows(path, config.read_options)
            if config.pseudonymizer:
                self._follows = config.pseudonymizer.mask_follows(self._follows)
        self._entries: list[AccountModels] = []  # least recently used first

    def predict_participants(
        self, store: Store, timestamp: int, participants: pl.DataFrame
    ) -> AccountPredictions:
        """Predict the next participants, and find the automated ones among `participants`."""
        models = self._get_models(store, timestamp)
        # An account that is only credited in responses has no time, and precedes all of them.
        time = pl.col("time").fill_null(pl.min("time"))
        sharers = participants.select(author="account", time=time).drop_nulls()
        predicted = models.diffusion.predict_next_sharers(sharers, MAX_ACCOUNTS)
        automated = models.automated_accounts.join(
            participants, on="account", how="semi", maintain_order="left"
        )
        return AccountPredictions(
            models.training_end,
            next_participants=_convert_rows(predicted.select("account", "reason", "p", "lift")),
            automated=_convert_rows(automated),
            skipped_row_count=self._skipped_row_count,
        )

    def describe_account(self, store: Store, timestamp: int, name: str) -> AccountPredictions:
        models = self._get_models_for_account(store, timestamp, name)
        if (account := models.get_account_id(name)) == UNKNOWN_ACCOUNT:
            return AccountPredictions(models.training_end)
        interests = models.extractor.profiles.get_shared_terms(account, account, MAX_INTERESTS)
        automated = _convert_rows(models.automated_accounts.filter(account=name))
        return AccountPredictions(
            models.training_end, automated=automated, interests=tuple(interests)
        )

    def predict_followers(self, store: Store, timestamp: int, name: str) -> AccountPredictions:
        models = self._get_models_for_account(store, timestamp, name)
        if (account := models.get_account_id(name)) == UNKNOWN_ACCOUNT:
            return AccountPredictions(models.training_end)
        suggestions = suggest_follows(
            models.extractor, models.follow_model, account, as_followee=True, limit=MAX_ACCOUNTS
        )
        return AccountPredictions(
            models.training_end,
            followers=tuple(ScoredAccount(row.follower, row.reason, row.p) for row in suggestions),
            is_heuristic=not models.follow_model.layers,
            skipped_row_count=self._skipped_row_count,
        )

    def _get_models_for_account(self, store: Store, timestamp: int, name: str) -> AccountModels:
        """Replace cached models that predate the account or contain a post that it deleted."""
        models = self._get_models(store, timestamp)
        posts = models.posts.filter(
            normalize_name(pl.col("author")) == normalize_name(pl.lit(name))
        )
        if posts.filter(store.is_deleted(posts)).height:
            self._entries.remove(models)
            return self._get_models_for_account(store, timestamp, name)
        if models.get_account_id(name) == UNKNOWN_ACCOUNT and models.training_end < timestamp:
            return self._mark_used(AccountModels(store, self._follows, timestamp))
        return models

    def _get_models(self, store: Store, timestamp: int) -> AccountModels:
        newest_first = sorted(self._entries, key=lambda models: -models.training_end)
        valid = (models for models in newest_first if models.is_valid_at(store, timestamp))
        return self._mark_used(next(valid, None) or AccountModels(store, self._follows, timestamp))

    def _mark_used(self, models: AccountModels) -> AccountModels:
        others = (entry for entry in self._entries if entry is not models)
        self._entries = [*others, models][-MAX_CACHED_MODELS:]
        return models


def _convert_rows(frame: pl.DataFrame) -> tuple[ScoredAccount, ...]:
    return tuple(ScoredAccount(*row) for row in frame.rows())
