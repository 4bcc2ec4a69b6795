"""`python -m samples` regenerates the sample recording, its follow graph and its ground truth."""

from pathlib import Path

import polars as pl
from msgspec import structs

from samples import FOLLOWS, GROUND_TRUTH, RECORDING, RECORDING_START
from samples.simulator import simulate_stream

ZSTD_LEVEL = 19  # the highest regular level: slow to compress, but no slower to decompress


def write_csv(table: pl.DataFrame, path: Path) -> None:
    table.write_csv(
        path, compression="zstd", compression_level=ZSTD_LEVEL, datetime_format="%Y-%m-%dT%H:%M:%SZ"
    )


def main() -> None:
    simulation = simulate_stream()
    posts = simulation.posts.filter(pl.col("time") >= RECORDING_START)
    posts = posts.with_columns(pl.col("links").list.join(" ").replace("", None))
    write_csv(posts, RECORDING)
    write_csv(simulation.follows, FOLLOWS)
    events = [event for event in simulation.ground_truth.events if event.onset >= RECORDING_START]
    structs.replace(simulation.ground_truth, events=tuple(events)).write(GROUND_TRUTH)
    print(f"{len(posts):,} posts in {RECORDING} ({RECORDING.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
