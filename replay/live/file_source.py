"""Follows growing files and directories through log rotation. Files are identified by inode."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from replay.core.errors import InputError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import format_input_path
from replay.live.file_tail import Chunk, FileId, FilePosition, FileTail, get_file_id
from replay.live.rotation import RotatingLog
from replay.sources.archives import list_files
from replay.sources.file_prefix import FilePrefix

IDLE_TIMEOUT_SECONDS = 60  # without a write, before a file is closed to save descriptors
MAX_LISTING_TIME_FRACTION = 0.05  # throttles the listing of a large directory


class FileState(msgspec.Struct, frozen=True):
    position: FilePosition  # of the first record that has not been read
    size_bytes: int
    mtime_ns: int


class FileSource:
    has_ended = False

    def __init__(
        self,
        paths: Sequence[Path],
        saved_positions: Mapping[int, FilePosition] | None = None,
        save_time_ns: int | None = None,
    ) -> None:
        """`saved_positions` is the `positions` property of an earlier run, at `save_time_ns`."""
        self._paths, self._saved_positions = paths, dict(saved_positions or {})
        self._tails: dict[FileId, FileTail] = {}
        self._closed_files: dict[FileId, tuple[int, FilePosition]] = {}  # (mtime in ns, position)
        self._active_ids: set[FileId] = set()  # explicit paths and the newest file; never closed
        self._next_listing_time = 0.0
        self.last_write_time = 0.0  # of the history
        for path in paths:
            list_files(path)  # raises InputError if it is missing
        read_time_ns = save_time_ns if saved_positions else None
        self._logs = [RotatingLog(path, read_time_ns) for path in paths if path.is_file()]
        self._notes: set[str] = set()
        for log in self._logs if saved_positions else ():
            self._resume_log(log)

    @property
    def has_backlog(self) -> bool:
        return any(tail.has_backlog for tail in self._tails.values())

    @property
    def positions(self) -> dict[int, FilePosition]:
        """Resume positions by inode."""
        return (
            self._saved_positions
            | {inode: position for (_, inode), (_, position) in self._closed_files.items()}
            | {inode: tail.resume_position for (_, inode), tail in self._tails.items()}
        )

    def take_history(self) -> dict[str, FilePrefix]:
        """Return the current content by file name. `read_new_data` continues after it."""
        history = {}
        for file_id, (path, stat) in self._list_files().items():
            tail = self._open_tail(path, stat)
            self.last_write_time = max(self.last_write_time, stat.st_mtime)
            size = tail.skip_history(is_finished := self._is_finished(file_id, stat))
            if is_finished:
                self._close_tail(file_id, stat)
            if size:
                history[tail.name] = FilePrefix(path if is_finished else tail.file, size)
        return history

    def get_file_states(self) -> dict[str, FileState]:
        """Return the state of each input file by its absolute path."""
        positions = self.positions
        return {
            format_input_path(path.absolute()): FileState(
                positions.get(stat.st_ino, FilePosition()), stat.st_size, stat.st_mtime_ns
            )
            for path, stat in self._list_files().values()
        }

    def seek_to(self, states: Mapping[str, FileState]) -> bool:
        """Continue at `states`, from `get_file_states`, and read any other file from its start.

        Returns False if a file has changed other than by growing.
        """
        self.close()
        self._tails, self._closed_files, self._next_listing_time = {}, {}, 0
        for file_id, (path, stat) in self._list_files().items():
            self.last_write_time = max(self.last_write_time, stat.st_mtime)
            if (state := states.get(format_input_path(path.absolute()))) is None:
                continue
            if stat.st_mtime_ns != state.mtime_ns and stat.st_size <= state.size_bytes:
                return False
            self._closed_files[file_id] = state.mtime_ns, state.position
            is_read = state.position.offset == stat.st_size
            is_closed = is_read and self._is_finished(file_id, stat)
            if not is_closed and self._open_tail(path, stat).offset != state.position.offset:
                return False
        return True

    def get_open_prefixes(self) -> dict[str, FilePrefix]:
        """Return what has been read of each open file, by its name."""
        return {tail.name: FilePrefix(tail.file, tail.offset) for tail in self._tails.values()}

    def restart_reading(self) -> None:
        self._closed_files.clear()
        for tail in self._tails.values():
            tail.restart_reading()

    def read_new_data(self, counters: ImportCounters) -> Iterator[Chunk]:
        """Read files in order of modification time, which approximates the order of their posts."""
        for log in self._logs:
            self._check_rotation(log)
        counters.notes |= self._notes
        self._notes.clear()
        changed_files = self._find_changed_files()
        stats = {file_id: tail.get_stat() for file_id, tail in self._tails.items()}
        stats |= {file_id: stat for file_id, (_, stat) in changed_files.items()}
        log_ids = {log.file_id for log in self._logs}
        for file_id in sorted(stats, key=lambda key: (stats[key].st_mtime_ns, key in log_ids)):
            stat = stats[file_id]
            try:
                tail = self._tails.get(file_id) or self._open_tail(*changed_files[file_id])
            except OSError as error:
                counters.record_skip(f"file that cannot be opened ({error.strerror})")
                self._closed_files[file_id] = stat.st_mtime_ns, FilePosition()
                continue
            if tail.is_replaced:
                self._next_listing_time = 0  # a directory may have a new copy
                if file_id in log_ids:
                    return  # the next `_check_rotation` needs its position
            yield from tail.read_block(counters)
            if tail.has_backlog:
                self._next_listing_time = 0  # else a newer open file is read before unopened ones
                return
            if self._is_finished(file_id, stat):
                # A partial JSON line is detectable, so it waits unless the file was deleted.
                if not (tail.is_json and stat.st_nlink):
                    yield from tail.flush()
                self._close_tail(file_id, stat)

    def close(self) -> None:
        for tail in self._tails.values():
            tail.file.close()

    def _resume_log(self, log: RotatingLog) -> None:
        positions = dict(self._saved_positions)
        last_inode = next(reversed(positions), 0)
        if self._open_tail(log.path, log.path.stat()).offset:
            del positions[log.file_id[1]]
        self._open_rotated_files(log, positions)
        self._note_missing_copy(log, positions.get(last_inode))

    def _check_rotation(self, log: RotatingLog) -> None:
        try:
            stat = log.path.stat()
        except OSError:  # the path is briefly missing during rotation
            return
        tail, inode = self._tails.get(log.file_id), log.file_id[1]
        is_truncated = tail is not None and tail.is_replaced
        if is_truncated or get_file_id(stat) != log.file_id:
            # A renamed file is still open. A truncated or deleted one may continue in a copy.
            has_moved = tail and (is_truncated or not tail.get_stat().st_nlink)
            positions = {inode: tail.resume_position} if tail and has_moved else {}
            self._open_rotated_files(log, positions)
            if tail and is_truncated:
                self._note_missing_copy(log, positions.get(inode))
                tail.restart_reading()
            elif has_moved and not positions:
                self._tails.pop(log.file_id).file.close()
            self._next_listing_time = 0
        log.file_id, log.read_time_ns = get_file_id(stat), stat.st_mtime_ns

    def _open_rotated_files(self, log: RotatingLog, positions: dict[int, FilePosition]) -> None:
        open_ids = {*self._tails, *self._list_files()}
        tails = log.open_unread_files(positions, open_ids)
        # Prepended, so that the last of `positions` is the log's own.
        self._tails = {get_file_id(tail.get_stat()): tail for tail in tails} | self._tails

    def _note_missing_copy(self, log: RotatingLog, position: FilePosition | None) -> None:
        if position and position.offset:
            self._notes.add(
                f"{format_input_path(log.path)} was replaced, and no rotated copy was found. "
                "Any posts that had not been read from it are missing."
            )

    def _is_finished(self, file_id: FileId, stat: os.stat_result) -> bool:
        is_idle = time.time() - stat.st_mtime > IDLE_TIMEOUT_SECONDS
        return is_idle and file_id not in self._active_ids

    def _find_changed_files(self) -> dict[FileId, tuple[Path, os.stat_result]]:
        """Return new and modified files that are not open, and drop the state of deleted ones."""
        if (start := time.monotonic()) < self._next_listing_time:
            return {}
        files = self._list_files()
        self._next_listing_time = start + (time.monotonic() - start) / MAX_LISTING_TIME_FRACTION
        for inode in self._saved_positions.keys() - {inode for _, inode in files}:
            del self._saved_positions[inode]
        for file_id in self._closed_files.keys() - files.keys():
            del self._closed_files[file_id]
        return {
            file_id: (path, stat)
            for file_id, (path, stat) in files.items()
            if file_id not in self._tails
            and self._closed_files.get(file_id, [None])[0] != stat.st_mtime_ns
        }

    def _list_files(self) -> dict[FileId, tuple[Path, os.stat_result]]:
        files = {}
        for root in self._paths:
            with suppress(InputError, OSError):  # a path is briefly missing during rotation
                for path in list_files(root):
                    with suppress(OSError):
                        stat = path.stat()
                        files[get_file_id(stat)] = path, stat
        self._active_ids = {file_id for file_id, (path, _) in files.items() if path in self._paths}
        self._active_ids.update(sorted(files, key=lambda key: files[key][1].st_mtime_ns)[-1:])
        return files

    def _open_tail(self, path: Path, stat: os.stat_result) -> FileTail:
        file_id, name = get_file_id(stat), format_input_path(path)
        saved_position = self._saved_positions.pop(stat.st_ino, None)
        _, position = self._closed_files.pop(file_id, (0, saved_position))
        self._tails[file_id] = FileTail(name, path.open("rb", buffering=0), position)
        return self._tails[file_id]

    def _close_tail(self, file_id: FileId, stat: os.stat_result) -> None:
        tail = self._tails.pop(file_id)
        self._closed_files[file_id] = stat.st_mtime_ns, tail.resume_position
        tail.file.close()
