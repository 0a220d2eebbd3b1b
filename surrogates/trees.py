"""What the two tree models share: the aids that they declare, and a spread from their members' disagreement."""

from typing import Any

import numpy as np

from surrogates.aided import AidedModel
from surrogates.contract import Array
from surrogates.priors import BOWL, PESSIMISM, Prior
from surrogates.spreads import DISTANCE, Spread

LEAST_SPREAD = 0.01  # members can agree exactly, but the loss is never certain


class TreeModel(AidedModel):
    """Amounts are in standard deviations of the losses."""

    bowl = BOWL.bowl
    pessimism = PESSIMISM.pessimism
    spread = DISTANCE.distance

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
        """As `fit_trees`, but for an ensemble, whose disagreement is the model's own spread."""
        raise NotImplementedError("A spread of its own needs the methods fit_members and predict_members.")

    def predict_members(self, X: Array) -> Array:
        """One row for each member of the ensemble."""
        raise NotImplementedError

    def fit_residuals(self, X: Array, residuals: Array, with_spread: bool) -> Array:
        return self.fit_members(X, residuals) if with_spread else self.fit_trees(X, residuals)

    def predict_residuals(self, X: Array, with_spread: bool) -> tuple[Array, Array | None]:
        if not with_spread:
            return self.predict_trees(X), None
        votes = self.predict_members(X)
        return votes.mean(axis=0), np.hypot(votes.std(axis=0), LEAST_SPREAD)
