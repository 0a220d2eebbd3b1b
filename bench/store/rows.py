"""A trial as rows of the store, and back. Nothing outside the store knows this form."""

import json
import math
from typing import Any

from bench.core import Trial

as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode

# SQLite stores NaN as NULL.
MEASURED = ("loss", "mean", "std", "observed", "percentile", "suggest_seconds", "evaluate_seconds")
TEXTS = ("config", "status", "error", "fallback", "details")
COLUMNS = ("trial", *MEASURED, *TEXTS)


def row_of(trial: Trial) -> dict[str, Any]:
    details = as_json(trial.details) if trial.details else None
    return vars(trial) | {"config": as_json(trial.config), "status": trial.status, "details": details}


def trial_of(row: dict[str, Any]) -> Trial:
    fields: dict[str, Any] = row | {name: math.nan for name in MEASURED if row[name] is None}
    del fields["status"]
    fields["config"], fields["details"] = json.loads(row["config"]), row["details"] and json.loads(row["details"])
    return Trial(**fields)
