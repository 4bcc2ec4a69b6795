"""Random keys, clicks and resizes, sent in bursts as a slow connection delivers them."""

import random

from textual import events

from tests.support.tui_recording import TWO_EVENTS_TIME
from tui.actions.commands import COMMANDS

KEYS = [key for command in COMMANDS.values() for key in command.default_keys.split()]
KEYS += ["escape", "enter", "backspace", "ctrl+w", "f7"] * 2
INPUTS = [
    "ferry", "+10m", "-999999w", "9999-12-31", "0001-01-01", "12:40", "@", "#", "(", "\\", ",",
    "[/x]", "東京", "a=5", "coffee", "all posts", "\x1b[2J", "🔥" * 200, "", "hour",
]  # fmt: skip
SIZES = [1, 2, 7, 20, 24, 40, 64, 80, 120, 200]
CLICK = [events.MouseDown, events.MouseUp]
MOUSE_GESTURES = [CLICK, CLICK, [events.MouseScrollUp], [events.MouseScrollDown]]


async def send_random_input(pilot, seed, input_count):
    rng, app = random.Random(seed), pilot.app

    def post_key(key):
        app.post_message(events.Key(key, key if len(key) == 1 else None))

    for _ in range(input_count):
        sample = rng.random()
        if sample < 0.03:
            await pilot.resize_terminal(rng.choice(SIZES), min(rng.choice(SIZES), 60))
        elif sample < 0.25:
            x, y = rng.randrange(app.size.width), rng.randrange(app.size.height)
            for event_type in rng.choice(MOUSE_GESTURES) * rng.choice([1, 2]):
                app.post_message(event_type(None, x, y, 0, 0, 1, False, False, False))
        elif sample < 0.32:
            post_key(rng.choice("/swmt"))
            app.post_message(events.Paste(rng.choice(INPUTS)))
            post_key("enter")
        else:
            post_key(rng.choice(KEYS))
        if rng.random() < 0.2:
            await pilot.pause(0)
    await pilot.pause()


async def test_random_input_causes_no_error(open_monitor, playback, monkeypatch):
    async with open_monitor(TWO_EVENTS_TIME, speed=60) as monitor:
        with monkeypatch.context() as patch:
            patch.setattr(monitor.app, "exit", lambda: None)
            await send_random_input(monitor.pilot, seed=0, input_count=300)
        assert (playback.error_message, monitor.state.error_message) == (None, None)
        assert monitor.app.is_running
