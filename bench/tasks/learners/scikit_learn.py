"""Cross-validation of a scikit-learn estimator."""

import warnings
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from bench.data.dataset import Dataset, Rows
from bench.data.metrics import Metric
from bench.data.splits import Split
from bench.tasks.learners.validation import Settings, Validation


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    def definition(self) -> Any: ...

    def parameter_names(self, data: Dataset) -> Iterable[str]: ...

    def inputs(self, data: Dataset, training: Rows, validation: Rows) -> tuple[Any, Any]:
        """The features of both parts as the estimator takes them. Only the training rows may shape them."""

    def estimator(self, data: Dataset, settings: Settings) -> Any:
        """A new one, not yet fitted."""


class EstimatorValidation(Validation):
    def __init__(self, data: Dataset, split: Split, metric: Metric, fixed: Settings, learner: Learner) -> None:
        super().__init__(data, split, metric, fixed)
        self.learner = learner

    def learner_definition(self) -> Any:
        return self.learner.definition(), dict(sorted(self.fixed.items()))

    def fold_score(self, config: Settings, fold: int) -> float:
        rows = self.split.folds[fold]
        if fold not in self._matrices:
            self._matrices[fold] = self.learner.inputs(self.data, *rows)
        return self._score(config, rows, self._matrices[fold])

    def test(self, config: Settings) -> float:
        rows = self.split.train, self.split.test
        return self._score(config, rows, self.learner.inputs(self.data, *rows))

    def _score(self, config: Settings, rows: tuple[Rows, Rows], inputs: tuple[Any, Any]) -> float:
        y = self.data.y.astype(np.intp) if self.data.classes else self.data.y
        training, validation = (part.copy() for part in inputs)  # an estimator may write to its input
        model = self.learner.estimator(self.data, {**self.fixed, **config})
        with warnings.catch_warnings(action="ignore"):  # a search tries many settings that do not converge
            score = float(self.metric.scikit_learn_scorer(model.fit(training, y[rows[0]]), validation, y[rows[1]]))
        return score if self.metric.maximize else -score
