"""Scores predictions that were already made, by any scikit-learn scorer's name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from bench.data.dataset import Dataset
from bench.data.direct_metrics import DIRECT
from bench.data.outputs import decide, per_class
from surrogates.contract import Array
from surrogates.errors import InputError, unknown


@dataclass(frozen=True)
class Metric:
    """Predictions are values, the positive class's probabilities, or (n, classes) probabilities."""

    scorer: str
    classes: int = 0

    @property
    def name(self) -> str:
        return self.scorer.removeprefix("neg_")

    @property
    def maximize(self) -> bool:
        return not self.scorer.startswith("neg_")

    def __call__(self, y: Array, predictions: Array, threshold: float = 0.5) -> float:
        predictions = np.asarray(predictions, dtype=np.float64)
        if not np.isfinite(predictions).all():
            raise ValueError("The model predicted NaN or infinity.")
        if direct := DIRECT.get((self.scorer, min(self.classes, 3))):
            return float(direct(y, predictions, threshold))
        return self.by_scikit_learn(y, predictions, threshold)

    def by_scikit_learn(self, y: Array, predictions: Array, threshold: float = 0.5) -> float:
        estimator = _Classified(self.classes, threshold) if self.classes else _Regressed()
        with config_context(skip_parameter_validation=True, assume_finite=True):
            score = float(self._scorer(estimator, predictions, y.astype(np.intp) if self.classes else y))
        return score if self.maximize else -score

    @cached_property
    def _scorer(self) -> Any:
        return get_scorer(self.scorer)


def choose_metric(data: Dataset, name: str | None) -> Metric:
    if name is None:
        name = "r2" if not data.classes else "average_precision" if data.is_imbalanced else "neg_log_loss"
    known = get_scorer_names()
    if name not in known and f"neg_{name}" not in known:
        raise unknown("metric", name, known)
    metric = Metric(name if name in known else f"neg_{name}", len(data.classes))
    # A trial on perfect predictions shows, before any work, whether the scorer suits this target.
    y = np.tile(np.arange(len(data.classes), dtype=np.float64), 2) if data.classes else np.sort(data.y)[[0, -1]]
    perfect = np.eye(len(data.classes))[y.astype(np.intp)] if len(data.classes) > 2 else y
    kind = f"{len(data.classes)} classes" if data.classes else "regression"
    try:
        if not data.classes and metric._scorer._score_func.__module__.endswith(("_classification", "_ranking")):
            raise ValueError("It scores classes.")
        metric.by_scikit_learn(y, perfect)
    except (ValueError, AttributeError) as error:
        raise InputError(f"The metric {name} does not suit {kind}: {error} Choose another --metric.") from error
    return metric


class _Regressed(RegressorMixin, BaseEstimator):
    """Hands a scorer its "features" back as predictions."""

    def predict(self, predictions: Array) -> Array:
        return predictions


class _Classified(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: int, threshold: float) -> None:
        self.classes, self.threshold, self.classes_ = classes, threshold, np.arange(classes)

    def predict(self, predictions: Array) -> Any:
        return decide(predictions, self.threshold)

    def predict_proba(self, predictions: Array) -> Array:
        return per_class(predictions)
