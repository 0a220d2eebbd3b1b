"""A study's current grid as one compact file, to publish or to send."""

import contextlib
import lzma
import sqlite3
from pathlib import Path

from bench.store.database import connect, explained


def packed_store(file: Path) -> bytes:
    with (
        explained(file),
        contextlib.closing(connect(file)) as db,
        contextlib.closing(sqlite3.connect(":memory:")) as copy,
    ):
        db.backup(copy)
        for table, column in (("trials", "run"), ("tests", "run"), ("runs", "id")):
            copy.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT run FROM grid)")
        copy.commit()
        copy.execute("VACUUM")
        return lzma.compress(copy.serialize())
