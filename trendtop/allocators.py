"""Settings of the two memory allocators: jemalloc for polars, and the C library's for the rest."""

import ctypes
import os
import sys

# glibc's `mallopt` parameters. By default it unmaps most large arrays as soon as they are freed,
# and the page faults for the next ones take a tenth of an analysis. The mmap threshold is just
# above an input block; a higher one fragments the heap, which adds 100 MB to the peak.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC_OPTIONS = {_M_TRIM_THRESHOLD: 64 << 20, _M_MMAP_THRESHOLD: 9 << 20, _M_ARENA_MAX: 1}


def configure_allocators() -> None:
    """Call before polars is imported. One arena for all threads lowers peak memory by a sixth."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")
    for parameter, value in _MALLOC_OPTIONS.items():
        _call_glibc("mallopt", parameter, value)


def release_free_memory() -> None:
    """Return the free pages of the C heap to the operating system, as jemalloc does by itself."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(function_name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), function_name, None)):
        function(*arguments)
