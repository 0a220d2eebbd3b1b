"""The store's file: its format, and opening it without harm to one that is not ours."""

import contextlib
import lzma
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from surrogates.errors import InputError

FILE = "study.sqlite"
PACKED = f"{FILE}.xz"
FORMAT = 1
APPLICATION_ID = 0x53524231  # "SRB1"
MOST_UNPACKED_BYTES = 2**31 - 1024

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE commands (id INTEGER PRIMARY KEY, description TEXT NOT NULL);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, task TEXT NOT NULL, surrogate TEXT NOT NULL, seed INTEGER NOT NULL,
    fingerprint TEXT NOT NULL, libraries TEXT NOT NULL, accepted_libraries TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'unfinished', error TEXT NOT NULL DEFAULT '', note TEXT NOT NULL DEFAULT '',
    retries INTEGER REFERENCES runs, first_command INTEGER, last_command INTEGER, yardstick_seconds REAL
);
CREATE TABLE grid (position INTEGER PRIMARY KEY, run INTEGER NOT NULL UNIQUE REFERENCES runs);
CREATE TABLE trials (
    run INTEGER NOT NULL REFERENCES runs, trial INTEGER NOT NULL, config TEXT NOT NULL, loss REAL,
    status TEXT NOT NULL, error TEXT NOT NULL, mean REAL, std REAL, observed REAL, percentile REAL,
    fallback TEXT NOT NULL, suggest_seconds REAL NOT NULL, evaluate_seconds REAL, details TEXT,
    PRIMARY KEY (run, trial)
) WITHOUT ROWID;
CREATE TABLE tests (
    run INTEGER NOT NULL REFERENCES runs, trial INTEGER NOT NULL, loss REAL, error TEXT NOT NULL,
    PRIMARY KEY (run, trial)
) WITHOUT ROWID;
CREATE TABLE diagnoses (task TEXT NOT NULL, surrogate TEXT NOT NULL, fingerprint TEXT NOT NULL, rows TEXT NOT NULL);
COMMIT;
"""


class StoreError(InputError):
    """The store cannot be read or written. What it held is as it was."""


def locate(place: str | Path) -> Path:
    """The store of a study folder, or a store given as a file."""
    place = Path(place).expanduser()
    for file in (place, place / FILE, place / PACKED):
        if file.is_file():
            return file
    raise StoreError(f"There is no study in {place}: it has no {FILE}. Give the folder that `surrobench run` wrote.")


def connect(file: Path, create: bool = False) -> sqlite3.Connection:
    if file.suffix == ".xz":
        connection = sqlite3.connect(":memory:")
        with lzma.open(file) as packed:
            content = packed.read(MOST_UNPACKED_BYTES)
            if packed.read(1):
                raise StoreError(f"{file} unpacks to over 2 GB, which is the limit. Unpack it with xz first.")
        connection.deserialize(content or b"\0")
    else:
        # A reader opens for writing too, because it may have to roll back what a killed driver left half-written.
        connection = sqlite3.connect(
            f"{file.resolve().as_uri()}?mode={'rwc' if create else 'rw'}", uri=True, timeout=600
        )
    try:
        connection.execute("PRAGMA trusted_schema = OFF")
        _check(connection, file, create)
    except BaseException:
        connection.close()
        raise
    return connection


def _check(connection: sqlite3.Connection, file: Path, create: bool) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        if not create:
            raise StoreError(f"{file} holds no runs yet. Run the study first.")
        connection.executescript(SCHEMA)
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StoreError(f"{file} is not a surrobench study. It was left as it is: choose another folder.")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise StoreError(
            f"{file} has the newer format {version}, and this surrobench reads up to {FORMAT}. It was left as it "
            "is: upgrade surrobench to open it."
        )
    if create and (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict)


@contextlib.contextmanager
def explained(file: Path) -> Iterator[None]:
    """Turns the errors of the database and of its packing into ones that say what to do."""
    try:
        yield
    except (sqlite3.Error, lzma.LZMAError, EOFError) as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
            raise StoreError(
                f"Could not use {file}: {error}. What was stored is intact. Free some disk space or mend the "
                "folder's permissions, then run the same command again."
            ) from error
        raise StoreError(
            f"{file} is damaged, or is no study ({error}). It was left as it is: restore it from a copy, or "
            "choose another folder."
        ) from error
