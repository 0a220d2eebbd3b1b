"""Maps from losses to the scale on which models learn them.

Each is fitted to the losses so far and never reverses an order. It also maps a loss that it has
not met, so that a prediction and its outcome can be stored on one scale.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from surrogates.contract import Array
from surrogates.parts import BuiltPart

Warp = Callable[[Array], Array]


def log(losses: Array) -> Warp:
    """Nearly linear among the best third, and logarithmic beyond, so that no disaster sets the scale."""
    best = losses.min()
    gaps = np.sort(losses[losses > best] - best)
    offset = gaps[len(gaps) // 3]

    def warp(values: Array) -> Array:
        gap = values - best
        return np.sign(gap) * (np.log(np.abs(gap) + offset) - np.log(offset))

    return warp


def rank(losses: Array) -> Warp:
    values, counts = np.unique(losses, return_counts=True)
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(losses))
    return _through(values, scores, 1.0)


def _through(losses: Array, heights: Array, beyond: float) -> Warp:
    """Straight lines through increasing points, and one more past each end, so that a new extreme still counts."""
    span = losses[-1] - losses[0]
    knots = np.r_[losses[0] - span, losses, losses[-1] + span]
    return lambda new: np.interp(new, knots, np.r_[heights[0] - beyond, heights, heights[-1] + beyond])


def standard(losses: Array) -> Warp:
    largest = np.abs(losses).max()
    return lambda values: values / largest


def as_warp(transform: BuiltPart, losses: Array) -> Warp:
    """A transform returns either a map or, more simply, the new value of each loss."""
    answer = transform(losses=losses.copy())
    if callable(answer):
        return answer
    distinct, rows = np.unique(losses, return_index=True)
    heights = transform.checked(answer, len(losses))[rows]
    if (np.diff(heights) < 0).any() or heights[0] == heights[-1]:
        raise transform.error("must keep a higher loss higher. Use an increasing function")
    return _through(distinct, heights, heights[-1] - heights[0])


def fit_transform(transform: Callable[[Array], Warp], losses: Array) -> tuple[Array, Warp]:
    """Standardised targets for losses that are not all equal, and the map. Failures (inf) rank last."""
    succeeded = np.isfinite(losses)
    finite = losses[succeeded]
    warp = transform(finite) if finite.min() < finite.max() else lambda values: np.sign(values - finite[0])
    targets = warp(finite)
    if not succeeded.all():
        warped, targets = targets, np.full(len(losses), targets.max() + (0.5 * targets.std() or 1.0))
        targets[succeeded] = warped
    centre, scale = targets.mean(), targets.std()
    return (targets - centre) / scale, lambda values: (warp(values) - centre) / scale
