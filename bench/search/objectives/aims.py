"""What the search aims at next: a feasible trial, a better value of one score, or a better front."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench.search.acquisition import log_expected_improvement
from bench.search.objectives.fronts import contributions, on_front, scaled
from bench.search.objectives.improvement import HypervolumeImprovement
from bench.search.objectives.learners import Learner
from bench.search.objectives.limits import Limit
from bench.search.objectives.regions import open_boxes
from surrogates.contract import Array, Prediction

# Volume is counted in this box, where 0 is each score's best value so far and 1 is a poor one.
LOWEST, REFERENCE = -0.3, 1.1


class Aim(NamedTuple):
    leading_rows: Any  # the trials to search round, the best first
    log_gain: Callable[[Sequence[Prediction]], Array | float]  # expected, from a forecast of each score


def feasibility(limits: Sequence[Limit]) -> Aim:
    """No score counts, so the chance of keeping the limits decides alone."""
    return Aim(np.argsort(sum(limit.excess() for limit in limits), kind="stable"), lambda predictions: 0.0)


def better_score(score: Learner, feasible: Any) -> Aim:
    rows = np.lexsort([score.targets, ~feasible])
    return Aim(rows, lambda predictions: log_expected_improvement(predictions[0], score.targets[rows[0]]))


def better_front(scores: Sequence[Learner], feasible: Any, rng: np.random.Generator) -> Aim:
    losses = np.column_stack([score.values for score in scores])
    rows = np.flatnonzero(feasible)[on_front(losses[feasible])]
    best = losses[rows].min(axis=0)
    poor = np.maximum(losses[rows].max(axis=0), [*map(_typical, losses.T, best)])
    front, reference = scaled(losses[rows], best, poor), np.full(len(scores), REFERENCE)
    boxes = open_boxes(front, np.full(len(scores), LOWEST), reference)
    warps = [partial(_to_model_scale, *each) for each in zip(scores, best, poor, strict=True)]
    # A random order, in which a point comes first with a chance in proportion to the volume that it alone dominates.
    keys = contributions(front, reference) / rng.exponential(size=len(rows))
    return Aim(rows[np.argsort(-keys, kind="stable")], HypervolumeImprovement(boxes, warps).log_expected)


def _typical(losses: Array, best: float) -> float:
    """A loss above `best`, from losses that are not all equal. It is a median, so no disaster sets the scale."""
    finite = losses[np.isfinite(losses)]
    worse = finite[finite > best]
    return float(np.median(worse) if len(worse) else best + np.ptp(finite))


def _to_model_scale(score: Learner, best: float, poor: float, units: Array) -> Array:
    return score.warp(best + (poor - best) * units)
