"""A task that replays a table of learning curves: each configuration's results at several fidelities."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import numpy as np

from bench.core import Config, Exhausted, Proposal, Result
from bench.tasks.tables.table import Outcomes, Table, TableTask
from surrogates.contract import Array

_TOLERANCE = 1e-9  # a third of a third may differ in its last digit from a recorded ninth


class CurveTable(Table):
    """Its own rows are the results at full fidelity, NaN where a curve ends before that.

    `points` are all results, ordered by `rows` (their configurations) and then by `fidelities`.
    """

    def __init__(self, table: Table, rows: Any, fidelities: Array, points: Outcomes) -> None:
        super().__init__(table.space, table.cells, table.scores, table.costs, table.values)
        self.rows, self.fidelities, self.points = rows, fidelities, points

    def __reduce__(self) -> Any:
        table = Table(self.space, self.cells, self.scores, self.costs, self.values)
        return CurveTable, (table, self.rows, self.fidelities, self.points)

    def definition(self) -> Any:
        return super().definition(), self.rows.tolist(), Outcomes.digits(self.fidelities), self.points.definition()

    def __call__(self, config: Config, fidelity: float | None = None) -> float:
        if fidelity is None:
            return super().__call__(config)
        point = self.point(self.row(self.space.clean(config)), fidelity)
        return np.nan if point is None else float(self.points.scores[point])

    def point(self, row: int, fidelity: float) -> int | None:
        """The configuration's first result at this fidelity or above, if its curve goes so far."""
        start, end = np.searchsorted(self.rows, [row, row + 1]).tolist()
        point = bisect_left(self.fidelities, fidelity * (1 - _TOLERANCE), start, end)
        return point if point < end else None


class UnusedCurves:
    """One run's view of the curves. A fidelity moves up to the next one that was recorded for the configuration.

    A new trial gets the nearest unused configuration. It may also repeat a used one exactly, at a higher fidelity.
    Once all are used, it gets the nearest that has a result left. It never gets one that is pending.
    """

    def __init__(self, table: CurveTable, full: float) -> None:
        self._table, self._full = table, full
        self._reached = np.zeros(len(table.scores))

    def snap(self, proposal: Proposal, pending: Iterable[Proposal] = ()) -> Proposal:
        table, wanted = self._table, proposal.fidelity or self._full
        row, running = table.find(proposal.config), [table.row(other.config) for other in pending]
        is_taken = row is None or row in running or self._reached[row] >= wanted * (1 - _TOLERANCE)
        if row is None or (is_taken and proposal.continues is None):
            row = self._nearest(proposal.config, running)
            wanted = max(wanted, self._reached[row] * (1 + 2 * _TOLERANCE))
        point = table.point(row, wanted)
        # Beyond its curve's end, a trial fails at the fidelity that it asked for.
        fidelity = wanted if point is None else float(table.fidelities[point])
        is_full = fidelity >= self._full * (1 - _TOLERANCE)
        return Proposal(config=table.config(row), fidelity=None if is_full else fidelity, continues=proposal.continues)

    def use(self, proposal: Proposal) -> None:
        row, fidelity = self._table.row(proposal.config), proposal.fidelity or self._full
        has_ended = self._table.point(row, fidelity) is None
        self._reached[row] = self._full if has_ended else max(self._reached[row], fidelity)

    def _nearest(self, config: Config, running: list[int]) -> int:
        for allowed in (self._reached == 0, self._reached < self._full):
            allowed[running] = False
            if allowed.any():
                return self._table.nearest(config, np.where(allowed, self._table.norms, np.inf))
        raise Exhausted(f"All {len(self._reached)} curves of the table have been used.")


class CurveTask(TableTask):
    objective: CurveTable

    def snapper(self) -> UnusedCurves:
        assert self.fidelities
        return UnusedCurves(self.objective, self.fidelities.full)

    def mode_definition(self) -> Any:
        return super().mode_definition(), self.objective.points.costs

    def _result_at(self, row: int, fidelity: float | None) -> Result:
        assert self.fidelities
        table, wanted = self.objective, fidelity or self.fidelities.full
        if (point := table.point(row, wanted)) is not None:
            return self._recorded(table.points, point)
        cost = float(table.costs[row]) * self.fidelities.charge(wanted)
        return Result(
            error=f"The table has no score at {self.fidelities.name} {wanted:g} or above for this configuration.",
            evaluate_seconds=cost,
            cost=None if self.typical_cost is None else cost,
        )
