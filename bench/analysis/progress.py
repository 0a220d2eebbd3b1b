"""Each trial's place on the axis, and what its run had found by then."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.analysis.axes import Axis, positions
from bench.analysis.outcomes import found_losses, score_losses
from bench.analysis.scales import Scales
from bench.search.objectives.fronts import hypervolume_curve
from bench.store.reading import Records
from surrogates.contract import Array


class Progress(NamedTuple):
    """Each has an entry for each of `Records.trials`."""

    position: Array
    loss: Array  # NaN unless the trial counts. With several scores, minus its run's hypervolume once it is added

    def best_so_far(self, runs: Array) -> tuple[Array, Array]:
        """The run's best loss once each trial had ended, and whether that trial lowered it."""
        order = np.lexsort((self.position, runs))
        losses = pd.Series(np.nan_to_num(self.loss, nan=np.inf)[order], order)
        best = losses.groupby(runs[order]).cummin()
        lowered = best < best.groupby(runs[order]).shift(fill_value=np.inf)
        return best.replace(np.inf, np.nan).sort_index().to_numpy(), lowered.sort_index().to_numpy()


def progress_of(records: Records, axis: Axis, scales: Scales) -> Progress:
    position = positions(records, axis, time_units(scales))
    losses, runs = found_losses(records), records.trials["run"].to_numpy()
    for task, scores in score_losses(records).items():
        losses[scores.index] = np.nan
        if task in scales and (box := scales[task].box) and len(found := scores.dropna()):
            order = np.lexsort((position[found.index], runs[found.index]))
            rows, points = found.index.to_numpy()[order], found.to_numpy()[order]
            by_run = np.split(points, np.flatnonzero(np.diff(runs[rows])) + 1)
            losses[rows] = -np.concatenate([hypervolume_curve(of_run, *box) for of_run in by_run])
    return Progress(position, losses)


def time_units(scales: Scales) -> dict[str, float]:
    return {task: scale.time_unit for task, scale in scales.items()}
