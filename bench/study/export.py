"""A study's current grid as one compact file, to publish or to send."""

import contextlib
import lzma
import sqlite3
from pathlib import Path

from bench.study.database import connect, explained


def packed_store(file: Path) -> bytes:
    with (
        explained(file),
        contextlib.closing(connect(file)) as db,
        contextlib.closing(sqlite3.connect(":memory:")) as copy,
    ):
        db.backup(copy)
        copy.executescript(
            """DELETE FROM trials WHERE run NOT IN grid; DELETE FROM tests WHERE run NOT IN grid;
               DELETE FROM runs WHERE id NOT IN grid; VACUUM;"""
        )
        return lzma.compress(copy.serialize())
