"""How promising each candidate is, given a model's prediction and the best target so far. Higher is better."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr, ndtri

from surrogates.contract import LEVELS, WEIGHTS, Array, Prediction

_BOUND = int(np.searchsorted(LEVELS, 0.1))  # the confidence bound is the 10% quantile
_MARGIN = 0.01  # the least gain that counts as an improvement; without one, the search only creeps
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


def probability_of_improvement(prediction: Prediction, best: float) -> Array:
    """Its logarithm, which stays ordered where the probability underflows."""
    goal = best - _MARGIN
    if (quantiles := prediction.quantiles) is None:
        return log_ndtr((goal - prediction.mean) / np.maximum(prediction.std, 1e-9))
    probability = prediction.percentiles(np.full(len(quantiles), goal))
    return np.log(np.maximum(probability, 1e-300)) - np.maximum(quantiles[:, 0] - goal, 0)


def thompson(prediction: Prediction, rng: np.random.Generator) -> Array:
    """Independent Thompson sampling: one draw for each candidate, because a model predicts each on its own."""
    count = len(prediction.mean)
    if prediction.quantiles is None:
        return -(prediction.mean + prediction.std * rng.standard_normal(count))
    return -prediction.quantiles[np.arange(count), rng.choice(len(LEVELS), count, p=WEIGHTS)]
