"""The result store: one SQLite file with one row a trial. docs/studies.md describes the format."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from capacitas.core.errors import CapacitasError
from capacitas.core.locks import locked
from capacitas.core.seeds import settle_seed
from capacitas.core.version import VERSION
from capacitas.experiments.identity import canonical
from capacitas.experiments.job import Job
from capacitas.experiments.measurement import Measurement

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"CAPA")
_BUSY_SECONDS = 120

_EXPERIMENTS = """(
    id INTEGER PRIMARY KEY,
    description TEXT NOT NULL,
    seed INTEGER NOT NULL,
    behaviour TEXT NOT NULL,
    version TEXT NOT NULL,
    UNIQUE (description, seed, behaviour)
)"""
_SUMMARIES = """CREATE TABLE summaries (
    experiment INTEGER NOT NULL REFERENCES experiments,
    question TEXT NOT NULL,
    summary TEXT NOT NULL,
    PRIMARY KEY (experiment, question)
)"""
# The default rollback journal stays: WAL is unsafe on a cluster's network file system.
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
CREATE TABLE settings (name TEXT PRIMARY KEY, value);
CREATE TABLE experiments {_EXPERIMENTS};
{_SUMMARIES};
CREATE TABLE trials (
    experiment INTEGER NOT NULL REFERENCES experiments,
    count INTEGER NOT NULL,
    trial INTEGER NOT NULL,
    outcome NOT NULL,
    seconds REAL NOT NULL,
    errors REAL,
    steps REAL,
    reason TEXT,
    overlap REAL,
    PRIMARY KEY (experiment, count, trial)
) WITHOUT ROWID;
"""
# Release 0.1.0 ran the first revision of everything, which is the empty behaviour.
_FROM_FORMAT_1 = f"""
CREATE TABLE migrated {_EXPERIMENTS};
INSERT INTO migrated
    SELECT id, description, seed, CASE version WHEN '0.1.0' THEN '' ELSE version END, version
    FROM experiments;
{_SUMMARIES};
INSERT INTO summaries SELECT id, '', summary FROM experiments WHERE summary IS NOT NULL;
DROP TABLE experiments;
ALTER TABLE migrated RENAME TO experiments;
ALTER TABLE trials ADD errors REAL;
ALTER TABLE trials ADD steps REAL;
ALTER TABLE trials ADD reason TEXT;
ALTER TABLE trials ADD overlap REAL;
"""

TrialRow = tuple[Any, ...]
"""The job, the number of patterns, the index, and then the trial's `Record`."""


class Store:
    """An open store, for its one writer."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def default_seed(self) -> int:
        """The seed of unseeded runs. It is drawn once, so that they too can resume."""
        with self.connection as database:
            database.execute("INSERT OR IGNORE INTO settings VALUES ('seed', ?)", (settle_seed(None),))
            return int(database.execute("SELECT value FROM settings WHERE name = 'seed'").fetchone()[0])

    def open_job(self, job: Job, seed: int) -> tuple[int, dict[tuple[int, int], Any], bool]:
        """The job's number, the outcomes that it has already, and whether it was run with other code."""
        identity = job.identity
        key, database = (canonical(identity.description), seed), self.connection
        find = "SELECT behaviour, id FROM experiments WHERE description = ? AND seed = ?"
        numbers = dict(database.execute(find, key))
        if (number := numbers.pop(identity.behaviour, None)) is None:
            with database:
                add = "INSERT INTO experiments (description, seed, behaviour, version) VALUES (?, ?, ?, ?)"
                number = database.execute(add, (*key, identity.behaviour, VERSION)).lastrowid or 0
        if job.detailed:
            rows = database.execute("SELECT * FROM trials WHERE experiment = ?", (number,))
            return number, {row[1:3]: row[3:] for row in rows}, bool(numbers)
        rows = database.execute("SELECT count, trial, outcome FROM trials WHERE experiment = ?", (number,))
        return number, {(count, trial): outcome for count, trial, outcome in rows}, bool(numbers)

    def write(self, trials: Iterable[TrialRow], jobs: Iterable[tuple[int, Job]], seed: int) -> None:
        """Add trials, and update the summaries of these numbered jobs, in one transaction."""
        find = "SELECT CAST(summary AS BLOB) FROM summaries WHERE experiment = ? AND question = ?"
        with self.connection as database:
            # An interrupt between the commit and the caller's bookkeeping brings the same rows again.
            database.executemany("INSERT OR IGNORE INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", trials)
            for number, job in jobs:
                stored = database.execute(find, (number, job.question)).fetchone()
                if summary := job.summary(seed, stored and _intact(stored[0])):
                    row = number, job.question, json.dumps(summary)
                    database.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)", row)


def summaries(database: sqlite3.Connection, path: str | PathLike[str]) -> list[tuple[int, Measurement]]:
    """Each stored result, with the number of its experiment."""
    query = "SELECT experiment, CAST(summary AS BLOB) FROM summaries ORDER BY experiment, question"
    if _format(database, Path(path)) == 1:
        query = "SELECT id, CAST(summary AS BLOB) FROM experiments WHERE summary IS NOT NULL ORDER BY id"
    found = []
    for number, text in database.execute(query).fetchall():
        if (summary := _intact(text)) is None:
            raise CapacitasError(
                f"The summary of experiment {number} in {path} is damaged. Run its study again, which "
                "rebuilds it from the stored trials."
            )
        found.append((number, Measurement.from_dict(summary)))
    return found


def _intact(text: bytes) -> dict[str, Any] | None:
    try:
        summary: dict[str, Any] = json.loads(text)
        Measurement.from_dict(summary).parameters  # noqa: B018 - it reads the keys that every table needs
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return summary


@contextmanager
def writing(path: str | PathLike[str]) -> Iterator[Store]:
    """Open or create a store, and keep other writers out."""
    path = Path(path)
    if not path.resolve().parent.is_dir():
        raise CapacitasError(f"Cannot keep results in {path}: its folder does not exist.")
    with _connect(path) as connection:
        _format(connection, path)  # refuse a foreign file before a lock file appears beside it
        with locked(
            Path(f"{path.resolve()}.lock"), f"Another run is using {path}. Wait for it, or use another file."
        ):
            if script := {0: _SCHEMA, 1: _FROM_FORMAT_1}.get(_format(connection, path)):
                connection.executescript(f"BEGIN; {script} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
            yield Store(connection)


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[sqlite3.Connection]:
    """Open an existing store, even while a run writes to it."""
    path = Path(path)
    if not path.is_file():
        raise CapacitasError(f"There is no result store at {path}. `capacitas run` makes one.")
    # Not read-only: SQLite may have to roll back the last write of a run that was killed.
    with _connect(path) as connection:
        if not _format(connection, path):
            raise CapacitasError(f"{path} is empty: no run has written to it yet.")
        yield connection


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path.resolve(), timeout=_BUSY_SECONDS)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from None
        hint = ""
        if "LOCK" in getattr(error, "sqlite_errorname", ""):
            hint = " Its file system may have no locks. Keep the store on a local disk."
        elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            hint = " The disk may be full. Stored trials are safe: make room and run again."
        raise CapacitasError(f"Cannot use the result store {path}: {error}.{hint}") from None


def _format(connection: sqlite3.Connection, path: Path) -> int:
    """The format version, or 0 for a blank file. Refuses any file but a store that this release reads."""
    application, version = connection.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application == 0 and path.stat().st_size == 0:
        return 0
    if application != _APPLICATION_ID:
        raise _foreign(path)
    if version > FORMAT_VERSION:
        raise CapacitasError(
            f"{path} has format version {version}, and this capacitas reads up to {FORMAT_VERSION}. "
            "Upgrade capacitas."
        )
    return int(version)


def _foreign(path: Path) -> CapacitasError:
    return CapacitasError(f"{path} is not a capacitas result store. It was left as it is.")
