"""The common metrics, computed directly. Tests hold them to scikit-learn's values.

Its input checks cost as much as a small model's training, and `tune` scores each training 40 times.
Each function takes the truth, the predictions, the threshold, and the rows' weights or None.
"""

from collections.abc import Callable

import numpy as np

from bench.data.outputs import decide, per_class
from surrogates.contract import Array

Weights = Array | None


def _weighted(values: Array, weights: Weights) -> Array:
    return values if weights is None else values * weights


def _mean(values: Array, weights: Weights) -> float:
    return values.mean() if weights is None else values @ weights / weights.sum()


def _r2(y: Array, predictions: Array, threshold: float, weights: Weights) -> float:
    error, total = (_weighted(np.square(y - guess), weights).sum() for guess in (predictions, _mean(y, weights)))
    return 1 - error / total if total else float(error == 0)


def _squared_error(y: Array, predictions: Array, threshold: float, weights: Weights) -> float:
    return _mean(np.square(y - predictions), weights)


def _absolute_error(y: Array, predictions: Array, threshold: float, weights: Weights) -> float:
    return _mean(np.abs(y - predictions), weights)


def _at_each_cut(y: Array, probabilities: Array, weights: Weights) -> tuple[Array, Array]:
    """The positive rows, and all rows, at or above each distinct probability, from the highest down."""
    order = np.argsort(-probabilities)
    ends = np.append(np.flatnonzero(np.diff(probabilities[order])), len(y) - 1)
    chosen = ends + 1.0 if weights is None else np.cumsum(weights[order])[ends]
    return np.cumsum(_weighted(y, weights)[order])[ends], chosen


def _average_precision(y: Array, probabilities: Array, threshold: float, weights: Weights) -> float:
    hits, chosen = _at_each_cut(y, probabilities, weights)
    return (np.diff(hits, prepend=0) * hits / chosen).sum() / hits[-1]


def _roc_auc(y: Array, probabilities: Array, threshold: float, weights: Weights) -> float:
    hits, chosen = _at_each_cut(y, probabilities, weights)
    alarms = chosen - hits
    return float(np.trapezoid(np.append(0, hits), np.append(0, alarms))) / (hits[-1] * alarms[-1])


def _f1(y: Array, probabilities: Array, threshold: float, weights: Weights) -> float:
    chosen = _weighted(decide(probabilities, threshold), weights)
    return 2 * (y @ chosen) / (_weighted(y, weights).sum() + chosen.sum())


def _accuracy(y: Array, probabilities: Array, threshold: float, weights: Weights) -> float:
    return _mean(decide(probabilities, threshold) == y, weights)


def _balanced_accuracy(y: Array, probabilities: Array, threshold: float, weights: Weights) -> float:
    classes, right = y.astype(np.intp), decide(probabilities, threshold) == y
    return (np.bincount(classes, _weighted(right, weights)) / np.bincount(classes, weights)).mean()


def _log_loss(y: Array, probabilities: Array, threshold: float, weights: Weights) -> float:
    tiny = np.finfo(np.float64).eps
    of_the_truth = per_class(probabilities)[np.arange(len(y)), y.astype(np.intp)]
    return -_mean(np.log(np.clip(of_the_truth, tiny, 1 - tiny)), weights)


# By scorer and classes, where 3 stands for any number above 2. Every class must be among the rows.
DIRECT: dict[tuple[str, int], Callable[[Array, Array, float, Weights], float]] = {
    ("r2", 0): _r2,
    ("neg_mean_squared_error", 0): _squared_error,
    ("neg_root_mean_squared_error", 0): lambda *arguments: np.sqrt(_squared_error(*arguments)),
    ("neg_mean_absolute_error", 0): _absolute_error,
    ("average_precision", 2): _average_precision,
    ("roc_auc", 2): _roc_auc,
    ("f1", 2): _f1,
    **{("accuracy", classes): _accuracy for classes in (2, 3)},
    **{("balanced_accuracy", classes): _balanced_accuracy for classes in (2, 3)},
    **{("neg_log_loss", classes): _log_loss for classes in (2, 3)},
}
