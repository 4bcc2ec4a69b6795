"""One background analysis of the input, shared by any number of viewers."""

import shutil
import threading
from typing import Self

from replay.core.worker_process import WorkerProcess
from replay.engine.config import ReplayConfig
from replay.engine.snapshot_blocks import SnapshotPage
from replay.engine.updates import LiveStatus
from replay.playback.analysis_worker import (
    AnalysisFinished,
    HiddenKeysChanged,
    RecordingInfo,
    SnapshotLogReset,
    WarmUpProgress,
    WorkerMessage,
    run_analysis_worker,
)
from replay.playback.snapshot_log import SnapshotLog

NICENESS = 10  # rendering and key handling take priority over analysis


class Playback:
    """A listener thread updates the attributes from the worker's messages; any thread may read."""

    def __init__(self, config: ReplayConfig) -> None:
        self.config = config
        self.snapshot_log = SnapshotLog()
        self.import_progress = self.warm_up_progress = 0.0  # completed fractions
        self.recording: RecordingInfo | None = None
        self.status: LiveStatus | None = None  # None unless the source is live
        self.error_message: str | None = None
        self._listener = threading.Thread(target=self._receive_messages, daemon=True)

    def __enter__(self) -> Self:
        self.worker = WorkerProcess(run_analysis_worker, self.config, niceness=NICENESS)
        self._listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._listener.join()
        self.worker.connection.close()
        self.snapshot_log.close()

    def stop(self) -> None:
        self.worker.stop()
        if self.status and self.recording:  # a killed worker leaves its live store behind
            shutil.rmtree(self.recording.store.lease.directory, ignore_errors=True)

    def _receive_messages(self) -> None:
        while not (self.snapshot_log.is_complete or self.error_message):
            try:
                message = self.worker.connection.recv()
            except EOFError, OSError:
                message = AnalysisFinished("the analysis was killed, possibly for lack of memory")
            try:
                self._handle_message(message)
            except OSError as error:
                reason = error.strerror
                self.error_message = (
                    f"cannot write to the temporary directory: {reason}; set TMPDIR"
                )

    def _handle_message(self, message: WorkerMessage) -> None:
        match message:
            case SnapshotPage():
                self.snapshot_log.append_page(message)
            case RecordingInfo():
                self.recording = message
            case WarmUpProgress(fraction):
                self.warm_up_progress = fraction
            case LiveStatus():
                self.status = message
                self.snapshot_log.live_timestamp = message.live_timestamp
            case HiddenKeysChanged(hidden_keys):
                self.snapshot_log.set_hidden_keys(hidden_keys)
            case SnapshotLogReset():
                self.status, self.snapshot_log = None, SnapshotLog()
            case AnalysisFinished(error_message):
                self.error_message, self.snapshot_log.is_complete = (
                    error_message,
                    error_message is None,
                )
            case _:
                self.import_progress = message
