"""The one step from stored runs to regret. Statistics, reports and the gate see only its result.

Arrays have the shape (blocks, surrogates, trials). A block is one task on one seed. A surrogate is present in a block
if its run there has ended. A ranking uses only blocks in which all are present, so it compares equal sets of runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bench.store.reading import Records
from bench.tasks.ceiling import SOUND, TINY, ceiling
from surrogates.contract import Array

ABSENT = -1  # in place of a run's id
_UNGUIDED = 2  # so many of a run's first trials are chosen before any optimiser has a model


def regret(best: Array, floor: Any, top: Any) -> Array:
    """0 at the floor, which is the best known loss; 1 at the top (see `ceiling`), and until a trial succeeds."""
    span = np.asarray(top - floor)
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
    anchors: Array  # (tasks, 2): the losses at which regret is 0 and 1
    diverging: frozenset[str]  # the tasks whose second anchor is below the median

    @cached_property
    def present(self) -> Any:
        return self.run_ids != ABSENT

    @cached_property
    def regret(self) -> Array:
        """NaN where a surrogate is absent."""
        floor, top = self.anchors[self.task_of].T[:, :, None, None]
        return np.where(self.present[:, :, None], regret(self.best, floor, top), np.nan)

    def measure(self, name: str) -> Array:
        """For each run, its "final" regret, or the "area" under its regret curve as a mean over the trials."""
        return self.regret[:, :, -1] if name == "final" else self.regret.mean(axis=2)

    def regret_of(self, trials: pd.DataFrame) -> Array:
        """The regret after each of these trials; NaN where its run has not ended."""
        position = pd.Index(self.run_ids[self.present]).get_indexer(trials["run"])
        found, ended = np.full(len(trials), np.nan), position >= 0
        found[ended] = self.regret[self.present][position[ended], trials["trial"].to_numpy()[ended] - 1]
        return found

    def of_runs(self, column: pd.Series) -> Any:
        """A column of `Records.runs` as (blocks, surrogates), NaN where a surrogate is absent."""
        return column.reindex(self.run_ids.ravel()).to_numpy().reshape(self.run_ids.shape)

    def blocks_of(self, task: str) -> Any:
        """A mask of one task's blocks."""
        return self.task_of == self.tasks.index(task)

    def shared_by_all(self) -> "Curves":
        """The blocks in which every surrogate is present."""
        return self if self.present.all() else self._cut(self.present.all(axis=1), np.ones(len(self.surrogates), bool))

    def on(self, tasks: Sequence[str]) -> "Curves":
        """The surrogates that ran any of these tasks, on those blocks of them in which all of these are present."""
        blocks = np.isin(self.task_of, [self.tasks.index(task) for task in tasks])
        ran = self.present[blocks].any(axis=0)
        return self._cut(blocks & self.present[:, ran].all(axis=1), ran)

    def _cut(self, blocks: Any, surrogates: Any) -> "Curves":
        tasks, task_of = np.unique(self.task_of[blocks], return_inverse=True)
        cells = np.ix_(blocks, surrogates)
        return Curves(
            [self.tasks[task] for task in tasks],
            [name for name, kept in zip(self.surrogates, surrogates, strict=True) if kept],
            task_of,
            self.run_ids[cells],
            self.best[cells],
            self.seconds[cells],
            self.anchors[tasks],
            self.diverging,
        )


def curves_of(records: Records) -> Curves:
    """Every run that has ended."""
    runs, trials, surrogates = records.runs, records.trials, list(records.surrogates)
    ended = runs[runs["status"] != "unfinished"].rename_axis("id").reset_index()
    ids = ended.pivot(index=["task", "seed"], columns="surrogate", values="id").reindex(columns=surrogates)
    begun = set(ended["task"])
    tasks = [task for task in records.tasks if task in begun]
    ids = ids.loc[tasks].fillna(ABSENT).astype(np.int64)
    filled = np.flatnonzero(ids.to_numpy() != ABSENT)
    position = pd.Index(ids.to_numpy().ravel()[filled]).get_indexer(trials["run"])
    used = position >= 0
    cells = filled[position[used]], trials["trial"].to_numpy()[used] - 1
    # A search with a budget in seconds allows far more trials than it makes.
    length = int(trials["trial"].to_numpy().max(initial=1)) if records.command.get("seconds") else records.budget
    losses, seconds = np.full((ids.size, length), np.nan), np.zeros((ids.size, length))
    losses[cells] = trials["loss"].to_numpy()[used]
    seconds[cells] = (trials["suggest_seconds"] + trials["evaluate_seconds"].fillna(0)).to_numpy()[used]
    losses, seconds = (values.reshape(*ids.shape, length) for values in (losses, seconds))
    task_of = pd.Index(tasks).get_indexer(ids.index.get_level_values("task"))
    about, random = records.tasks, records.random_searches
    starts = [len(surrogate["options"].get("start", ())) for surrogate in records.surrogates.values()]
    anchors, diverging = [], set()
    for number, task in enumerate(tasks):
        of_task = losses[task_of == number]
        proposed = _after_the_start(of_task, starts)
        floor, median = about[task]["anchors"] or _derive_anchors(of_task, proposed, random)
        top = ceiling(floor, median, _draws(proposed, floor, median, random))
        anchors.append((floor, top))
        if top < median:
            diverging.add(task)
    return Curves(
        tasks,
        surrogates,
        task_of,
        ids.to_numpy(),
        np.fmin.accumulate(losses, axis=2),
        seconds.cumsum(axis=2),
        np.array(anchors, dtype=np.float64).reshape(-1, 2),
        frozenset(diverging),
    )


def _after_the_start(losses: Array, starts: Sequence[int]) -> Array:
    """Each run's losses without those of its `start`, which the user chose and which say nothing about the space."""
    later = np.full_like(losses, np.nan)
    for column, count in enumerate(starts):
        kept = losses[:, column, count:]
        later[:, column, : kept.shape[1]] = kept
    return later


def _derive_anchors(losses: Array, proposed: Array, random_search: list[int]) -> tuple[float, float]:
    """The best loss of all, and the median of the draws that neither a model nor the user chose."""
    for draws in (proposed[:, random_search], proposed[:, :, :_UNGUIDED], losses):
        if np.isfinite(draws).any():
            return float(np.nanmin(losses)), float(np.nanmedian(draws))
    return 0.0, 0.0


def _draws(losses: Array, floor: float, median: float, random_search: list[int]) -> Array:
    """Random search's losses, or else what can stand in for them in judging whether the space diverges.

    That is each run's first sound losses, since a model that has seen none cannot know what is best among them. They do
    not count if the run never met an unsound loss, or if a surrogate ends where the plain scale shows it well: a
    contestant that starts near the optimum must not pass for a diverging space.
    """
    if np.isfinite(losses[:, random_search]).any():
        return losses[:, random_search].ravel()
    regrets = np.where(np.isnan(losses), np.nan, regret(losses, floor, median))
    ends = pd.DataFrame(np.fmin.reduce(regrets, axis=2)).median()
    if ends.between(TINY, 1 - TINY).any():
        return np.empty(0)
    sound = regrets < SOUND
    return losses[sound & (sound.cumsum(axis=2) <= _UNGUIDED) & (regrets >= SOUND).any(axis=2, keepdims=True)]
