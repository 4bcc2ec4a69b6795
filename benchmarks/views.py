"""Latency of each view of the monitor: python benchmarks/views.py [FILE...]

Prints the milliseconds from the view's key to the painted screen, and to the last lookup result.
Each is the maximum over several cursor positions.
"""

import asyncio
import gc
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textual.events import Key

import samples
from analytics.api.analyzer import AnalysisSettings
from replay.engine.config import ReplayConfig
from replay.engine.priors import read_prior
from replay.lookups.accounts.model_worker import ModelWorker
from replay.playback.playback import Playback
from tui.app.monitor import MonitorApp
from tui.state.options import DisplayOptions

SIZE = 160, 48
CURSOR_FRACTIONS = 0.3, 0.6, 0.95  # of the recording's length
KEYS = {
    "seek": "'", "events": "1", "event": "enter", "people": "6", "account": "enter",
    "cascades": "2", "cascade": "enter", "rhythm": "3", "scoreboard": "4", "alerts": "5",
    "feed": "f", "yesterday": "y", "recording": "i", "help": "?", "overview": "0",
}  # fmt: skip


@contextmanager
def create_paused_app(playback: Playback, options: DisplayOptions) -> Iterator[MonitorApp]:
    model_worker = ModelWorker(playback.config)
    app = MonitorApp(playback, model_worker, options)
    app.state.playback.cursor.toggle_pause()
    try:
        yield app
    finally:
        model_worker.stop()


def has_pending_lookups(app: MonitorApp) -> bool:
    lookups = app.monitor_screen.lookups
    return any(
        not requests[-1].future.done()
        for executor in (lookups._executor, lookups._model_executor)
        for requests in executor._requests.values()
    )


async def time_key_press(app: MonitorApp, key: str) -> tuple[float, float]:
    """Return the seconds until the screen is painted, and until all lookups have finished."""
    painted, start_time = asyncio.Event(), time.perf_counter()
    await app.on_event(Key(key, key))
    app.monitor_screen.call_after_refresh(painted.set)
    await painted.wait()
    paint_seconds = time.perf_counter() - start_time
    while has_pending_lookups(app):
        while has_pending_lookups(app):
            await asyncio.sleep(0.005)
        app.monitor_screen.redraw_panels()  # one result can start another lookup
    return paint_seconds, time.perf_counter() - start_time


async def time_views(playback: Playback) -> dict[str, list[tuple[float, float]]]:
    snapshot_log, timings = playback.snapshot_log, defaultdict(list)
    start, end = snapshot_log.first_timestamp, snapshot_log.last_timestamp
    with create_paused_app(playback, DisplayOptions("benchmark")) as app:
        async with app.run_test(size=SIZE) as pilot:
            await pilot.pause(1)
            for fraction in CURSOR_FRACTIONS:
                timestamp = snapshot_log.find_latest_timestamp(start + fraction * (end - start))
                app.state.playback.toggle_bookmark(timestamp)
                for view, key in KEYS.items():
                    timings[view].append(await time_key_press(app, key))
    return timings


if __name__ == "__main__":
    paths = tuple(map(Path, sys.argv[1:])) or (samples.RECORDING,)
    with Playback(ReplayConfig(paths, settings=AnalysisSettings(prior=read_prior()))) as playback:
        while not playback.snapshot_log.is_complete:
            if playback.error_message:
                raise SystemExit(playback.error_message)
            time.sleep(0.1)
        gc.freeze()  # as `trendtop watch` does
        for view, times in asyncio.run(time_views(playback)).items():
            print(view, *(round(1000 * max(column)) for column in zip(*times, strict=True)))
