"""A trial as rows of the store, and back. Nothing outside the store knows this form."""

import json
import math
import sqlite3
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from bench.core import Trial

as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode

MEASURED = ("loss", "mean", "std", "observed", "percentile", "suggest_seconds", "evaluate_seconds")  # NULL is NaN
TEXTS = ("config", "status", "error", "fallback", "details")
_USUAL = ("trial", *MEASURED, *TEXTS)
OPTIONAL = ("fidelity", "continues", "cost", "start", "end")
COLUMNS = (*_USUAL, *OPTIONAL)


def write_trials(db: sqlite3.Connection, run: int, trials: Sequence[Trial]) -> None:
    """A trial that is stored already is left as it is."""
    # Binding a None is slow, so columns that are empty throughout are left out.
    columns = [*_USUAL, *(name for name in OPTIONAL if any(vars(trial)[name] is not None for trial in trials))]
    query = f"INSERT OR IGNORE INTO trials (run, {', '.join(columns)}) VALUES ({run:d}{', ?' * len(columns)})"
    db.executemany(query, map(itemgetter(*columns), map(_row_of, trials)))
    for trial in (trial for trial in trials if trial.values or trial.curve):
        rows: list[tuple[Any, ...]] = [(name, None, value) for name, value in (trial.values or {}).items()]
        rows += [(None, fidelity, loss) for fidelity, loss in (trial.curve or {}).items()]
        query = "INSERT OR IGNORE INTO measurements VALUES (?, ?, ?, ?, ?, ?)"
        db.executemany(query, [(run, trial.trial, position, *row) for position, row in enumerate(rows)])


def read_trials(db: sqlite3.Connection, run: int) -> list[Trial]:
    """In order. A search that was killed while it evaluated several at once may have left gaps in their numbers."""
    rows = db.execute(f"SELECT {', '.join(COLUMNS)} FROM trials WHERE run = ? ORDER BY trial", (run,))
    trials = {row[0]: _trial_of(dict(zip(COLUMNS, row, strict=True))) for row in rows}
    query = "SELECT trial, name, fidelity, value FROM measurements WHERE run = ? ORDER BY trial, position"
    for number, name, fidelity, value in db.execute(query, (run,)):
        fields, (field, key) = vars(trials[number]), ("curve", fidelity) if name is None else ("values", name)
        fields[field] = fields[field] or {}
        fields[field][key] = math.nan if value is None else value
    return list(trials.values())


def _row_of(trial: Trial) -> dict[str, Any]:
    details = as_json(trial.details) if trial.details else None
    return vars(trial) | {"config": as_json(trial.config), "status": trial.status, "details": details}


def _trial_of(row: dict[str, Any]) -> Trial:
    fields: dict[str, Any] = row | {name: math.nan for name in MEASURED if row[name] is None}
    del fields["status"]
    fields["config"], fields["details"] = json.loads(row["config"]), row["details"] and json.loads(row["details"])
    return Trial(**fields)
