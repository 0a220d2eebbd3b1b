"""The common metrics, computed directly. Tests hold them to scikit-learn's values.

Its input checks cost as much as a small model's training, and `tune` scores each training 40 times.
"""

from collections.abc import Callable

import numpy as np

from bench.data.outputs import decide, per_class
from surrogates.contract import Array


def _r2(y: Array, predictions: Array, threshold: float) -> float:
    error, total = np.square(y - predictions).sum(), np.square(y - y.mean()).sum()
    return 1 - error / total if total else float(error == 0)


def _at_each_cut(y: Array, probabilities: Array) -> tuple[Array, Array]:
    """The positive rows, and all rows, at or above each distinct probability, from the highest down."""
    order = np.argsort(-probabilities)
    ends = np.append(np.flatnonzero(np.diff(probabilities[order])), len(y) - 1)
    return np.cumsum(y[order])[ends], ends + 1.0


def _average_precision(y: Array, probabilities: Array, threshold: float) -> float:
    hits, chosen = _at_each_cut(y, probabilities)
    return (np.diff(hits, prepend=0) * hits / chosen).sum() / hits[-1]


def _roc_auc(y: Array, probabilities: Array, threshold: float) -> float:
    hits, chosen = _at_each_cut(y, probabilities)
    alarms = chosen - hits
    return float(np.trapezoid(np.append(0, hits), np.append(0, alarms))) / (hits[-1] * alarms[-1])


def _f1(y: Array, probabilities: Array, threshold: float) -> float:
    chosen = decide(probabilities, threshold)
    return 2 * (y @ chosen) / (y.sum() + chosen.sum())


def _accuracy(y: Array, probabilities: Array, threshold: float) -> float:
    return np.mean(decide(probabilities, threshold) == y)


def _balanced_accuracy(y: Array, probabilities: Array, threshold: float) -> float:
    classes = y.astype(np.intp)
    return (np.bincount(classes, decide(probabilities, threshold) == y) / np.bincount(classes)).mean()


def _log_loss(y: Array, probabilities: Array, threshold: float) -> float:
    tiny = np.finfo(np.float64).eps
    return -np.log(np.clip(per_class(probabilities)[np.arange(len(y)), y.astype(np.intp)], tiny, 1 - tiny)).mean()


# By scorer and classes, where 3 stands for any number above 2. Every class must be among the rows.
DIRECT: dict[tuple[str, int], Callable[[Array, Array, float], float]] = {
    ("r2", 0): _r2,
    ("neg_mean_squared_error", 0): lambda y, predictions, _: np.square(y - predictions).mean(),
    ("neg_root_mean_squared_error", 0): lambda y, predictions, _: np.sqrt(np.square(y - predictions).mean()),
    ("neg_mean_absolute_error", 0): lambda y, predictions, _: np.abs(y - predictions).mean(),
    ("average_precision", 2): _average_precision,
    ("roc_auc", 2): _roc_auc,
    ("f1", 2): _f1,
    **{("accuracy", classes): _accuracy for classes in (2, 3)},
    **{("balanced_accuracy", classes): _balanced_accuracy for classes in (2, 3)},
    **{("neg_log_loss", classes): _log_loss for classes in (2, 3)},
}
