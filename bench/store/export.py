"""A study's current grid as one compact file, to publish or to send."""

import contextlib
import lzma
import sqlite3
from pathlib import Path

from bench.store.database import connect, explained
from bench.store.reading import Records
from bench.store.rows import as_json
from bench.store.starts import drop_unused_starts


def packed_store(file: Path, records: Records) -> bytes:
    """Only the runs of `records`, which may be a subset, and no digest of an environment variable."""
    with (
        explained(file),
        contextlib.closing(connect(file)) as db,
        contextlib.closing(sqlite3.connect(":memory:")) as copy,
    ):
        db.backup(copy)
        copy.execute("DELETE FROM grid")
        copy.executemany("INSERT INTO grid VALUES (?, ?)", enumerate(records.runs.index.tolist()))
        for table, column in (("trials", "run"), ("measurements", "run"), ("tests", "run"), ("runs", "id")):
            copy.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT run FROM grid)")
        drop_unused_starts(copy)
        used = "SELECT task_basis FROM runs UNION SELECT surrogate_basis FROM runs"
        copy.execute(f"DELETE FROM bases WHERE id NOT IN ({used})")
        copy.execute(f"DELETE FROM inputs WHERE basis NOT IN ({used})")
        copy.execute("""UPDATE inputs SET state = '{"salt": "", "digest": ""}' WHERE key LIKE '"variable:%'""")
        if "subset" in records.command:
            query = "UPDATE commands SET description = ? WHERE id = (SELECT max(id) FROM commands)"
            copy.execute(query, (as_json(records.command),))
            copy.execute("DELETE FROM diagnoses WHERE (task, surrogate) NOT IN (SELECT task, surrogate FROM runs)")
        copy.commit()
        copy.execute("VACUUM")  # or the deleted rows would linger in the file
        return lzma.compress(copy.serialize())
