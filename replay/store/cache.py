"""The cache directory of imports and analyses: private, limited in size, and safe to delete."""

import atexit
import fcntl
import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from replay.store.checksums import verify_checksums, write_checksums

MAX_CACHE_BYTES = 5 << 30  # about twenty million tweets

_INCOMPLETE_PREFIX = "new-"


class DirectoryLease:
    """A shared lock that prevents eviction. Unpickling takes the lock again."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        descriptor = os.open(directory, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_SH)

    def __reduce__(self) -> tuple[type[DirectoryLease], tuple[Path]]:
        return DirectoryLease, (self.directory,)


def get_cache_directory() -> Path:
    return platformdirs.user_cache_path("trendtop") / "recordings"


def hash_source_code(package_names: Iterable[str]) -> bytes:
    """Return the SHA-256 of every source and data file in the packages and their subpackages.

    Raises `ModuleNotFoundError` for a package with no files, so a rename cannot go unnoticed.
    """
    digest = hashlib.sha256()
    for name in package_names:
        spec = find_spec(name)
        directories = (spec and spec.submodule_search_locations) or ()
        paths = (path for directory in directories for path in Path(directory).rglob("*.*"))
        files = sorted(path for path in paths if path.parent.name != "__pycache__")
        if not files:
            raise ModuleNotFoundError(f"package {name!r} has no source files to hash", name=name)
        for file in files:
            digest.update(file.read_bytes())
    return digest.digest()


def create_incomplete_entry() -> DirectoryLease:
    """Create a private directory in the cache, or a temporary one if the cache is not writable."""
    return _create_leased_directory(get_cache_directory())


def publish_entry(
    lease: DirectoryLease, key: str, known_checksums: Mapping[str, str] | None = None
) -> bool:
    """Rename an incomplete entry to `key`, so that no process sees it half written.

    Returns False if another process has an entry `key` open; a later trim evicts this copy.
    """
    write_checksums(lease.directory, known_checksums)
    target = lease.directory.with_name(key)
    remove_unless_leased(target)  # a corrupt or outdated entry
    with suppress(OSError):
        lease.directory = lease.directory.rename(target)
    trim_cache()
    return lease.directory == target


def open_entry(key: str) -> DirectoryLease | None:
    """Return None if the entry is missing or fails its checksums."""
    try:
        lease = DirectoryLease(get_cache_directory() / key)
    except OSError:
        return None
    if not verify_checksums(lease.directory):
        return None
    with suppress(OSError):
        os.utime(lease.directory)  # for least-recently-used eviction
    return lease


def create_live_directory() -> DirectoryLease:
    """Like `create_incomplete_entry`, but outside the cache: a live store cannot be rebuilt."""
    _trim_directory(_get_live_root(), max_bytes=-1)  # the directories of killed runs
    return _create_leased_directory(_get_live_root())


def _get_live_root() -> Path:
    return platformdirs.user_state_path("trendtop") / "live"


def _create_leased_directory(root: Path) -> DirectoryLease:
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _lock_directory(root, fcntl.LOCK_SH):  # blocks `trim_cache` until the lease exists
            return DirectoryLease(Path(tempfile.mkdtemp(prefix=_INCOMPLETE_PREFIX, dir=root)))
    except OSError:
        return create_temporary_directory()


def create_temporary_directory() -> DirectoryLease:
    """Create a private directory that is deleted when this process exits."""
    root = tempfile.mkdtemp(prefix="trendtop-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return DirectoryLease(Path(tempfile.mkdtemp(dir=root)))


def trim_cache(max_bytes: int = MAX_CACHE_BYTES) -> int:
    """Evict incomplete and least recently used entries. Returns the bytes freed."""
    return _trim_directory(get_cache_directory(), max_bytes)


def _trim_directory(root: Path, max_bytes: int) -> int:
    freed_bytes = 0
    with suppress(OSError), _lock_directory(root, fcntl.LOCK_EX):
        entries = sorted(root.iterdir(), key=lambda entry: entry.stat().st_mtime)
        sizes = {entry: _get_directory_size(entry) for entry in entries}
        for entry, size in sizes.items():
            is_over_limit = sum(sizes.values()) - freed_bytes > max_bytes
            is_incomplete = entry.name.startswith(_INCOMPLETE_PREFIX)
            if (is_incomplete or is_over_limit) and remove_unless_leased(entry):
                freed_bytes += size
    return freed_bytes


def clear_cache() -> int:
    """Evict every entry that is not open. Returns the bytes freed."""
    return trim_cache(max_bytes=-1) + _trim_directory(_get_live_root(), max_bytes=-1)


def remove_unless_leased(directory: Path) -> bool:
    with suppress(OSError), _lock_directory(directory, fcntl.LOCK_EX | fcntl.LOCK_NB):
        shutil.rmtree(directory)
        return True
    return False


@contextmanager
def _lock_directory(directory: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def _get_directory_size(directory: Path) -> int:
    with suppress(OSError):
        return sum(file.stat().st_size for file in directory.iterdir())
    return 0
