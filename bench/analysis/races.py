"""How much sooner one contestant reaches a regret than another: with more workers, or from a warm start."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.analysis.convergence import first_to_reach
from bench.analysis.curves import Curves
from bench.analysis.statistics import weights
from bench.store.reading import Records
from surrogates.contract import Array

_RESAMPLES = 400


class Race(NamedTuple):
    """Each array holds the study's own figure, and then one for each resampling of its seeds."""

    runs: int
    finals: tuple[float, float]  # each side's final mean regret. The target is the worse one, which both reach
    first: Array  # where on its axis each side's mean curve reaches the target
    second: Array


def runs_of(records: Records, curves: Curves, name: str) -> pd.DataFrame:
    """A surrogate's regret, with a row for each task and seed, and a column for each point of the axis."""
    column = curves.surrogates.index(name)
    present = curves.present[:, column]
    keys = records.runs.loc[curves.run_ids[present, column], ["task", "seed"]]
    return pd.DataFrame(curves.regret[present, column], pd.MultiIndex.from_frame(keys), curves.axis.points)


def race(first: pd.DataFrame, second: pd.DataFrame) -> Race | None:
    """On the tasks and seeds that two results of `runs_of` share. None if there are none."""
    if (shared := first.index.intersection(second.index)).empty:
        return None
    mixtures = _resampled(pd.factorize(shared.get_level_values("task"))[0])
    means = [mixtures @ side.loc[shared].to_numpy() for side in (first, second)]
    targets = np.maximum(means[0][:, -1:], means[1][:, -1:])
    # A side that has found nothing "reaches" its regret of 1 at once.
    targets[targets > 1 - 1e-9] = np.nan
    one, other = (first_to_reach(m, targets, s.columns.to_numpy()) for m, s in zip(means, (first, second), strict=True))
    return Race(len(shared), (float(means[0][0, -1]), float(means[1][0, -1])), one, other)


def with_interval(name: str, figures: Array) -> dict[str, float]:
    """The study's own figure, and its 95% interval from the resamplings, which is NaN without them."""
    resampled = figures[1:][~np.isnan(figures[1:])]
    low, high = np.quantile(resampled, [0.025, 0.975]) if len(resampled) else (np.nan, np.nan)
    return {name: float(figures[0]), f"{name}_low": float(low), f"{name}_high": float(high)}


def _resampled(task_of: Array) -> Array:
    """(1 + resamples, blocks): each block's weight in the mean. With one seed on a task, there is only the first."""
    own, seeds = weights(task_of), np.bincount(task_of.astype(np.intp))
    if seeds.min() < 2:
        return own[None]
    rng, counts = np.random.default_rng(0), np.ones((1 + _RESAMPLES, len(own)))
    for task, count in enumerate(seeds):
        # Drawing one seed fewer than there are undoes the bootstrap's bias towards narrow intervals.
        drawn = rng.multinomial(count - 1, np.full(count, 1 / count), _RESAMPLES)
        counts[1:, task_of == task] = drawn * count / (count - 1)
    return counts * own
