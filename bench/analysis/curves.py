"""A study's runs as arrays of shape (blocks, surrogates, trials).

A block is one task on one seed, and counts only once every surrogate has ended its run there. So all
numbers compare equal sets of runs, also while a study is half finished.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bench.store.reading import Records
from surrogates.contract import Array


def regret(best: Array, floor: Any, median: Any) -> Array:
    """0 at the best known loss, 1 at a random configuration's median loss, and 1 until a trial succeeds."""
    span = np.asarray(median - floor)
    scaled = np.clip((best - floor) / np.where(span > 0, span, np.inf), -1, 1)
    return np.where(np.isnan(best), 1.0, scaled)


@dataclass(frozen=True, eq=False)
class Curves:
    tasks: list[str]  # those with at least one block
    surrogates: list[str]
    task_of: Any  # (blocks,) index into `tasks`
    run_ids: Any  # (blocks, surrogates)
    best: Array  # the best loss so far, NaN until a trial succeeds; carried forward where a run ended early
    seconds: Array  # in the model and in evaluations, summed up to each trial
    anchors: Array  # (tasks, 2): the floor and the median

    @cached_property
    def regret(self) -> Array:
        floor, median = self.anchors[self.task_of].T[:, :, None, None]
        return regret(self.best, floor, median)

    def measure(self, name: str) -> Array:
        """For each run, its "final" regret, or the "area" under its regret curve as a mean over the trials."""
        return self.regret[:, :, -1] if name == "final" else self.regret.mean(axis=2)

    def regret_of(self, trials: pd.DataFrame) -> Array:
        """The regret after each of these trials; NaN where its block does not count yet."""
        position = pd.Index(self.run_ids.ravel()).get_indexer(trials["run"])
        found, counts = np.full(len(trials), np.nan), position >= 0
        by_run = self.regret.reshape(self.run_ids.size, self.best.shape[2])
        found[counts] = by_run[position[counts], trials["trial"].to_numpy()[counts] - 1]
        return found

    def blocks_of(self, task: str | None) -> Any:
        """A mask of one task's blocks, or of all."""
        return np.ones(len(self.task_of), bool) if task is None else self.task_of == self.tasks.index(task)


def curves_of(records: Records) -> Curves:
    runs, trials, surrogates = records.runs, records.trials, list(records.surrogates)
    ended = runs[runs["status"] != "unfinished"].reset_index()
    ids = ended.pivot(index=["task", "seed"], columns="surrogate", values="id").reindex(columns=surrogates).dropna()
    tasks = [task for task in records.tasks if task in ids.index.get_level_values("task")]
    ids = ids.loc[tasks].astype(np.int64)
    position = pd.Index(ids.to_numpy().ravel()).get_indexer(trials["run"])
    used = position >= 0
    cells = position[used], trials["trial"].to_numpy()[used] - 1
    # A search with a budget in seconds allows far more trials than it makes.
    length = int(trials["trial"].to_numpy().max(initial=1)) if records.command.get("seconds") else records.budget
    losses, seconds = np.full((ids.size, length), np.nan), np.zeros((ids.size, length))
    losses[cells] = trials["loss"].to_numpy()[used]
    seconds[cells] = (trials["suggest_seconds"] + trials["evaluate_seconds"].fillna(0)).to_numpy()[used]
    losses, seconds = (values.reshape(*ids.shape, length) for values in (losses, seconds))
    task_of = pd.Index(tasks).get_indexer(ids.index.get_level_values("task"))
    random = records.random_searches
    anchors = [
        records.tasks[t]["anchors"] or _derive_anchors(losses[task_of == i], random) for i, t in enumerate(tasks)
    ]
    return Curves(
        tasks,
        surrogates,
        task_of,
        ids.to_numpy(),
        np.fmin.accumulate(losses, axis=2),
        seconds.cumsum(axis=2),
        np.array(anchors, dtype=np.float64).reshape(-1, 2),
    )


def _derive_anchors(losses: Array, random_search: list[int]) -> tuple[float, float]:
    """The best loss of all, and the median of the draws that no model chose."""
    for draws in (losses[:, random_search], losses[:, :, :2], losses):
        if np.isfinite(draws).any():
            return float(np.nanmin(losses)), float(np.nanmedian(draws))
    return 0.0, 0.0
