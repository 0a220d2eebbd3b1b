"""What the trials gave, by their tasks' goals: the losses that count, and the values returned by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bench.core import Goals
from bench.store.reading import Records
from surrogates.contract import Array


def goals_of(about: Mapping[str, Any]) -> Goals:
    """From a task's stored description."""
    return Goals(**about.get("goals") or {})


def found_losses(records: Records) -> Array:
    """Each trial's loss, or NaN if it failed, broke a limit or stopped below full fidelity."""
    return np.where(records.found, records.trials["loss"].to_numpy(), np.nan)


def named_values(records: Records) -> pd.DataFrame:
    """A row for each of `records.trials`, and a column for each name."""
    trials = records.trials
    if records.values.empty:
        return pd.DataFrame(index=trials.index)
    return records.values.reindex(pd.MultiIndex.from_frame(trials[["run", "trial"]])).set_axis(trials.index)


def with_values(frame: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Adds the values of its rows. A name that the frame has already gets the ending `_value`, until it is free."""
    names = {name: name for name in values}
    for name in values.columns.intersection(frame.columns):
        while names[name] in frame or [*names.values()].count(names[name]) > 1:
            names[name] += "_value"
    return frame.join(values.rename(columns=names))


def score_losses(records: Records) -> dict[str, pd.DataFrame]:
    """For each task with several scores, those of its trials as losses. The rows of trials that do not count are NaN.

    A frame's index is the trials' positions in `records.trials`.
    """
    several = {name: goals for name, about in records.tasks.items() if (goals := goals_of(about)).are_several}
    if not several:
        return {}
    values = named_values(records).reset_index(drop=True)
    values.loc[~records.found] = np.nan
    rows_of = records.trials.groupby("task").indices
    losses = {}
    for task, goals in several.items():
        scores = values.reindex(index=rows_of.get(task, []), columns=goals.scores)
        losses[task] = pd.concat(goals.losses(scores), axis=1)
    return losses


def worst_violations(records: Records) -> pd.Series:
    """How far each trial is beyond its worst limit: at most 0 if it keeps all, and NaN if it failed or has none."""
    trials, values = records.trials, named_values(records)
    worst = pd.Series(np.nan, trials.index)
    for task, rows in trials.groupby("task").groups.items():
        if (goals := goals_of(records.tasks[task])).have_limits:
            limited = values.reindex(index=rows, columns=[*{*goals.at_most, *goals.at_least}])
            worst[rows] = pd.concat(goals.violations(limited), axis=1).max(axis=1, skipna=False)
    return worst.where(trials["status"] == "ok")
