"""Records a growing file, a directory or a pipe."""

import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from replay.core.errors import InputError, UnknownFormatError
from replay.core.import_statistics import ImportCounters
from replay.core.read_options import ReadOptions
from replay.live.file_source import FileSource
from replay.live.line_decoder import LineChunk, split_records
from replay.live.pipe_source import PipeSource, is_pipe
from replay.live.recording.recorder import Recorder, ResumeState
from replay.readers.post_tables import detect_csv_layout

FLUSH_INTERVAL_SECONDS = 0.25


def record_local_source(
    path: Path,
    recorder: Recorder,
    counters: ImportCounters,
    stop: threading.Event,
    on_note: Callable[[str], object],
) -> None:
    """Copy records from `path` to `recorder` until `stop` is set or a pipe reaches EOF."""
    positions = recorder.resume_state.positions
    source = (
        PipeSource(path)
        if is_pipe(path)
        else FileSource([path], positions, recorder.resume_time_ns)
    )
    partial_rows: dict[str, bytes] = {}
    headers: dict[str, bytes] = {}
    with closing(source):
        while not source.has_ended:
            is_stopping = stop.is_set()
            for chunk in source.read_new_data(counters):
                if not isinstance(chunk, LineChunk):
                    raise InputError(f"{chunk.name} is not JSON Lines or CSV. Replay it as it is.")
                data = partial_rows.pop(chunk.name, b"") + chunk.data.removesuffix(b"\n") + b"\n"
                records, partial_row = split_records(data, chunk.is_json)
                if partial_row:
                    partial_rows[chunk.name] = partial_row
                header = b"" if chunk.is_json else _get_header(chunk, headers)
                header_lines = header.splitlines(keepends=True)
                recorder.write_messages([row for row in records if row not in header_lines], header)
            while counters.notes:
                on_note(counters.notes.pop())
            if isinstance(source, FileSource) and not partial_rows:
                recorder.save_resume_state(ResumeState(positions=source.positions))
            # Drain the spool first, because a pipe cannot be read again.
            if is_stopping and not (source.has_backlog and is_pipe(path)):
                return
            if not (source.has_backlog or source.has_ended):
                stop.wait(FLUSH_INTERVAL_SECONDS)


def _get_header(chunk: LineChunk, headers: dict[str, bytes]) -> bytes:
    """Return the lines before the first CSV row. `headers` caches them across log rotation."""
    lines = chunk.head.splitlines(keepends=True)
    try:
        line_count = detect_csv_layout(chunk.head, ReadOptions()).header.line_count
        headers[chunk.name] = b"".join(lines[:line_count]) or headers.get(chunk.name, b"")
    except UnknownFormatError:  # the column names may need --column
        headers.setdefault(chunk.name, lines[0])
    return headers[chunk.name]
