"""A task that replays a table of evaluated configurations, at no evaluation cost."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace

from bench.search.space import Config, Exhausted, Space
from bench.search.trial import Outcome
from bench.tasks.task import Task
from surrogates.contract import Array


class Table:
    """Distinct configurations as vectors of `space`, with their scores (NaN: failed) and costs in seconds."""

    def __init__(self, space: ConfigurationSpace, configs: Sequence[Config], scores: Array, costs: Array) -> None:
        self.space, self.configs, self.scores, self.costs = Space(space), list(configs), scores, costs
        self.rows = {repr(config): row for row, config in enumerate(self.configs)}
        self.features = self.space.features(self.space.encode_all(self.configs))
        self.norms = np.square(self.features).sum(axis=1)

    def definition(self) -> Any:
        # Without the last digits, which differ between machines and between readers of one file.
        return self.features.astype(np.float32), " ".join(f"{score:.10g}" for score in self.scores.tolist())

    def __call__(self, config: Config) -> float:
        return float(self.scores[self.row(config)])

    def row(self, config: Config) -> int:
        row = self.rows.get(repr(config))
        row = self.rows.get(repr(self.space.clean(config))) if row is None else row
        if row is None:
            raise LookupError(f"The table has no row for {config}.")
        return row


class UnusedRows:
    """One run's view of a table: each proposal becomes the nearest row that the run has not used."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._norms = table.norms.copy()  # infinite once a row is used

    def nearest(self, proposal: Config) -> Config:
        table = self._table
        row = table.rows.get(repr(proposal))
        if row is None or self._norms[row] == math.inf:
            point = table.space.features(table.space.encode(proposal)[None])[0]
            row = int(np.argmin(self._norms - table.features @ (2 * point)))
        if self._norms[row] == math.inf:
            raise Exhausted(f"All {len(table.configs)} rows of the table have been used.")
        return table.configs[row]

    def use(self, config: Config) -> None:
        self._norms[self._table.row(config)] = math.inf


class TableTask(Task):
    objective: Table

    def evaluate(self, config: Config, seed: int) -> Outcome:
        row = self.objective.row(config)
        score, cost = float(self.objective.scores[row]), float(self.objective.costs[row])
        return Outcome(self.to_loss(score), "" if math.isfinite(score) else "The table has no score here.", cost)


def replay_task(name: str, table: Table, maximize: bool, **details: Any) -> TableTask:
    """Its anchors are exact: the best row, and the median row."""
    scores = table.scores[np.isfinite(table.scores)]
    anchors = float(scores.max() if maximize else scores.min()), float(np.median(scores))
    return TableTask(name, table, table.space.source, maximize=maximize, anchors=anchors, **details)
