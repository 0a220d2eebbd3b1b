"""A task that replays a table of evaluated configurations, at no evaluation cost."""

import math
from array import array
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bench.core import Config, Exhausted, Problem, Proposal, Result
from bench.search.parameters import Choice, Numeric
from bench.search.space import Space
from bench.search.streams import stream
from bench.tasks.task import Task
from surrogates.contract import Array


class Table:
    """Evaluated configurations, with their scores (NaN: failed) and their costs in seconds.

    `cells` is (rows, parameters): a number as itself, a choice as its code in a vector, and NaN where inactive.
    """

    def __init__(self, space: Space, cells: Array, scores: Array, costs: Array) -> None:
        self.space, self.cells, self.scores, self.costs = space, cells, scores, costs

    def __reduce__(self) -> Any:
        return Table, (self.space, self.cells, self.scores, self.costs)  # the rest is quicker made than sent

    @cached_property
    def features(self) -> Array:
        return self.space.features(_vectors(self.space, self.cells))

    @cached_property
    def norms(self) -> Array:
        return np.square(self.features).sum(axis=1)

    @cached_property
    def _rows(self) -> dict[bytes, int]:
        keys = np.ascontiguousarray(self.cells).view(f"V{8 * len(self.space)}").ravel().tolist()
        return dict(zip(keys, range(len(keys)), strict=True))

    def definition(self) -> Any:
        # Without the last digits, which differ between machines and between readers of one file.
        return self.features.astype(np.float32), " ".join(f"{score:.10g}" for score in self.scores.tolist())

    def __call__(self, config: Config) -> float:
        return float(self.scores[self.row(self.space.clean(config))])

    def config(self, row: int) -> Config:
        cells = zip(self.space.parameters, self.cells[row].tolist(), strict=True)
        return {parameter.name: value_of(parameter, cell) for parameter, cell in cells if not math.isnan(cell)}

    def draws(self, seed: int) -> Iterator[Config]:
        """The rows in random order. Moving uniform points to their nearest rows would favour lonely rows."""
        for row in stream(seed, "random rows").permutation(len(self.scores)):
            yield self.config(int(row))
        raise Exhausted(f"All {len(self.scores)} rows of the table have been used.")

    def find(self, config: Config) -> int | None:
        cells = [_cell_of(p, config[p.name]) if p.name in config else math.nan for p in self.space.parameters]
        return self._rows.get(array("d", cells).tobytes())

    def row(self, config: Config) -> int:
        if (row := self.find(config)) is None:
            raise LookupError(f"The table has no row for {config}.")
        return row


def value_of(parameter: Numeric | Choice, cell: float) -> Any:
    return parameter.decode(cell) if isinstance(parameter, Choice) else int(cell) if parameter.integer else cell


def _cell_of(parameter: Numeric | Choice, value: Any) -> float:
    return parameter.encode(value) if isinstance(parameter, Choice) else value + 0.0  # −0.0 has other bytes than 0.0


def legal_cells(space: Space, columns: Mapping[str, Array]) -> Array:
    """The columns side by side with their inactive values blanked, or the reason that a row is illegal."""
    cleaned = [p.clean_all(columns[p.name]) if isinstance(p, Numeric) else columns[p.name] for p in space.parameters]
    cells = np.array(cleaned).T
    return np.where(space.active(_vectors(space, cells)), cells + 0.0, math.nan)


def _vectors(space: Space, cells: Array) -> Array:
    columns = zip(space.parameters, cells.T, strict=True)
    return np.array([p.encode_all(column) if isinstance(p, Numeric) else column for p, column in columns]).T


class UnusedRows:
    """One run's view of a table: each proposal becomes the nearest row that the run has not used."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._norms = table.norms.copy()  # infinite once a row is used

    def snap(self, proposal: Proposal) -> Proposal:
        table = self._table
        row = table.find(proposal.config)
        if row is None or self._norms[row] == math.inf:
            point = table.space.features(table.space.encode(proposal.config)[None])[0]
            row = int(np.argmin(self._norms - table.features @ (2 * point)))
        if self._norms[row] == math.inf:
            raise Exhausted(f"All {len(table.scores)} rows of the table have been used.")
        return Proposal(config=table.config(row))

    def use(self, proposal: Proposal) -> None:
        self._norms[self._table.row(proposal.config)] = math.inf


class TableTask(Task):
    objective: Table

    @property
    def problem(self) -> Problem:
        return Problem(space=self.encoding, draws=self.objective.draws)

    def snapper(self) -> UnusedRows:
        return UnusedRows(self.objective)

    def evaluate(self, proposal: Proposal, seed: int, checkpoint: Path | None = None) -> Result:
        row = self.objective.row(proposal.config)
        score, cost = float(self.objective.scores[row]), float(self.objective.costs[row])
        error = "" if math.isfinite(score) else "The table has no score here."
        return Result.of(self.to_loss(score), error=error, evaluate_seconds=cost)


def replay_task(name: str, table: Table, maximize: bool, **details: Any) -> TableTask:
    """Its anchors are exact: the best row, and the median row."""
    scores = table.scores[np.isfinite(table.scores)]
    anchors = float(scores.max() if maximize else scores.min()), float(np.median(scores))
    return TableTask(name, table, table.space.source, maximize=maximize, anchors=anchors, **details)
