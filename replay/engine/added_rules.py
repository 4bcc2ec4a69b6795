"""Adds the volume series and the alerts of new rules to snapshots that were computed without."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from analytics.alerts.analyzer import AlertAnalyzer
from analytics.api.analyzer import Batch
from analytics.core.frames import nest_rows, unnest_rows
from analytics.query.rules import Rule
from analytics.text.tokenizer import tokenize_posts
from analytics.volume.analyzer import VolumeAnalyzer
from replay.engine.batching import read_rule_batch
from replay.engine.config import ReplayConfig
from replay.store.store import Store


class IdleStepAlertError(Exception):
    """A new rule has an alert at a step without a snapshot, which only the engine can compute."""


class RuleSeriesMerger:
    """Runs the volume analyzer for the rules of `config` that are not in `existing_rules`."""

    def __init__(self, store: Store, config: ReplayConfig, existing_rules: Sequence[Rule]) -> None:
        rules, activities = config.settings.rules, config.settings.activities
        self._store, self._cutoff = store, config.end_timestamp
        self._rules = tuple(rule for rule in rules if rule not in existing_rules)
        settings = replace(config.settings, rules=self._rules, activities=())
        self._volume_analyzer = VolumeAnalyzer(settings)
        self._alert_analyzer = AlertAnalyzer(settings)
        self._warm_up_start = config.get_warm_up_start(store)
        first, _ = store.get_time_range(self._warm_up_start, None) or (0, 0)
        self._position = first // settings.step * settings.step
        # The indices that put the existing and then the new `rhythms` in the engine's order.
        merged = [*existing_rules, *activities, *self._rules]
        self._series_order = [merged.index(series) for series in (*rules, *activities)]

    def merge_series(self, snapshots: pl.DataFrame) -> pl.DataFrame:
        """Take the next consecutive `snapshots`. May raise `IdleStepAlertError`."""
        timed = snapshots.with_columns(timestamp=pl.col("time").dt.epoch("s"))
        steps = timed.select("timestamp", pl.col("events", "cascades").list.head(0))
        batch, volumes = self._compute_volumes(steps, steps["timestamp"][-1])
        added = self._alert_analyzer.process_batch(batch, volumes)
        is_new = pl.col("rule").is_in([rule.name for rule in self._rules])
        alerts = [unnest_rows(timed, "alerts"), unnest_rows(added, "alerts").filter(is_new)]
        rows = pl.concat(alerts).sort("timestamp", "time", "state", "id")
        rhythms = pl.concat_list("rhythms", added["rhythms"]).list.gather(self._series_order)
        merged = nest_rows(timed.drop("alerts").with_columns(rhythms), rows, "alerts")
        return merged.select(snapshots.columns)

    def check_trailing_steps(self, end: int) -> None:
        """Raise `IdleStepAlertError` for an alert between the last snapshot and `end`."""
        if end > self._position:
            self._compute_volumes(pl.DataFrame(schema={"timestamp": pl.Int64}), end)

    def _compute_volumes(self, steps: pl.DataFrame, end: int) -> tuple[Batch, pl.DataFrame]:
        start, self._position = self._position, end
        post_range = max(start, self._warm_up_start), min(end, self._cutoff or end)
        batch = read_rule_batch(self._store, self._rules, *post_range)
        batch = Batch(self._tokenize_matches(batch.posts), start, end)
        volumes = self._volume_analyzer.process_batch(batch, steps)
        if volumes.height > steps.height:
            raise IdleStepAlertError
        return batch, volumes

    def _tokenize_matches(self, posts: pl.DataFrame) -> pl.DataFrame:
        """The post that a rule's alert quotes is selected by the `words` of its matches."""
        matches = posts.filter(
            pl.any_horizontal(False, *(r.build_predicate() for r in self._rules))
        )
        words = tokenize_posts(matches.select(pl.col("text").unique())).select("text", "words")
        return posts.drop("words").join(words, on="text", how="left", maintain_order="left")
