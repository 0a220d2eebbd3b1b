"""How promising each candidate is, given a model's prediction and the best target so far. Higher is better."""

from collections.abc import Callable

import numpy as np
from scipy.special import erfcx, ndtr, ndtri

from surrogates.contract import LEVELS, WEIGHTS, Array, Prediction

_BOUND = int(np.searchsorted(LEVELS, 0.1))  # the confidence bound is the 10% quantile
_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)


def log_expected_improvement(prediction: Prediction, best: float) -> Array:
    """Stays ordered far in the tail, where the improvement itself underflows (Ament et al., 2023)."""
    if (quantiles := prediction.quantiles) is not None:
        improvement = np.maximum(best - quantiles, 0) @ WEIGHTS
        # Where no quantile improves, the lowest one breaks the tie.
        return np.log(np.maximum(improvement, 1e-300)) - np.maximum(quantiles[:, 0] - best, 0)
    std = np.maximum(prediction.std, 1e-9)
    z = (best - prediction.mean) / std
    result = np.empty_like(z)
    near = z > -1
    zn, far = z[near], -z[~near]
    result[near] = np.log(zn * ndtr(zn) + np.exp(-0.5 * zn * zn - _LOG_ROOT_TAU))
    # 1 − z Φ(−z) / φ(z), which tends to 1 / z² once rounding would swamp it.
    tail = np.where(far < 1e4, 1 - far * np.sqrt(np.pi / 2) * erfcx(far / np.sqrt(2)), 1 / (far * far))
    result[~near] = np.log(tail) - 0.5 * far * far - _LOG_ROOT_TAU
    return result + np.log(std)


def lower_confidence_bound(prediction: Prediction, best: float) -> Array:
    if prediction.quantiles is not None:
        return -prediction.quantiles[:, _BOUND]
    return -(prediction.mean + ndtri(LEVELS[_BOUND]) * prediction.std)


def greedy(prediction: Prediction, best: float) -> Array:
    return -prediction.mean


ACQUISITIONS: dict[str, Callable[[Prediction, float], Array]] = {
    "log-ei": log_expected_improvement,
    "lcb": lower_confidence_bound,
    "greedy": greedy,
}
