"""Regenerates docs/screen.svg from the sample: python benchmarks/screenshot.py"""

import asyncio
import os
from pathlib import Path

from views import create_paused_app

import samples
from analytics.api.analyzer import AnalysisSettings
from analytics.core.times import MINUTE
from replay.engine.config import ReplayConfig
from replay.engine.priors import read_prior
from replay.playback.playback import Playback
from tui.formatting.export import use_system_fonts
from tui.state.options import DisplayOptions

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "screen.svg"
SIZE = (132, 38)
DEMO_OFFSET_SECONDS = 22 * MINUTE  # the event has developed and is still growing


async def capture_svg(playback: Playback) -> str:
    start_time = int(samples.DEMO_START.timestamp()) + DEMO_OFFSET_SECONDS
    options = DisplayOptions("Riverton (synthetic sample)", samples.DEMO_SPEED, start_time)
    with create_paused_app(playback, options) as app:
        async with app.run_test(size=SIZE) as pilot:
            while app.state.playback.cursor.seek_target is not None:
                if playback.error_message:
                    raise SystemExit(playback.error_message)
                await pilot.pause(0.1)
            await pilot.pause(5)  # for the lookups to finish
            await pilot.press("space")
            return app.export_screenshot()


if __name__ == "__main__":
    os.environ.update(COLORTERM="truecolor", NO_COLOR="")  # independent of the current terminal
    config = ReplayConfig((samples.RECORDING,), settings=AnalysisSettings(prior=read_prior()))
    with Playback(config) as playback:
        OUTPUT_PATH.write_text(use_system_fonts(asyncio.run(capture_svg(playback))), "utf-8")
