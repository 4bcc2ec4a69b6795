"""SVG chart geometry, in percent of the chart's width and height so that it scales to any page."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from analytics.core.times import DAY, HOUR, MINUTE
from trendtop.report.summary import EventSample
from trendtop.report.volume_histogram import VolumeHistogram
from tui.formatting.numbers import format_compact_number

MAX_TIME_TICKS = 6  # fits a phone screen
TICK_INTERVAL_MINUTES = 1, 5, 15, 30, 60, 120, 180, 240, 360, 720, 1440
MAX_OUTCOME_MARKERS = 40
MAX_LINE_GAP_SECONDS = 15 * MINUTE  # a line breaks where its event is unranked for longer

type Point = tuple[float, float]  # Unix seconds, post count
type Polylines = Iterable[Sequence[Point]]


@dataclass(frozen=True)
class Chart:
    x_ticks: list[tuple[float, str]]  # coordinate, label
    y_ticks: list[tuple[float, str]]
    paths: dict[str, str]  # SVG path data by CSS class, in drawing order


@dataclass(frozen=True)
class Axes:
    start: int  # Unix seconds
    end: int
    max_count: float

    @property
    def tick_counts(self) -> range:
        """Round numbers, from zero to the first that is at least `max_count`."""
        min_step = max(self.max_count / 4, 1)
        unit = 10 ** int(math.log10(min_step))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= min_step)
        return range(0, max(math.ceil(self.max_count), 1) + step, step)

    def scale_x(self, timestamp: float) -> float:
        return round(100 * (timestamp - self.start) / (self.end - self.start), 2)

    def scale_y(self, count: float) -> float:
        return round(100 - 100 * count / self.tick_counts[-1], 2)

    def build_chart(self, zone: ZoneInfo, **series: Polylines) -> Chart:
        return Chart(
            list(self._iter_time_ticks(zone)),
            [(self.scale_y(count), format_compact_number(count)) for count in self.tick_counts],
            {name: path for name, lines in series.items() if (path := self._format_path(lines))},
        )

    def _format_path(self, lines: Polylines) -> str:
        """End each line in a zero-length segment, so that a single point is drawn as a dot."""
        return "".join(
            "M" + " ".join(f"{self.scale_x(x):g},{self.scale_y(y):g}" for x, y in line) + "h0"
            for line in lines
        )

    def _iter_time_ticks(self, zone: ZoneInfo) -> Iterator[tuple[float, str]]:
        """Yield ticks at round local times. Midnight is labeled with its date."""
        min_step = (self.end - self.start) / MAX_TIME_TICKS
        steps = (count * MINUTE for count in TICK_INTERVAL_MINUTES if count * MINUTE >= min_step)
        step = timedelta(seconds=next(steps, math.ceil(min_step / DAY) * DAY))
        time = datetime.fromtimestamp(self.start, zone).replace(hour=0, minute=0, second=0)
        while (timestamp := time.timestamp()) <= self.end:
            if timestamp >= self.start:
                label = f"{time:%H:%M}" if time.hour or time.minute else f"{time.day} {time:%b}"
                yield self.scale_x(timestamp), label
            time += step


def build_event_chart(
    samples: list[EventSample], sample_seconds: int, end: int, zone: ZoneInfo
) -> Chart:
    """Plot forecasts and outcomes at the end of their hour, and shade the time after `end`."""
    max_gap = 2 * sample_seconds + MAX_LINE_GAP_SECONDS
    runs = _split_at_gaps(samples, max_gap)
    forecast_runs = _split_at_gaps([s for s in samples if s.forecast.is_reliable], max_gap)
    max_count = max(max(s.count, s.forecast.high, s.outcome or 0) for s in samples)
    axes = Axes(samples[0].timestamp, samples[-1].timestamp + HOUR, max_count)
    markers = {
        axes.scale_x(s.timestamp) * MAX_OUTCOME_MARKERS // 100: [(s.timestamp + HOUR, s.outcome)]
        for s in samples
        if s.outcome is not None
    }
    lows = [[(s.timestamp + HOUR, s.forecast.low) for s in run] for run in forecast_runs]
    highs = [[(s.timestamp + HOUR, s.forecast.high) for s in run] for run in forecast_runs]
    return axes.build_chart(
        zone,
        later=[_create_bar(end, axes.end, axes.tick_counts[-1])] if end < axes.end else [],
        range=[low + high[::-1] for low, high in zip(lows, highs, strict=True)],
        forecast=[[(s.timestamp + HOUR, s.forecast.count) for s in run] for run in forecast_runs],
        count=[[(s.timestamp, s.count) for s in run] for run in runs],
        outcome=markers.values(),
    )


def build_volume_chart(histogram: VolumeHistogram, zone: ZoneInfo) -> Chart:
    edges = histogram.edges
    bins = list(zip(pairwise(edges), histogram.counts, histogram.expected, strict=True))
    max_count = max(max(count, expected or 0) for _, count, expected in bins)
    baselines: list[list[Point]] = [[]]
    for (start, stop), _, expected in bins:
        if expected is None:
            baselines.append([])
        else:
            baselines[-1] += [(start, expected), (stop, expected)]
    return Axes(edges[0], edges[-1], max_count).build_chart(
        zone,
        posts=[_create_bar(start, stop, count) for (start, stop), count, _ in bins if count],
        usual=filter(None, baselines),
    )


def _create_bar(start: int, stop: int, count: int) -> list[Point]:
    return [(start, 0), (start, count), (stop, count), (stop, 0)]


def _split_at_gaps(samples: list[EventSample], max_gap_seconds: int) -> list[list[EventSample]]:
    runs = [samples[:1]] if samples else []
    for previous, sample in pairwise(samples):
        if sample.timestamp - previous.timestamp > max_gap_seconds:
            runs.append([])
        runs[-1].append(sample)
    return runs
