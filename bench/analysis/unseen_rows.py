"""How each run's chosen configuration did on the test split, which the search never saw."""

import numpy as np

from bench.analysis.curves import Curves
from bench.store.reading import Records
from surrogates.contract import Array


def losses_on_test(records: Records, curves: Curves) -> Array:
    """(blocks, surrogates), in each task's own units. NaN where there is no run, or the task has no test split.

    A run that found nothing, or whose choice failed on the test split, gets the task's worst test loss. Leaving it out
    would reward failing.
    """
    runs = records.runs
    failed = runs["best_loss"].isna() | (runs["test_error"].fillna("") != "")
    worst = runs.groupby("task")["test_loss"].transform("max")
    return curves.of_runs(runs["test_loss"].mask(failed, worst)).astype(np.float64)


def on_one_scale(losses: Array, curves: Curves) -> Array:
    """Losses on several tasks, each as its distance from the task's best in the unit of that task's regret.

    Nothing is clipped, because the floor of regret was found on the folds and says nothing about the test split.
    One task keeps its own units.
    """
    tested = np.unique(curves.task_of[~np.isnan(losses).all(axis=1)])
    scaled = losses.copy()
    for task in tested if len(tested) > 1 else ():
        blocks = curves.task_of == task
        above_best = losses[blocks] - np.nanmin(losses[blocks])
        scaled[blocks] = above_best / (np.ptp(curves.anchors[task]) or np.nanmax(above_best) or 1.0)
    return scaled
