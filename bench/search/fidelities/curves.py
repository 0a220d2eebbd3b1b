"""The learning curves of one run: a row for each configuration, and a column for each rung."""

import math

import numpy as np
from numpy.typing import NDArray

from bench.core import Trial
from surrogates.contract import Array

Rows = NDArray[np.intp]


class Curves:
    def __init__(self, parameters: int, rungs: int) -> None:
        self.vectors = np.empty((0, parameters))
        self.losses = np.empty((0, rungs))  # NaN where there is no result, and infinite for a failure
        self.reached = np.empty(0, np.intp)  # each row's highest rung with a result
        self.furthest: list[Trial] = []  # and its trial there
        self._rows: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.furthest)

    def row_of(self, config: object) -> int | None:
        return self._rows.get(repr(config))

    def add(self, vector: Array, trial: Trial, rung: int) -> int:
        """Returns the configuration's row."""
        row = self._rows.setdefault(repr(trial.config), len(self))
        if row == len(self):
            self.vectors = np.vstack([self.vectors, vector])
            self.losses = np.vstack([self.losses, np.full(self.losses.shape[1], np.nan)])
            self.reached = np.append(self.reached, rung)
            self.furthest.append(trial)
        self.losses[row, rung] = math.inf if trial.error else trial.loss
        if rung >= self.reached[row]:
            self.reached[row], self.furthest[row] = rung, trial
        return row

    @property
    def last_losses(self) -> Array:
        """Each row's loss at the highest rung that it has reached."""
        return self.losses[np.arange(len(self)), self.reached]

    def pairs(self, lower: int, upper: int) -> Rows:
        """The rows that have succeeded at both rungs, the oldest first."""
        return np.flatnonzero(np.isfinite(self.losses[:, lower]) & np.isfinite(self.losses[:, upper]))

    def only_fails(self, rung: int) -> bool:
        """Whether nothing has succeeded at a rung, not even a configuration that did in full."""
        early, final = self.losses[:, rung], self.losses[:, -1]
        return not np.isfinite(early).any() and bool((np.isinf(early) & np.isfinite(final)).any())
