"""Sparing Dagster's SQLite files a wait for the disk at every event."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import Engine, event


@contextmanager
def quick_sqlite(folder: Path) -> Iterator[None]:
    """Dagster opens a connection for each event, and SQLite syncs on the commit and again when a
    file's last connection closes. That is most of the time of a small run.

    So hold one connection to each file, and sync only at checkpoints. In WAL mode a power cut can
    then lose the newest events, but cannot damage the file.
    """
    held: set[str] = set()

    def on_connect(connection: object, _record: object) -> None:
        if not isinstance(connection, sqlite3.Connection):
            return
        file = connection.execute("PRAGMA database_list").fetchone()[2]
        if not Path(file).is_relative_to(folder):
            return
        connection.execute("PRAGMA synchronous = NORMAL")
        if file not in held and connection.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            held.add(file)
            idle = stack.enter_context(closing(sqlite3.connect(file, check_same_thread=False)))
            idle.execute("PRAGMA schema_version").fetchall()  # it attaches on its first read

    with ExitStack() as stack:
        event.listen(Engine, "connect", on_connect)
        stack.callback(event.remove, Engine, "connect", on_connect)
        yield
