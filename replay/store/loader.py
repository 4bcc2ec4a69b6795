"""Opens a recording from the cache, and imports it on a cache miss."""

import errno
import hashlib
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import msgspec
import polars as pl

from analytics.core.schema import POST_SCHEMA
from replay.core.errors import InputError
from replay.core.import_statistics import ImportSummary
from replay.core.read_options import STDIN, ReadOptions, format_input_path
from replay.store import cache
from replay.store.store import Partition, Store
lazy from replay.sources.archives import list_files
lazy from replay.store.importer import InputFiles, ProgressCallback, import_posts

MANIFEST_FILE = "manifest.json"
HASHED_HEAD_BYTES = 1 << 16  # of each file, in case two writes have the same modification time
# The code that determines the result of an import. It is part of the cache key.
IMPORTER_PACKAGES = (
    *("analytics.core", "analytics.text"),
    *("replay.core", "replay.formats", "replay.readers", "replay.sources", "replay.store"),
)


def open_store(
    paths: Sequence[Path],
    options: ReadOptions | None = None,
    on_progress: ProgressCallback | None = None,
) -> Store:
    """`paths` are files, directories, or "-" for standard input."""
    options = options or ReadOptions()
    validate_read_options(options)
    on_progress = on_progress or (lambda fraction: None)
    with translate_os_errors(), TemporaryDirectory(prefix="trendtop-") as spool_name:
        spool = Path(spool_name)
        inputs = {
            format_input_path(path): _list_inputs(path, spool) for path in dict.fromkeys(paths)
        }
        key = _compute_cache_key(inputs, options, spool)
        store = _load_from_cache(key) or _import_into_cache(key, inputs, options, on_progress)
    on_progress(1)
    return store


@contextmanager
def translate_os_errors() -> Iterator[None]:
    """Raise `InputError` for an unreadable file or a full disk."""
    try:
        yield
    except OSError as error:
        if error.filename and error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(f"{error.filename}: {error.strerror}. Check the file.") from None
        if isinstance(error, FileNotFoundError):  # from polars, which sets no `filename`
            raise InputError("The stored posts were deleted while in use. Restart.") from None
        raise InputError(
            f"The posts could not be stored ({error.strerror or error}). "
            "Free some disk space, or set XDG_CACHE_HOME to a directory on another disk."
        ) from None


def validate_read_options(options: ReadOptions) -> None:
    for field in options.columns:
        if field not in POST_SCHEMA:
            raise InputError(
                f"--column has no field {field!r}. Use one of: {', '.join(POST_SCHEMA)}."
            )
    try:
        b"a".decode(options.encoding or "utf-8", "replace")
    except LookupError:
        raise InputError(f"Unknown encoding {options.encoding!r}. Try one like cp1251.") from None


def _list_inputs(path: Path, spool: Path) -> dict[str, Path]:
    is_stdin = path == STDIN
    if not is_stdin and not path.is_fifo():
        return {format_input_path(file): file for file in list_files(path)}
    # A pipe can be read only once, and archives need to seek.
    copy_path = spool / uuid4().hex
    with (
        nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as pipe,
        copy_path.open("wb") as output,
    ):
        shutil.copyfileobj(pipe, output)
    return {format_input_path(path): copy_path}


def _compute_cache_key(
    inputs: Mapping[str, Mapping[str, Path]], options: ReadOptions, spool: Path
) -> str:
    """Hash the input files, the read options and the importer's source code."""
    digest = hashlib.sha256(repr((options, pl.__version__)).encode())
    digest.update(cache.hash_source_code(IMPORTER_PACKAGES))
    for files in inputs.values():
        for name, path in files.items():
            with path.open("rb") as file:
                if path.parent == spool:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
                    continue
                stat = path.stat()
                metadata = name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
                digest.update(repr(metadata).encode() + file.read(HASHED_HEAD_BYTES))
    return digest.hexdigest()[:32]


def _load_from_cache(key: str) -> Store | None:
    if (lease := cache.open_entry(key)) is None:
        return None
    try:
        manifest = (lease.directory / MANIFEST_FILE).read_bytes()
        summary, partitions = msgspec.json.decode(
            manifest, type=tuple[ImportSummary, tuple[Partition, ...]]
        )
    except OSError, msgspec.DecodeError:
        return None
    return Store(summary, partitions, lease)


def _import_into_cache(
    key: str, inputs: InputFiles, options: ReadOptions, on_progress: ProgressCallback
) -> Store:
    lease = cache.create_incomplete_entry()
    try:
        summary, partitions = import_posts(inputs, options, lease.directory, on_progress)
        (lease.directory / MANIFEST_FILE).write_bytes(msgspec.json.encode((summary, partitions)))
        cache.publish_entry(lease, key)
    except BaseException:
        shutil.rmtree(lease.directory, ignore_errors=True)
        raise
    return Store(summary, partitions, lease)
