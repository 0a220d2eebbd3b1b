"""What the two tree models share: the aids that they declare, and a spread from their members' disagreement."""

import copy
from typing import Any

import numpy as np

from surrogates.aided import AidedModel
from surrogates.contract import Array
from surrogates.priors import BOWL, PESSIMISM, Prior
from surrogates.spreads import DISTANCE, Spread

LEAST_SPREAD = 0.01  # members can agree exactly, but the loss is never certain


class TreeModel(AidedModel):
    """Amounts are in standard deviations of the losses.

    A spread of its own takes an ensemble: `members` copies of the model, each fitted to a resample of the rows.
    """

    bowl = BOWL.bowl
    pessimism = PESSIMISM.pessimism
    spread = DISTANCE.distance
    members = 8

    def __init__(self, rng: np.random.Generator | None = None) -> None:
        self.rng = np.random.default_rng(rng)

    @staticmethod
    def declared_aids(model: Any) -> tuple[Prior, Spread]:
        return Prior(bowl=model.bowl, trend=True, pessimism=model.pessimism), Spread(distance=model.spread)

    def fit_trees(self, X: Array, residuals: Array) -> Array:
        """Fits the trees, and returns each column's importance to them."""
        raise NotImplementedError

    def predict_trees(self, X: Array) -> Array:
        raise NotImplementedError

    def fit_members(self, X: Array, residuals: Array) -> Array:
        self._members: list[TreeModel] = []  # first, so that the copies do not keep the last fit's alive
        members = [copy.copy(self) for _ in range(self.members)]
        resamples = self.rng.integers(len(X), size=(self.members, len(X)))
        importances = [m.fit_trees(X[rows], residuals[rows]) for m, rows in zip(members, resamples, strict=True)]
        self._members = members
        return np.sum(importances, axis=0)

    def predict_members(self, X: Array) -> Array:
        """One row for each member."""
        return np.array([member.predict_trees(X) for member in self._members], dtype=np.float64)

    def fit_residuals(self, X: Array, residuals: Array, with_spread: bool) -> Array:
        return self.fit_members(X, residuals) if with_spread else self.fit_trees(X, residuals)

    def predict_residuals(self, X: Array, with_spread: bool) -> tuple[Array, Array | None]:
        if not with_spread:
            return self.predict_trees(X), None
        votes = self.predict_members(X)
        return votes.mean(axis=0), np.hypot(votes.std(axis=0), LEAST_SPREAD)
