"""The process that fits the account models, so that fitting never blocks a viewer."""

from collections.abc import Callable
from functools import cache
from multiprocessing.connection import Connection
from threading import Lock
from typing import Literal

import polars as pl

from replay.core.errors import InputError
from replay.core.worker_process import WorkerProcess
from replay.engine.config import ReplayConfig
from replay.lookups.accounts.predictions import AccountPredictions
from replay.store.store import Store
lazy from replay.lookups.accounts.model_cache import AccountModelCache  # only the child needs SciPy

type PredictionKind = Literal["next_participants", "profile", "followers"]

NICENESS = 15  # a lower priority than the analysis process


class ModelWorker:
    """Shared by all viewers. Starts its process at first use and runs requests serially."""

    def __init__(self, config: ReplayConfig) -> None:
        self._config = config
        self._request_lock, self._process_lock = Lock(), Lock()
        self._process: WorkerProcess[ReplayConfig] | None = None
        self._is_stopped = False

    def request_predictions(
        self, kind: PredictionKind, store: Store, timestamp: int, subject: str | pl.DataFrame
    ) -> AccountPredictions:
        """Block until the result is ready. `subject` is an account name or a participants frame."""
        with self._request_lock:
            try:
                connection = self._ensure_started()
                connection.send((kind, store, timestamp, subject))
                predictions: AccountPredictions = connection.recv()
            except EOFError, OSError:
                self.kill_process()
                return AccountPredictions(error_message="The model process stopped; out of memory?")
            return predictions

    def stop(self) -> None:
        self._is_stopped = True
        self.kill_process()

    def _ensure_started(self) -> Connection:
        with self._process_lock:
            if self._is_stopped:
                raise EOFError
            if self._process is None:
                self._process = WorkerProcess(_serve_requests, self._config, niceness=NICENESS)
            return self._process.connection

    def kill_process(self) -> None:
        """Free the process's memory. Unless stopped, the next request starts a new one."""
        with self._process_lock:
            if self._process:
                self._process.stop(timeout_seconds=0)
                self._process = None


def _serve_requests(config: ReplayConfig, connection: Connection) -> None:
    get_model_cache = cache(lambda: AccountModelCache(config))  # retried after an exception
    handlers: dict[PredictionKind, Callable[..., AccountPredictions]] = {
        "next_participants": AccountModelCache.predict_participants,
        "profile": AccountModelCache.describe_account,
        "followers": AccountModelCache.predict_followers,
    }
    while True:
        # An exception's text may contain a path or a name, which a remote viewer must not see.
        try:
            kind, *arguments = connection.recv()
            result = handlers[kind](get_model_cache(), *arguments)
        except EOFError:
            return
        except InputError:
            message = "The follow graph is unreadable; run 'trendtop follows' for details."
            result = AccountPredictions(error_message=message)
        except (Exception, pl.exceptions.PanicException) as error:
            result = AccountPredictions(error_message=f"Model fit failed: {type(error).__name__}.")
        connection.send(result)
