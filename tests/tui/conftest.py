import asyncio
import time
from contextlib import ExitStack, asynccontextmanager
from functools import cache

import pytest
from textual.events import Key

from replay.engine.config import ReplayConfig
from replay.lookups.accounts.model_worker import ModelWorker
from replay.playback.playback import Playback
from tests.support.tui_recording import generate_tweets, write_jsonl
from tests.support.waiting import wait_until
from tui.app.monitor import MonitorApp
from tui.app.screen import REDRAW_DEBOUNCE_SECONDS
from tui.state.options import DisplayOptions


@pytest.fixture(scope="package")
def analyze_file(tmp_path_factory):
    """Return a function that runs the real worker on a file and returns the finished playback."""
    with pytest.MonkeyPatch.context() as patch, ExitStack() as playbacks:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))

        def run_analysis(path):
            playback = playbacks.enter_context(Playback(ReplayConfig((path,))))
            wait_until(lambda: playback.snapshot_log.is_complete or playback.error_message)
            assert playback.error_message is None
            return playback

        yield run_analysis


@pytest.fixture(scope="package")
def playback(analyze_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "posts.jsonl"
    return analyze_file(write_jsonl(path, generate_tweets(), '{"limit": {"track": 3}}\n{"cut\n'))


class MonitorDriver:
    """Sends keys to a running app and reads its screen."""

    def __init__(self, pilot):
        self.pilot, self.press, self.app = pilot, pilot.press, pilot.app
        self.screen, self.state = pilot.app.monitor_screen, pilot.app.state
        self.selections, self.cursor = self.state.selections, self.state.playback.cursor

    def get_text(self, selector=None):
        regions = [widget.region for widget in self.screen.query(selector) if widget.region]
        assert regions, f"no {selector} is visible"
        x, y, width, height = regions[0] if selector else self.screen.region
        strips = self.screen._compositor.render_strips()[y : y + height]
        return "\n".join(strip.crop(x, x + width).text for strip in strips)

    async def type_text(self, text):
        """Post all keys at once, as a slow connection delivers them."""
        for character in text:
            key = Key("enter", "\r") if character == "\n" else Key(character, character)
            self.app.post_message(key)
        await self.pilot.pause()

    async def wait_for_lookups(self):
        for _ in range(3):  # one result can start another lookup
            await asyncio.wrap_future(self.screen.lookups._executor._executor.submit(int))
            await self.pilot.pause(2 * REDRAW_DEBOUNCE_SECONDS)
        await self.pilot.pause()
        return self.get_text()

    async def wait_for_text(self, expected, selector=None, timeout_seconds=60):
        deadline = time.monotonic() + timeout_seconds
        await self.pilot.pause()
        while expected not in self.get_text(selector):
            assert time.monotonic() < deadline, f"{expected!r} not found in\n{self.get_text()}"
            await self.pilot.pause(0.01)
        return self.get_text(selector)


@pytest.fixture(scope="package")
def get_model_worker():
    """Return a function that gives each playback one worker, since it is slow to start."""
    with ExitStack() as workers:

        @cache
        def create_worker(playback):
            worker = ModelWorker(playback.config)
            workers.callback(worker.stop)
            return worker

        yield create_worker


@pytest.fixture
def open_monitor(playback, get_model_worker, monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)

    @asynccontextmanager
    async def run_app(
        start_time=None,
        size=(120, 40),
        source=playback,
        name="posts.jsonl",
        speed=600,
        expected_header="UTC",
        **kwargs,
    ):
        options = DisplayOptions(name, speed, start_time)
        app = MonitorApp(source, get_model_worker(source), options, **kwargs)
        app.state.playback.cursor.is_paused = True
        async with app.run_test(size=size) as pilot:
            driver = MonitorDriver(pilot)
            await driver.wait_for_text(expected_header, "Header")
            yield driver

    return run_app
