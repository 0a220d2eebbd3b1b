"""What every dataset task shares, whatever its learner: the mean score over the folds, and the score on the test."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace

from bench.data.dataset import Dataset
from bench.data.metrics import Metric
from bench.data.splits import Split
from bench.tasks.task import Task
from surrogates.errors import InputError

Settings = Mapping[str, Any]


class Validation(ABC):
    """The objective of a dataset task. A subclass trains and scores one kind of learner."""

    def __init__(self, data: Dataset, split: Split, metric: Metric, fixed: Settings) -> None:
        self.data, self.split, self.metric, self.fixed = data, split, metric, dict(fixed)
        self.folds = range(len(split.folds))
        self._matrices: dict[Any, Any] = {}  # the folds in the form that the learner takes, built once in a process

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_matrices": {}}

    def definition(self) -> Any:
        # Single precision hides the last digits, in which generated data differs between machines.
        data, split = self.data, self.split
        examples: tuple[Any, ...] = data.X, data.rescaling.apply(data.y).astype(np.float32), data.feature_types
        if data.rescaling:
            examples += (data.rescaling.offset, data.rescaling.unit)
        if data.weights is not None:
            examples += (data.weights.astype(np.float32),)
        return examples, split.train, split.test, split.folds, self.metric.definition(), self.learner_definition()

    def __call__(self, config: Settings) -> float:
        return float(np.mean([self.fold_score(config, fold) for fold in self.folds]))

    def as_task(self, name: str, space: ConfigurationSpace, **details: Any) -> Task:
        metric = self.metric
        return Task(name, self, space, maximize=metric.maximize, metric=metric.name, test=self.test, **details)

    def require_unfixed(self, tuned: Mapping[str, Any]) -> None:
        if both := tuned.keys() & self.fixed.keys():
            raise InputError(f"{', '.join(sorted(both))} cannot be both fixed and in the space. Keep one of the two.")

    @abstractmethod
    def learner_definition(self) -> Any:
        """All about the learner that decides a configuration's score."""

    @abstractmethod
    def fold_score(self, config: Settings, fold: int) -> float: ...

    @abstractmethod
    def test(self, config: Settings) -> float:
        """Trains on all the rows of the folds, and scores on the test split."""
