"""The events of each snapshot, and the outcomes of the events listed an hour earlier."""

import numpy as np
import polars as pl

from analytics.api.analyzer import AnalysisSettings, Batch
from analytics.api.post import POST_DTYPE
from analytics.core.arrays import expand_ranges
from analytics.core.frames import append_rows, copy_rows_since, copy_strings, hash_to_key, nest_rows
from analytics.core.schema import ACCOUNT_ID
from analytics.core.times import HOUR, to_datetime
from analytics.events.burst_detection import BurstDetector
from analytics.events.burst_scores import BURST_SCORERS
from analytics.events.cooccurrence import CooccurrenceIndex
from analytics.events.independent_mentions import IndependentMentionFilter
from analytics.events.phases import PhaseTracker
from analytics.events.ranking import rank_events
from analytics.events.sampling import RateLimitedSampler
from analytics.events.support import HISTORY_SECONDS, count_supporting_posts
from analytics.events.versions import EventVersionTracker

# The trend model trains on the listed events, so a smaller `top` must not shorten the list.
MIN_LIST_LENGTH = 20
MIN_HOURLY_POSTS = 3  # for an event to be listed
MAX_POSTS_PER_ACCOUNT = 4  # a higher mean is spam, whatever the texts are
# Counts are exact up to this rate, and estimated above it. Six hours at it take about 300 MB.
MAX_POSTS_PER_MINUTE = 10_000

_TEXT_COLUMNS = (
    *POST_DTYPE.to_schema(),
    "serial",
    "timestamp",
    "account",
    "links",
    "words",
    "term_hashes",
)
_COUNT_COLUMNS = "timestamp", "term_hashes", "account", "repost", "is_independent", "weight"
_COMPACT_DTYPES = pl.Schema({"term_hashes": pl.List(pl.Int32), "weight": pl.Int32()})
_PENDING_COLUMNS = "timestamp", "id", "version", "words", "core"


class EventAnalyzer:
    """Adds `events` and `outcomes`, and a snapshot for each step that has either but no post."""

    def __init__(self, settings: AnalysisSettings) -> None:
        scorer = BURST_SCORERS[settings.ranking]
        self._step_seconds = settings.step
        self._outcome_delay = -(-HOUR // settings.step) * settings.step  # an hour, in whole steps
        self._max_events = max(settings.top, MIN_LIST_LENGTH)
        is_spam = pl.col("count") > MAX_POSTS_PER_ACCOUNT * pl.col("accounts")
        self._is_listed = (pl.col("count") >= MIN_HOURLY_POSTS) & ~(is_spam & scorer.deduplicate)
        self._sampler = RateLimitedSampler(MAX_POSTS_PER_MINUTE)
        self._mention_filter = IndependentMentionFilter(scorer.deduplicate)
        self._burst_detector = BurstDetector(scorer, settings.step)
        self._version_tracker = EventVersionTracker(settings, self._burst_detector)
        self._phase_tracker = PhaseTracker()
        self._post_count = self._version_count = 0
        self._recent_posts = self._recent_texts = self._recent_mentions = pl.DataFrame()
        self._pending_rows = pl.DataFrame()  # listed events whose outcome is not yet due

    def process_batch(self, batch: Batch, snapshots: pl.DataFrame) -> pl.DataFrame:
        posts = self._sample_posts(batch.posts)
        mentions = self._mention_filter.extract_mentions(posts)
        bursts = self._burst_detector.detect_bursts(mentions, batch.start)

        is_independent = pl.col("serial").is_in(mentions["post"].unique().implode())
        posts = posts.with_columns(is_independent=is_independent)
        texts = posts.select(_TEXT_COLUMNS).filter(posts["is_independent"])
        texts = append_rows(self._recent_texts, texts)
        mentions = append_rows(self._recent_mentions, mentions)
        posts = posts.select(_COUNT_COLUMNS).cast(_COMPACT_DTYPES).rechunk()
        posts = pl.concat([self._recent_posts, posts], how="diagonal")  # too large to rechunk
        self._recent_texts = copy_strings(copy_rows_since(texts, batch.end - HOUR))
        self._recent_mentions = copy_rows_since(mentions, batch.end - HOUR)
        self._recent_posts = posts[posts["timestamp"].search_sorted(batch.end - HISTORY_SECONDS) :]

        index = CooccurrenceIndex(texts, mentions, self._burst_detector)
        versions = self._version_tracker.update_versions(batch, bursts, index)
        rows = rank_events(versions, self._burst_detector, self._step_seconds, self._max_events)
        rows = rows.with_columns(pl.col("version") + self._version_count)
        self._version_count += len(versions)
        events, pending = self._count_posts(rows, posts, batch)

        snapshots = self._add_active_steps(snapshots, pending["timestamp"], batch)
        outcomes = pending.select(
            "id",
            "rank",
            made=to_datetime(pl.col("timestamp")),
            count="next_hour_count",
            timestamp=pl.col("timestamp") + self._outcome_delay,
        )
        snapshots = nest_rows(snapshots, self._phase_tracker.add_phases(events), "events")
        return nest_rows(snapshots, outcomes, "outcomes")

    def _sample_posts(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Return a sample with `weight`, `serial` (row number in the stream) and `account`."""
        hashes = posts.select(hash_to_key(pl.col("id"))).to_series().to_numpy()
        weights = self._sampler.compute_weights(posts["timestamp"].to_numpy(), hashes)
        posts = posts.with_columns(weight=weights).filter(weights > 0)
        serials = np.arange(len(posts)) + self._post_count
        self._post_count += len(posts)
        return posts.with_columns(serial=serials, account=hash_to_key(ACCOUNT_ID))

    def _count_posts(
        self, rows: pl.DataFrame, posts: pl.DataFrame, batch: Batch
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the batch's listed events, and those together with the earlier pending rows."""
        rows = append_rows(self._pending_rows, rows)
        is_new = pl.col("timestamp") > batch.start
        rows = (
            rows.hstack(count_supporting_posts(rows, posts))
            .filter(~is_new | self._is_listed)
            .with_columns(rank=pl.int_range(pl.len()).over("timestamp"))
        )
        first_pending = batch.end - self._outcome_delay + 1
        self._pending_rows = copy_rows_since(rows.select(_PENDING_COLUMNS), first_pending)
        return rows.filter(is_new).drop("version", "rank", "next_hour_count"), rows

    def _add_active_steps(
        self, snapshots: pl.DataFrame, listed_at: pl.Series, batch: Batch
    ) -> pl.DataFrame:
        """Add the missing steps from each timestamp of `listed_at` until its outcome is due."""
        starts = listed_at.unique().sort().to_numpy() // self._step_seconds
        stops = starts + self._outcome_delay // self._step_seconds + 1
        stops = np.minimum(stops, np.append(starts[1:], 1 << 62))
        active = expand_ranges(starts, stops)[1] * self._step_seconds
        active = active[(active > batch.start) & (active <= batch.end)]
        steps = pl.DataFrame({"timestamp": np.union1d(active, snapshots["timestamp"].to_numpy())})
        return steps.join(snapshots, on="timestamp", how="left", maintain_order="left")
