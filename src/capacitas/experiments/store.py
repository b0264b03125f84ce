"""The result store: one SQLite file with one row a trial. docs/studies.md describes the format."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from capacitas.core.errors import CapacitasError
from capacitas.core.seeds import settle_seed
from capacitas.core.version import VERSION
from capacitas.experiments.job import Outcome, canonical

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"CAPA")
_BUSY_SECONDS = 120

# The default rollback journal stays: WAL is unsafe on a cluster's network file system.
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value);
CREATE TABLE experiments (
    id INTEGER PRIMARY KEY,
    description TEXT NOT NULL,
    seed INTEGER NOT NULL,
    version TEXT NOT NULL,
    summary TEXT,
    UNIQUE (description, seed, version)
);
CREATE TABLE trials (
    experiment INTEGER NOT NULL REFERENCES experiments,
    count INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    outcome NOT NULL,
    seconds REAL NOT NULL,
    PRIMARY KEY (experiment, count, trial)
) WITHOUT ROWID;
COMMIT;
"""

TrialRow = tuple[int, int, int, Outcome, float]


class Store:
    """An open store, for its one writer."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def default_seed(self) -> int:
        """The seed of unseeded runs. It is drawn once, so that they too can resume."""
        with self.connection as database:
            database.execute("INSERT OR IGNORE INTO settings VALUES ('seed', ?)", (settle_seed(None),))
            return int(database.execute("SELECT value FROM settings WHERE name = 'seed'").fetchone()[0])

    def open_job(
        self, description: Mapping[str, Any], seed: int
    ) -> tuple[int, dict[tuple[int, int], Outcome]]:
        """The job's number in the store, and the outcomes that it has already."""
        key, database = (canonical(description), seed, VERSION), self.connection
        find = "SELECT id FROM experiments WHERE description = ? AND seed = ? AND version = ?"
        found = database.execute(find, key).fetchone()
        if found is None:
            with database:
                add = "INSERT INTO experiments (description, seed, version) VALUES (?, ?, ?) RETURNING id"
                found = database.execute(add, key).fetchone()
        rows = database.execute("SELECT count, trial, outcome FROM trials WHERE experiment = ?", found)
        return found[0], {(count, trial): outcome for count, trial, outcome in rows}

    def write(self, trials: Iterable[TrialRow], summaries: Mapping[int, Mapping[str, Any]]) -> None:
        """Add trials and update summaries in one transaction. A summary of fewer trials never wins."""
        with self.connection as database:
            # An interrupt between the commit and the caller's bookkeeping brings the same rows again.
            database.executemany("INSERT OR IGNORE INTO trials VALUES (?, ?, ?, ?, ?)", trials)
            database.executemany(
                "UPDATE experiments SET summary = ? "
                "WHERE id = ? AND coalesce(json_extract(summary, '$.trials'), 0) <= ?",
                [(json.dumps(summary), job, summary["trials"]) for job, summary in summaries.items()],
            )


@contextmanager
def writing(path: str | PathLike[str]) -> Iterator[Store]:
    """Open or create a store, and keep other writers out."""
    from filelock import FileLock, Timeout

    path = Path(path)
    if not path.resolve().parent.is_dir():
        raise CapacitasError(f"Cannot keep results in {path}: its folder does not exist.")
    with _connect(path, "rwc") as connection:
        _is_blank(connection, path)  # refuse a foreign file before a lock file appears beside it
        try:
            lock = FileLock(f"{path.resolve()}.lock", timeout=0).acquire()
        except Timeout:
            raise CapacitasError(f"Another run is using {path}. Wait for it, or use another file.") from None
        with lock:
            if _is_blank(connection, path):
                connection.executescript(_SCHEMA)
            yield Store(connection)


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[sqlite3.Connection]:
    """Open an existing store, even while a run writes to it."""
    path = Path(path)
    if not path.is_file():
        raise CapacitasError(f"There is no result store at {path}. `capacitas run` makes one.")
    # Not read-only: SQLite may have to roll back the last write of a run that was killed.
    with _connect(path, "rw") as connection:
        if _is_blank(connection, path):
            raise CapacitasError(f"{path} is empty: no run has written to it yet.")
        yield connection


@contextmanager
def _connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from None
        hint = ""
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            hint = " The disk may be full. Trials stored earlier are safe: make room and run again."
        raise CapacitasError(f"Cannot use the result store {path}: {error}.{hint}") from None


def _is_blank(connection: sqlite3.Connection, path: Path) -> bool:
    """Whether the file holds nothing yet. Refuses any other file than a store that this release reads."""
    application, version = connection.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application == 0 and path.stat().st_size == 0:
        return True
    if application != _APPLICATION_ID:
        raise _foreign(path)
    if version > FORMAT_VERSION:
        raise CapacitasError(
            f"{path} has format version {version}, and this capacitas reads up to {FORMAT_VERSION}. "
            "Upgrade capacitas."
        )
    return False


def _foreign(path: Path) -> CapacitasError:
    return CapacitasError(f"{path} is not a capacitas result store. It was left as it is.")
