"""One target's transactional outbox, in SQLite. Threads and processes may share it."""

import fcntl
import math
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from analytics.api.alerts import Alert
from analytics.core.times import DAY
from replay.core.errors import InputError

RETENTION_SECONDS = 35 * DAY  # before the watermark, of the ids that prevent a second delivery

# `body` becomes null once the alert's `cleared` is sent.
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS alerts (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    timestamp REAL NOT NULL,
    body BLOB,
    is_pending INTEGER NOT NULL DEFAULT 1,
    UNIQUE (id, state)
);
CREATE INDEX IF NOT EXISTS pending_alerts ON alerts (sequence) WHERE is_pending;
CREATE TABLE IF NOT EXISTS watermark (timestamp REAL NOT NULL);
"""


class Outbox:
    """It is in memory if `path` is None. Its methods raise `sqlite3.Error`."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._lock = path, threading.RLock()
        if path:
            try:
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.touch(0o600)
            except OSError as error:
                raise InputError(f"Cannot create the outbox {path}: {error.strerror}.") from None
        self._connection = sqlite3.connect(
            path or ":memory:", isolation_level="IMMEDIATE", check_same_thread=False
        )
        try:
            self._connection.executescript(_SCHEMA)
        except sqlite3.Error as error:
            self.close()
            raise InputError(f"Cannot open the outbox {path}: {error}. Move it away.") from None

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        """Every write must be within one."""
        with self._lock, self._connection:
            yield

    @contextmanager
    def lock_sending(self) -> Iterator[None]:
        """Exclude the other processes that send from this outbox."""
        if self.path is None:
            yield
            return
        with self.path.with_suffix(".lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def get_watermark(self) -> float:
        """Return the stream time before which every alert was added, or infinity at first."""
        rows = self._execute_sql("SELECT timestamp FROM watermark")
        return rows[0][0] if rows else math.inf

    def set_watermark(self, timestamp: float) -> None:
        self._execute_sql("REPLACE INTO watermark (rowid, timestamp) VALUES (1, ?)", timestamp)
        self._execute_sql(
            "DELETE FROM alerts WHERE id IN "
            "(SELECT id FROM alerts WHERE state = 'cleared' AND NOT is_pending AND timestamp < ?)",
            timestamp - RETENTION_SECONDS,
        )

    def add_alert(self, alert: Alert) -> None:
        """Ignores a repeat, and a cleared alert whose raise was never added."""
        self._execute_sql(
            "INSERT OR IGNORE INTO alerts (id, state, timestamp, body) "
            "SELECT ?, ?, ?, ? WHERE ? OR EXISTS (SELECT 1 FROM alerts WHERE id = ?)",
            *(alert.id, alert.state, alert.time.timestamp(), msgspec.json.encode(alert)),
            *(alert.state == "raised", alert.id),
        )

    def replace_alert(self, sequence: int, alert: Alert) -> None:
        body = msgspec.json.encode(alert)
        self._execute_sql("UPDATE alerts SET body = ? WHERE sequence = ?", body, sequence)

    def mark_sent(self, sequence: int, alert: Alert) -> None:
        self._execute_sql("UPDATE alerts SET is_pending = 0 WHERE sequence = ?", sequence)
        if alert.state == "cleared":
            self._execute_sql("UPDATE alerts SET body = NULL WHERE id = ?", alert.id)

    def count_pending(self) -> int:
        return int(self._execute_sql("SELECT count(*) FROM alerts WHERE is_pending")[0][0])

    def get_pending(self, after_sequence: int = 0, limit: int = -1) -> dict[int, Alert]:
        """Return the unsent alerts by sequence number, in order."""
        condition = "is_pending AND sequence > ? ORDER BY sequence LIMIT ?"
        return self._select_alerts(condition, after_sequence, limit)

    def get_open_alerts(self) -> list[Alert]:
        condition = "id NOT IN (SELECT id FROM alerts WHERE state = 'cleared') ORDER BY sequence"
        return list(self._select_alerts(condition).values())

    def _select_alerts(self, condition: str, *parameters: object) -> dict[int, Alert]:
        sql = f"SELECT sequence, body FROM alerts WHERE {condition}"
        rows = self._execute_sql(sql, *parameters)
        return {sequence: msgspec.json.decode(body, type=Alert) for sequence, body in rows}

    def _execute_sql(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()
