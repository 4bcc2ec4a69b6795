"""Records a websocket on a background thread, while a monitor follows the output directory."""

import threading
import time
from typing import Self

from analytics.core.times import HOUR
from replay.core.errors import InputError
from replay.engine.config import RecorderConfig
from replay.live.recording.recorder import DirectoryLockedError, Recorder
from replay.live.recording.websocket import WebSocketSubscriber

RETRY_SECONDS = 5  # after a locked directory, a full disk or any other error
MAX_RESUME_AGE_SECONDS = HOUR  # a longer backlog would delay the live view, so it is skipped


class BackgroundRecorder:
    """While another recorder has locked the directory, this one retries until it gets the lock."""

    def __init__(self, config: RecorderConfig) -> None:
        self._config = config
        self._stop, self._first_attempt = threading.Event(), threading.Event()
        self.error_message = ""

    def __enter__(self) -> Self:
        self._config.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        threading.Thread(target=self._record_with_retries, daemon=True).start()
        self._first_attempt.wait()  # expired files must be deleted before the history is read
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()  # no join: the next run fetches unwritten messages again

    def _record_with_retries(self) -> None:
        while not self._stop.is_set():
            try:
                self._record_websocket()
            except DirectoryLockedError:
                self.error_message = ""
            except InputError as error:
                self.error_message = str(error)
            except OSError as error:
                self.error_message = f"cannot record: {error.strerror}"
            except Exception as error:  # otherwise the thread would die with no message
                self.error_message = f"cannot record: {type(error).__name__}: {error}"
            finally:
                self._first_attempt.set()
            self._stop.wait(RETRY_SECONDS)

    def _record_websocket(self) -> None:
        config = self._config
        durations = config.retention_seconds, config.default_retention_seconds
        with Recorder(config.directory, *durations) as recorder:
            write_time = max((path.stat().st_mtime for path in recorder.list_files()), default=0)
            is_recent = time.time() - write_time < MAX_RESUME_AGE_SECONDS
            self._first_attempt.set()
            resume = is_recent or not any(durations)
            subscriber = WebSocketSubscriber(config.url, recorder, self._set_error, resume)
            subscriber.record_until(self._stop)

    def _set_error(self, message: str) -> None:
        self.error_message = message
