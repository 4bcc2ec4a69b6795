import time
from contextlib import ExitStack, closing

import polars as pl
import pytest

from analytics.api.analyzer import AnalysisSettings
from replay.engine.config import ReplayConfig
from replay.live import ingest_loop
from replay.live.file_source import FileSource
from replay.store.cache import create_live_directory


class FakeTime:
    """Replaces the `time` module. It advances only by `sleep` or by assignment to `now`."""

    def __init__(self):
        self.now, self.sleep_count = time.time(), 0

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds
        self.sleep_count += 1


class LiveRun:
    def __init__(self, updates, fake_time):
        self._updates, self._time, self.frames = updates, fake_time, []

    def poll(self, delay_seconds=0):
        """Advance wall time, process everything written so far, and return the `LiveStatus`."""
        self._time.now += delay_seconds
        target_count = self._time.sleep_count + 2
        while self._time.sleep_count < target_count:
            self.update = next(self._updates)
            if self.update.snapshots.height:
                self.frames.append(self.update.snapshots)
        return self.update.status

    @property
    def snapshots(self):
        return pl.concat(self.frames)


@pytest.fixture
def start_live_run(monkeypatch):
    with ExitStack() as stack:

        def start_run(path, step=300, **options):
            settings = AnalysisSettings(step=step)
            options = {"only_after_deletion": True} | options
            config = ReplayConfig((path,), settings=settings, follow=True, **options)
            source = stack.enter_context(closing(FileSource([path])))
            loop = ingest_loop.LiveIngestLoop(config, [source], create_live_directory())
            monkeypatch.setattr(ingest_loop, "time", fake_time := FakeTime())
            run = LiveRun(loop.iter_updates(float), fake_time)
            run.poll()
            return run

        yield start_run
