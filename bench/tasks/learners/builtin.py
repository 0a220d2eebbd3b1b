"""The built-in XGBoost tasks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import xgboost
from ConfigSpace import ConfigurationSpace

from bench.data import examples
from bench.data.dataset import Dataset
from bench.tasks.anchors import unanchored_note, xgboost_anchors
from bench.tasks.learners.boosters import fail_without_linear_booster
from bench.tasks.learners.validation import Validation
from bench.tasks.learners.xgboost_names import canonical
from bench.tasks.learners.xgboost_space import booster_space, default_space
from bench.tasks.learners.xgboost_task import without, xgboost_task
from bench.tasks.task import Task

# A few hundred rows fill no more bins than this, and each empty one costs time.
BINS = 64


@dataclass(frozen=True)
class BuiltIn:
    name: str
    load: Callable[[], Dataset]
    metric: str
    dataset: str = ""
    space: Callable[[Dataset], ConfigurationSpace] = default_space

    def __call__(self, **changes: Any) -> Task:
        """`changes` are those of `xgboost_task`. The shipped anchors hold only without any."""
        task = self.without_anchors(**changes)
        if fail_without_linear_booster(task) or changes:
            return task
        task.anchors = xgboost_anchors(task, xgboost.__version__)
        if task.anchors is None:
            task.notes = [unanchored_note(self.name, xgboost.__version__)]
        return task

    def without_anchors(self, **changes: Any) -> Task:
        """Trains nothing, whatever the version of XGBoost."""
        data = self.load()
        fixed = canonical(changes.get("fixed", {}))
        options = {"metric": self.metric, "folds": 3, "space": without(self.space(data), fixed)} | changes
        options["fixed"] = fixed if "max_bin" in options["space"] else {"max_bin": BINS} | fixed
        task = xgboost_task(self.name, data, dataset=self.dataset, **options)
        assert isinstance(task.objective, Validation)
        task.objective.metric = replace(task.objective.metric, in_double=True)
        task.family = "xgboost"
        return task


boston = BuiltIn("boston", examples.boston, "r2")
boston_original = BuiltIn("boston-original", examples.boston_original, "r2", "boston")
boston_boosters = BuiltIn("boston-boosters", examples.boston, "r2", "boston", booster_space)
diabetes = BuiltIn("diabetes", examples.diabetes, "r2")
friedman = BuiltIn("friedman", examples.friedman, "r2")
housing = BuiltIn("housing", examples.housing, "r2")
blobs = BuiltIn("blobs", examples.blobs, "average_precision")
blobs_threshold = BuiltIn("blobs-threshold", examples.blobs, "f1", "blobs", partial(default_space, threshold=True))
blobs_rare = BuiltIn("blobs-rare", examples.blobs_rare, "average_precision")
breast_cancer = BuiltIn("breast-cancer", examples.breast_cancer, "log_loss")
wine = BuiltIn("wine", examples.wine, "log_loss")
digits_rare = BuiltIn("digits-rare", examples.digits_rare, "average_precision")
