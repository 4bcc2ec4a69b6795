"""Reads the tables of a SQLite database as chunks of string cells."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
lazy import sqlite3

from replay.core.errors import UnknownFormatError
from replay.sources.archives import ARCHIVE_ERRORS, SourceFile

_JOURNAL_MODE_BYTES = slice(18, 20)  # of the file header; 1 is a rollback journal and 2 is WAL


class SqliteDatabase:
    """A read-only connection, which is closed when the object is collected."""

    def __init__(self, file: SourceFile) -> None:
        path = getattr(file.stream, "name", None) if file.is_on_disk else None
        uri = ":memory:"
        if isinstance(path, str):
            # `immutable` creates no file beside the database, but would ignore a write-ahead log.
            has_log = Path(f"{Path(path).resolve()}-wal").exists()
            uri = f"{Path(path).resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
        with _translate_errors():
            self._connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
            weakref.finalize(self, self._connection.close)
            self._connection.text_factory = lambda data: data.decode(errors="replace")
            if uri == ":memory:":
                data = bytearray(file.stream.read())
                data[_JOURNAL_MODE_BYTES] = b"\1\1"  # an in-memory database cannot be in WAL mode
                self._connection.deserialize(data)

    def list_tables(self) -> dict[str, list[str]]:
        """Return the column names by table. Views and full-text indexes only repeat tables."""
        query = """
            SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
            WHERE t.type = 'table' AND substr(t.name, 1, 7) != 'sqlite_' ORDER BY t.name, c.cid"""
        tables: dict[str, list[str]] = {}
        with _translate_errors():
            for table, column in self._connection.execute(query):
                tables.setdefault(table, []).append(column)
        return tables

    def iter_rows(
        self, table: str, columns: list[str], batch_size: int
    ) -> Iterator[list[tuple[str | None, ...]]]:
        cells = ", ".join(f"CAST({_quote_name(column)} AS TEXT)" for column in columns)
        with _translate_errors():
            cursor = self._connection.execute(f"SELECT {cells} FROM {_quote_name(table)}")
            while rows := cursor.fetchmany(batch_size):
                yield rows


def _quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, *ARCHIVE_ERRORS):
        raise UnknownFormatError("the SQLite database is damaged. Copy it again.") from None
