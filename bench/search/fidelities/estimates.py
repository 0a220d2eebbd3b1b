"""Estimates the full-fidelity loss of configurations that have stopped, by following the steps from rung to rung."""

from typing import NamedTuple

import numpy as np

from bench.search.fidelities.curves import Curves, Rows
from bench.search.fidelities.scale import HIGHEST, Scale
from bench.search.fidelities.step import LEVEL_SPREAD, Step
from bench.search.space import Space
from surrogates.contract import Array

MOST_PAIRS = 60  # a step learns from the latest so many


class Estimates(NamedTuple):
    """Of some rows of the curves. A height below 0 would be a new best."""

    rows: Rows
    mean: Array  # of the height at full fidelity; NaN if nothing has succeeded
    std: Array
    losses: Array  # the real one where it is known, and infinite after a failure


class Estimator:
    def __init__(self, space: Space, curves: Curves) -> None:
        self._space, self._curves = space, curves
        self._steps: dict[int, tuple[bytes, Step]] = {}  # by upper rung, with the heights that it was fitted to

    def estimate(self, rows: Rows) -> Estimates:
        curves = self._curves
        X = self._space.features(curves.vectors[rows])
        mean, variance, scale = np.full(len(rows), np.nan), np.zeros(len(rows)), Scale()
        lower = 0
        for rung, losses in enumerate(curves.losses.T):
            if not (succeeded := np.isfinite(losses)).any():
                continue
            lower_scale, scale = scale, scale.refitted(losses[succeeded])
            known = succeeded[rows]
            if (behind := ~known & ~np.isnan(mean)).any():
                mean[behind], variance[behind] = self._carried(
                    lower, rung, lower_scale, scale, X[behind], mean[behind], variance[behind]
                )
            mean[known], variance[known] = scale.heights(losses[rows][known]), 0.0
            lower = rung
        last = curves.last_losses[rows]
        is_final = np.isinf(last) | (curves.reached[rows] == curves.losses.shape[1] - 1)
        return Estimates(rows, mean, np.sqrt(variance), np.where(is_final, last, scale.losses(mean)))

    def _carried(
        self, lower: int, upper: int, lower_scale: Scale, upper_scale: Scale, X: Array, mean: Array, variance: Array
    ) -> tuple[Array, Array]:
        """From heights at the lower rung to heights at the upper one."""
        pairs = self._curves.pairs(lower, upper)[-MOST_PAIRS:]
        if not len(pairs):
            return mean, variance + LEVEL_SPREAD**2
        # Those that went on are the better ones. On a scale of their own, their heights compare with those above.
        early, late = self._curves.losses[pairs][:, [lower, upper]].T
        scale = lower_scale.refitted(early)
        step = self._step(upper, pairs, scale.heights(early), upper_scale.heights(late))
        before = scale.heights(lower_scale.losses(mean))
        stretch = lower_scale.unit * np.cosh(mean) / (scale.unit * np.cosh(before))  # d before / d mean
        after, added = step.predict(X, before)
        return np.clip(after, -HIGHEST, HIGHEST), (step.slope * stretch) ** 2 * variance + added

    def _step(self, upper: int, pairs: Rows, before: Array, after: Array) -> Step:
        key = np.r_[pairs, before, after].tobytes()
        if upper not in self._steps or self._steps[upper][0] != key:
            self._steps[upper] = key, Step(self._space.features(self._curves.vectors[pairs]), before, after)
        return self._steps[upper][1]
