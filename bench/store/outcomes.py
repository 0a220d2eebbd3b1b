"""What the trials of a frame cost their run's budget, and which of them count as found."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.core import Fidelity, Goals

Descriptions = Sequence[Mapping[str, Any]]  # of a command's tasks


def charges_of(trials: pd.DataFrame, tasks: Descriptions) -> Any:
    """Each trial's share of a full evaluation."""
    numbered = pd.MultiIndex.from_arrays([trials["run"], trials["trial"]])
    continued = numbered.get_indexer(pd.MultiIndex.from_arrays([trials["run"], trials["continues"].fillna(0)]))
    levels, charges = trials["fidelity"].to_numpy(), np.ones(len(trials))
    reached = np.where(continued >= 0, levels[continued], 0.0)
    rows_of = trials.groupby("task").indices
    for task in tasks:
        if task.get("fidelity") and (rows := rows_of.get(task["name"])) is not None:
            fidelity = Fidelity(**task["fidelity"])
            charges[rows] = fidelity.charge(np.nan_to_num(levels[rows], nan=fidelity.full), reached[rows])
    return charges


def found_among(trials: pd.DataFrame, values: pd.DataFrame, tasks: Descriptions) -> Any:
    """Whether each trial succeeded, was at full fidelity and kept its task's limits."""
    found = np.array(trials["loss"].notna() & trials["fidelity"].isna())
    all_goals = {task["name"]: Goals(**task.get("goals") or {}) for task in tasks}
    limited = {name: goals for name, goals in all_goals.items() if goals.have_limits}
    if limited:
        aligned = values.reindex(pd.MultiIndex.from_arrays([trials["run"], trials["trial"]]))
        for name, rows in trials.groupby("task").indices.items():
            if goals := limited.get(name):
                columns = aligned.iloc[rows].reindex(columns=list({**goals.at_most, **goals.at_least}))
                found[rows] &= np.all([violation <= 0 for violation in goals.violations(columns)], axis=0)
    return found
