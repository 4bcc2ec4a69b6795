"""The snapshots of a recording, computed once and then read from the cache.

An entry holds the unredacted snapshots from the start of the warm-up on. No snapshot depends on a
later post, so it serves every period that it covers. A masked recording has new pseudonyms in
each run, and is never cached.
"""

import hashlib
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import msgspec
import polars as pl
lazy import numpy as np

from replay.core.prefetch import prefetch_items
from replay.engine.config import ReplayConfig
from replay.engine.snapshot_blocks import SnapshotBlock
from replay.store.cache import hash_source_code
from replay.store.cached_records import RecordWriter, list_metadata, open_records
from replay.store.store import Store
lazy from replay.engine.added_rules import IdleStepAlertError, RuleSeriesMerger
lazy from replay.engine.driver import replay_store


class _Coverage(msgspec.Struct, frozen=True):
    rule_keys: tuple[str, ...]
    end_timestamp: int


def iter_snapshot_blocks(
    store: Store, config: ReplayConfig, time_range: tuple[int, int] | None = None
) -> Generator[SnapshotBlock]:
    """Yield the snapshots of `replay_store`, which has the same parameters."""
    start, end = config.get_snapshot_range(store, time_range)
    for block in _load_or_compute_blocks(store, config, end):
        if selected := block.select_range(start, end):
            yield selected


def compute_output_key(store: Store, config: ReplayConfig, *parts: object) -> str | None:
    """Return the cache key of an output that `parts` derive from the snapshots; None if masked."""
    if config.pseudonymizer:
        return None
    period = config.start_timestamp, config.end_timestamp, config.only_after_deletion
    return compute_analysis_key(config, store.lease.directory.name, period, *parts)


def compute_analysis_key(config: ReplayConfig, *parts: object) -> str:
    """Hash `parts`, the filters and settings of `config`, and the code of the analysis."""
    settings = config.settings
    filters = config.languages, config.place, config.query
    prior = [
        (name, array.shape, _hash_bytes(array.tobytes())) for name, array in settings.prior.items()
    ]
    return _hash_value((parts, filters, replace(settings, prior={}), prior, _hash_code()))


def _load_or_compute_blocks(
    store: Store, config: ReplayConfig, end: int
) -> Iterator[SnapshotBlock]:
    """Yield the snapshots from the start of the warm-up to at least `end`."""
    if config.pseudonymizer:
        yield from _compute_blocks(store, config, 0, end)
        return
    coverage = _Coverage(tuple(map(_hash_value, config.settings.rules)), end)
    if config.prefer_whole_analysis:
        whole_config = replace(config, start_timestamp=None)
        if _find_usable_entries(_compute_key_prefix(store, whole_config, end), coverage):
            config = whole_config
    key_prefix = _compute_key_prefix(store, config, end)
    blocks = _compute_blocks(store, config, 0, end)
    for key, cached in _find_usable_entries(key_prefix, coverage):
        if (records := open_records(key)) is not None:
            cached_blocks = _decode_blocks(store, records, end)
            if cached.rule_keys == coverage.rule_keys:
                yield from cached_blocks
                return
            blocks = _add_rules(store, config, cached_blocks, cached.rule_keys, end)
            break
    with RecordWriter(key_prefix + _hash_value(coverage), msgspec.json.encode(coverage)) as writer:
        for block in blocks:
            if writer.is_active:
                writer.write_record(block.encode_record())
            yield block


def _compute_key_prefix(store: Store, config: ReplayConfig, end: int) -> str:
    """Hash all that determines the snapshots, except the rules."""
    cutoff = config.end_timestamp
    splits_last_step = cutoff is not None and cutoff < end and store.count_posts(cutoff, end)
    return compute_analysis_key(
        replace(config, settings=replace(config.settings, rules=())),
        store.lease.directory.name,
        config.get_warm_up_start(store),
        cutoff if splits_last_step else None,
    )


def _find_usable_entries(key_prefix: str, requested: _Coverage) -> list[tuple[str, _Coverage]]:
    """Return the entries that cover the period with a subset of the rules, the closest first."""
    entries = []
    for key, metadata in list_metadata(key_prefix):
        with suppress(msgspec.DecodeError):
            cached = msgspec.json.decode(metadata, type=_Coverage)
            is_subset = set(cached.rule_keys) <= set(requested.rule_keys)
            if is_subset and cached.end_timestamp >= requested.end_timestamp:
                entries.append((key, cached))
    return sorted(
        entries, key=lambda e: (e[1].rule_keys != requested.rule_keys, -len(e[1].rule_keys))
    )


def _decode_blocks(store: Store, records: Iterator[bytes], end: int) -> Iterator[SnapshotBlock]:
    for record in records:
        block = SnapshotBlock.from_records(store, [record]).select_range(0, end)
        if block is None:
            return
        yield block


def _compute_blocks(
    store: Store, config: ReplayConfig, start: int, end: int
) -> Iterator[SnapshotBlock]:
    """The engine runs one batch ahead of the caller, which compresses and encodes the blocks."""
    for snapshots in prefetch_items(filter(len, replay_store(store, config, (start, end)))):
        yield SnapshotBlock.from_frame(store, snapshots)


def _add_rules(
    store: Store,
    config: ReplayConfig,
    blocks: Iterator[SnapshotBlock],
    cached_rule_keys: tuple[str, ...],
    end: int,
) -> Iterator[SnapshotBlock]:
    rules_by_key = {_hash_value(rule): rule for rule in config.settings.rules}
    merger = RuleSeriesMerger(store, config, [rules_by_key[key] for key in cached_rule_keys])
    merged_until = 0
    try:
        for block in blocks:
            yield SnapshotBlock.from_frame(store, merger.merge_series(block.frame))
            merged_until = block.get_time_range()[1]
        merger.check_trailing_steps(end)
    except IdleStepAlertError:
        yield from _compute_blocks(store, config, merged_until, end)


@cache
def _hash_code() -> tuple[bytes, str, str]:
    return hash_source_code(("analytics", "replay")), pl.__version__, np.__version__


def _hash_value(value: object) -> str:
    return _hash_bytes(repr(value).encode())


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
