"""Progress through the posts that are analyzed before the first snapshot of a period."""

from collections.abc import Callable, Generator
from contextlib import closing

from replay.engine.analysis_cache import iter_snapshot_blocks
from replay.engine.config import ReplayConfig
from replay.engine.snapshot_blocks import SnapshotBlock
from replay.store.store import Store


def iter_blocks_after_warm_up(
    store: Store,
    config: ReplayConfig,
    on_warm_up: Callable[[float], None],
    time_range: tuple[int, int] | None = None,
) -> Generator[SnapshotBlock]:
    """Like `iter_snapshot_blocks`, and call `on_warm_up` with the warm-up's completed fraction."""
    start, end = config.get_snapshot_range(store, time_range)
    first = None
    with closing(iter_snapshot_blocks(store, config, (0, end))) as blocks:
        for block in blocks:
            if selected := block.select_range(start, end):
                yield selected
            else:
                block_start, block_end = block.get_time_range()
                first = first or block_start
                on_warm_up((block_end - first) / max(start - first, 1))
