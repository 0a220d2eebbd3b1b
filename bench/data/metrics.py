"""Scores predictions that were already made, by any scikit-learn scorer's name."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer, mean_tweedie_deviance

from bench.data.dataset import Dataset
from bench.data.direct_metrics import DIRECT, Weights
from bench.data.outputs import decide, per_class
from surrogates.contract import Array
from surrogates.errors import InputError, unknown

POISSON, GAMMA, TWEEDIE = (f"neg_mean_{name}_deviance" for name in ("poisson", "gamma", "tweedie"))
TWEEDIE_POWER = 1.5  # XGBoost's default


@dataclass(frozen=True)
class Metric:
    """Predictions are values, the positive class's probabilities, or (n, classes) probabilities."""

    scorer: str
    classes: int = 0
    power: float = TWEEDIE_POWER  # of Tweedie's deviance
    in_double: bool = False  # log loss takes any predictions as double precision, as the built-in tasks define it

    @property
    def name(self) -> str:
        return self.scorer.removeprefix("neg_")

    @property
    def maximize(self) -> bool:
        return not self.scorer.startswith("neg_")

    @property
    def needs_threshold(self) -> bool:
        y, probabilities = np.array([0.0, 1.0, 0.0, 1.0]), np.array([0.1, 0.4, 0.6, 0.9])
        return self.classes == 2 and self(y, probabilities, 0.2) != self(y, probabilities, 0.5)

    def definition(self) -> Any:
        return (self.scorer, self.power) if self.scorer == TWEEDIE else self.scorer

    def __call__(self, y: Array, predictions: Array, threshold: float = 0.5, weights: Weights = None) -> float:
        if not np.isfinite(predictions).all():
            raise ValueError("The model predicted NaN or infinity.")
        if self.scorer == "neg_log_loss" and not self.in_double:
            # As scikit-learn does: a probability of 0 stands for the least that its precision can tell from 0.
            tiny = np.finfo(predictions.dtype).eps
            predictions = np.clip(predictions, tiny, 1 - tiny)
        predictions = np.asarray(predictions, dtype=np.float64)
        if direct := DIRECT.get((self.scorer, min(self.classes, 3))):
            return float(direct(y, predictions, threshold, weights))
        return self.by_scikit_learn(y, predictions, threshold, weights)

    def by_scikit_learn(self, y: Array, predictions: Array, threshold: float = 0.5, weights: Weights = None) -> float:
        estimator = _Classified(self.classes, threshold) if self.classes else _Regressed()
        weighing = {} if weights is None else {"sample_weight": weights}
        with config_context(skip_parameter_validation=True, assume_finite=True):
            score = self.scikit_learn_scorer(
                estimator, predictions, y.astype(np.intp) if self.classes else y, **weighing
            )
        return float(score if self.maximize else -score)

    @cached_property
    def scikit_learn_scorer(self) -> Any:
        if self.scorer == TWEEDIE:
            return make_scorer(mean_tweedie_deviance, greater_is_better=False, power=self.power)
        return get_scorer(self.scorer)


def is_deviance(name: str | None) -> bool:
    return f"neg_{str(name).removeprefix('neg_')}" in (POISSON, GAMMA, TWEEDIE)


def choose_metric(data: Dataset, name: str | None, power: float = TWEEDIE_POWER) -> Metric:
    """The named metric or the default one. Refuses, before any work, one that does not suit the target."""
    if name is None:
        name = "r2" if not data.classes else "average_precision" if data.is_imbalanced else "neg_log_loss"
    known = [*get_scorer_names(), TWEEDIE]
    if name not in known and f"neg_{name}" not in known:
        raise unknown("metric", name, known)
    metric = Metric(name if name in known else f"neg_{name}", len(data.classes), power)
    try:
        _try_out(metric, data)
    except (ValueError, AttributeError, TypeError) as error:
        kind = f"{len(data.classes)} classes" if data.classes else "regression"
        weighted = "" if data.weights is None else " with weights"
        raise InputError(
            f"The metric {name} does not suit {kind}{weighted}: {error} Choose another --metric."
        ) from error
    return metric


def _try_out(metric: Metric, data: Dataset) -> None:
    family, classes = metric.scikit_learn_scorer._score_func.__module__, len(data.classes)
    if ".cluster" in family:
        raise ValueError("It scores clusterings, and so ignores which class is which.")
    if classes and family.endswith("_regression"):
        raise ValueError("It scores numbers. If the target is one, give --kind regression.")
    if not classes and not family.endswith("_regression"):
        raise ValueError("It scores classes.")
    if classes == 2 and metric.scorer == "top_k_accuracy":
        raise ValueError("The true class is always among the top two.")
    y = np.tile(np.arange(classes, dtype=np.float64), 2) if classes else np.array([data.y.min(), data.y.max()])
    predictions = np.eye(classes)[y.astype(np.intp)] if classes > 2 else y if classes else np.full(2, y.mean())
    metric.by_scikit_learn(y, predictions, weights=None if data.weights is None else np.ones(len(y)))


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
