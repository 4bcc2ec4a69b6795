"""Imported recordings: sorted, deduplicated posts in a Parquet cache."""

from replay.core.read_options import ReadOptions
from replay.store.cache import clear_cache
from replay.store.loader import open_store
from replay.store.store import Store

__all__ = ["ReadOptions", "Store", "clear_cache", "open_store"]
