"""A synthetic recording of the fictional city of Riverton, and the simulator that generates it.

Every command imports this module, so it must not import `samples.simulator`.
"""

from datetime import UTC, datetime
from pathlib import Path

RECORDING = Path(__file__).with_name("riverton.csv.zst")
FOLLOWS = Path(__file__).with_name("riverton-follows.csv.zst")
GROUND_TRUTH = Path(__file__).with_name("planted.json")

# The recording is the simulator's last seven days. More history would delay the demo's start.
RECORDING_START = datetime(2024, 5, 11, tzinfo=UTC)
# Just before the "bridge collision" event, which breaks, raises an alert and develops within three
# seconds of playback.
DEMO_START = datetime(2024, 5, 14, 17, 15, tzinfo=UTC)
DEMO_SPEED = 400  # stream seconds per wall-clock second
