"""Expected improvement in hypervolume, from one independent forecast for each objective.

A candidate dominates the point z with probability Π_j F_j(z_j), where F_j is the distribution function of its loss
in objective j. Its expected improvement is the integral of that over the region that the front leaves open. On a
box the integral is a product of one integral for each side, ∫ F_j(z) dz.

Models forecast on a warped scale, but volume is measured on the losses' own. So the warp is taken as straight
between knots. From knot a to knot b, with heights A and B on the warped scale,

    ∫ F(z) dz = (b − a) × (EI(B) − EI(A)) / (B − A),    where EI(t) = E max(t − forecast, 0).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from bench.search.objectives.regions import Boxes
from bench.search.transforms import Warp
from surrogates.contract import WEIGHTS, Array, Prediction

# The front's points are knots. These follow the warp where it has few, and are closest round the best loss, at 0.
EXTRA_KNOTS = np.array([-0.6, -0.2, 0.2, 0.6, 1.5, 4.0])
GAUSSIAN_SHARE = 0.01  # of a forecast by quantiles, which alone would rule out all beyond the lowest one
_TINY = 1e-300


class HypervolumeImprovement:
    """`warps` take each objective from the scale of the boxes to the scale of its forecasts."""

    def __init__(self, boxes: Boxes, warps: Sequence[Warp]) -> None:
        self._sides = [_Sides(*ends) for ends in zip(boxes.lower.T, boxes.upper.T, warps, strict=True)]

    def log_expected(self, predictions: Sequence[Prediction]) -> Array:
        volumes = self._sides[0].covered(predictions[0])
        for sides, prediction in zip(self._sides[1:], predictions[1:], strict=True):
            volumes *= sides.covered(prediction)
        return np.log(np.maximum(volumes.sum(axis=0), _TINY))


class _Sides:
    """The boxes' sides in one objective."""

    def __init__(self, lower: Array, upper: Array, warp: Warp) -> None:
        extra = np.clip(EXTRA_KNOTS, lower.min(), upper.max())
        knots = np.unique(np.concatenate([lower, upper, extra]))
        self._heights = warp(knots)
        # Row i holds the length of each stretch between knots that lies within side i.
        self._lengths = ((lower[:, None] <= knots[:-1]) & (knots[1:] <= upper[:, None])) * np.diff(knots)

    def covered(self, prediction: Prediction) -> Array:
        """(boxes, candidates): how much of each side is expected to lie above the candidate's loss."""
        return self._lengths @ _mean_probabilities(prediction, self._heights)


def _mean_probabilities(prediction: Prediction, heights: Array) -> Array:
    """(stretches, candidates): the mean of the distribution function between each height and the next."""
    std = np.maximum(prediction.std, 1e-9)
    z = (heights[:, None] - prediction.mean) / std
    below = ndtr(z)
    improvements = std * (z * below + np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi))
    if (quantiles := prediction.quantiles) is not None:
        own = np.array([np.maximum(height - quantiles, 0) @ WEIGHTS for height in heights])
        improvements = GAUSSIAN_SHARE * improvements + (1 - GAUSSIAN_SHARE) * own
    rises = np.diff(heights)[:, None]
    # Where the warp is flat the quotient is 0 / 0, and its limit is the distribution function itself.
    means = np.divide(np.diff(improvements, axis=0), rises, out=below[:-1], where=rises > 1e-9)
    return np.clip(means, 0, 1, out=means)
