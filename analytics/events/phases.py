"""The peak and the life-cycle phase of each event."""

import polars as pl

from analytics.core.frames import append_rows
from analytics.core.times import HOUR, to_datetime
from analytics.events.clustering import EVENT_RETENTION_SECONDS

PHASES = "emerging", "growing", "fading", "tail"
FADING_PEAK_RATIO = 0.9
FADING_RATE_RATIO = 0.6  # the rate of the last twenty minutes, over that of the hour
TAIL_PEAK_RATIO = 1 / 3


class PhaseTracker:
    def __init__(self) -> None:
        self._peaks = pl.DataFrame()

    def add_phases(self, events: pl.DataFrame) -> pl.DataFrame:
        """Add `started`, `peak`, `peaked` and `phase` to `events`, which is sorted by time."""
        count, timestamp = pl.col("count"), pl.col("timestamp")
        # Packs count and time into one integer, whose maximum is the earliest highest count.
        pack = count * 2**32 - timestamp % 2**32 + 2**32 - 1
        episode = (timestamp.diff() > EVENT_RETENTION_SECONDS).fill_null(False).cum_sum().over("id")
        peaks = (
            append_rows(self._peaks, events.select("id", "timestamp", packed=pack))
            .with_columns(episode=episode)
            .select("id", "timestamp", pl.col("packed").cum_max().over("id", "episode"))
        )
        packed = peaks["packed"][len(self._peaks) :]
        self._peaks = peaks.filter(
            pl.col("id").is_last_distinct(), timestamp >= timestamp.max() - EVENT_RETENTION_SECONDS
        )

        started = pl.col("first_post").struct.field("time")
        is_slowing = 3 * pl.col("recent").list.tail(4).list.sum() < FADING_RATE_RATIO * count
        phase = (
            pl.when(count < TAIL_PEAK_RATIO * pl.col("peak"))
            .then(pl.lit("tail"))
            .when((count < FADING_PEAK_RATIO * pl.col("peak")) | is_slowing)
            .then(pl.lit("fading"))
            .when(timestamp - started.dt.epoch("s") <= HOUR)
            .then(pl.lit("emerging"))
            .otherwise(pl.lit("growing"))
        )
        return events.with_columns(
            started=started,
            peak=packed // 2**32,
            peaked=to_datetime(2**32 - 1 - pl.lit(packed) % 2**32),
        ).with_columns(phase=phase)
