"""XGBoost has deprecated its linear booster. Once that is gone, a task that searches over it is another task."""

import copy
import json

import numpy as np
import xgboost

from bench.tasks.learners.boosting import boost, make_matrix
from bench.tasks.learners.cross_validation import CrossValidation, Settings
from bench.tasks.task import Task
from surrogates.errors import InputError


def has_linear_booster() -> bool:
    try:
        booster = boost({"booster": "gblinear", "n_estimators": 1}, 0, make_matrix(np.eye(2), np.arange(2), []))
    except ValueError:
        return False
    return json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] == "gblinear"


def _explanation() -> str:
    return (
        f"This task searches over the linear booster (gblinear), which XGBoost {xgboost.__version__} no longer has. "
        "Install an earlier XGBoost, leave the task out, or use replay-boston-boosters."
    )


class _WithoutLinearBooster(CrossValidation):
    def require_trainable(self, settings: Settings) -> None:
        raise InputError(_explanation())


def fail_without_linear_booster(task: Task) -> bool:
    """If the task needs the booster and it is gone, makes every trial fail with the reason, and returns True.

    Refusing the task would stop its whole suite. Failing only the linear trials would pass off the rest as the task.
    """
    if "gblinear" not in getattr(task.space.get("booster"), "choices", ()) or has_linear_booster():
        return False
    task.objective = copy.copy(task.objective)
    task.objective.__class__ = _WithoutLinearBooster
    task.notes = [f"{task.name} cannot run. {_explanation()}"]
    return True
