"""Maps from losses to the scale on which models learn them.

Each is fitted to the losses so far and never reverses an order. It also maps a loss that it has
not met, so that a prediction and its outcome can be stored on one scale.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from surrogates.contract import Array

Warp = Callable[[Array], Array]


def _log(losses: Array) -> Warp:
    """Nearly linear among the better half, and logarithmic beyond, so that no disaster sets the scale."""
    best = losses.min()
    gaps = np.sort(losses[losses > best] - best)
    offset = gaps[len(gaps) // 2]

    def warp(values: Array) -> Array:
        gap = values - best
        return np.sign(gap) * (np.log(np.abs(gap) + offset) - np.log(offset))

    return warp


def _rank(losses: Array) -> Warp:
    values, counts = np.unique(losses, return_counts=True)
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(losses))
    # One point beyond each end, so that a new best or worst loss still moves the result.
    span = values[-1] - values[0]
    knots, heights = (np.r_[values[0] - span, values, values[-1] + span], np.r_[scores[0] - 1, scores, scores[-1] + 1])
    return lambda new: np.interp(new, knots, heights)


def _standard(losses: Array) -> Warp:
    largest = np.abs(losses).max()
    return lambda values: values / largest


TRANSFORMS: dict[str, Callable[[Array], Warp]] = {"log": _log, "rank": _rank, "standard": _standard}


def fit_transform(name: str, losses: Array) -> tuple[Array, Warp]:
    """Standardised targets for losses that are not all equal, and the map. Failures (inf) rank last."""
    succeeded = np.isfinite(losses)
    finite = losses[succeeded]
    warp = TRANSFORMS[name](finite) if finite.min() < finite.max() else lambda values: np.sign(values - finite[0])
    targets = warp(finite)
    if not succeeded.all():
        warped, targets = targets, np.full(len(losses), targets.max() + (0.5 * targets.std() or 1.0))
        targets[succeeded] = warped
    centre, scale = targets.mean(), targets.std()
    return (targets - centre) / scale, lambda values: (warp(values) - centre) / scale
