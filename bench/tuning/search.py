"""A dataset task as `tune` searches it: folds side by side, and every shorter training scored too."""

from concurrent.futures import Executor
from dataclasses import fields, replace
from typing import Any

import numpy as np

from bench.core import Config, Proposal, Result
from bench.search.parameters import Numeric
from bench.search.space import Forbidden
from bench.tasks.evaluation import attempt
from bench.tasks.learners.boosting import shares_prefixes
from bench.tasks.learners.cross_validation import CrossValidation
from bench.tasks.learners.xgboost_names import ALIASES, DEFAULTS, LINEAR_DEFAULTS, canonical
from bench.tasks.task import Task
from surrogates.errors import InputError

ROUND_COUNTS = 40
# After the defaults come the changes that people try first: a lower rate and some sampling, at four depths.
FIRST_GUESSES = [
    {"n_estimators": 200, "learning_rate": rate, "max_depth": depth, "subsample": rows, "colsample_bytree": columns}
    for rate, depth, rows, columns in [(0.1, 4, 0.8, 0.8), (0.05, 6, 0.6, 0.9), (0.2, 2, 0.8, 0.9), (0.1, 8, 0.8, 0.6)]
]


def cross_validation_of(task: Task) -> CrossValidation:
    if not isinstance(task.objective, CrossValidation):
        raise InputError(f"{task.name} has no dataset to train XGBoost on. Give --data, or a task such as boston.")
    return task.objective


class TuningTask(Task):
    """A trial's details hold the settings that earned its loss."""

    objective: CrossValidation
    threads: Executor | None = None
    starts: list[Config]

    @classmethod
    def of(cls, task: Task, threads: Executor | None) -> "TuningTask":
        cross_validation_of(task)
        tuning = cls(**{field.name: getattr(task, field.name) for field in fields(task)})
        tuning.test = tuning.anchors = None  # the report scores the test split, and shorter trainings move the floor
        nearest = (_nearest_to(task, _defaults(tuning.objective) | guess) for guess in [{}, *FIRST_GUESSES])
        tuning.threads, tuning.starts = threads, list({repr(config): config for config in nearest}.values())
        return tuning

    def evaluate(self, proposal: Proposal, seed: int) -> Result:
        settings = canonical(proposal.config)
        if (
            proposal.config == self.starts[0]
        ):  # a log scale cannot reach the default of 0, so its lower bound stands for it
            logs = [ALIASES.get(p.name, p.name) for p in self.encoding.parameters if getattr(p, "log", False)]
            settings |= {name: 0.0 for name in logs if _defaults(self.objective).get(name) == 0 and name in settings}
        return replace(attempt(self._best_round_count, settings), details=settings)

    def _best_round_count(self, settings: dict[str, Any]) -> float:
        """Returns its loss, and writes the count into the settings."""
        rounds = [0]
        if "n_estimators" in settings and shares_prefixes(self.objective.settings(settings)):
            most = settings["n_estimators"]
            rounds = np.unique(np.geomspace(max(1, most / 12), most, ROUND_COUNTS).round().astype(int)).tolist()
        each = self.threads.map if self.threads else map
        scores = list(each(lambda fold: self.objective.fold_scores(settings, fold, rounds), self.objective.folds))
        losses = [self.to_loss(float(mean)) for mean in np.mean(scores, axis=0)]
        if count := rounds[int(np.argmin(losses))]:
            settings["n_estimators"] = count
        return min(losses)


def _defaults(cv: CrossValidation) -> dict[str, Any]:
    return DEFAULTS | (LINEAR_DEFAULTS if cv.fixed.get("booster") == "gblinear" else {})


def _nearest_to(task: Task, settings: dict[str, Any]) -> Config:
    own = task.encoding.decode(task.encoding.defaults)
    config = dict(own)
    for parameter in task.encoding.parameters:
        default = settings.get(ALIASES.get(parameter.name, parameter.name))
        if isinstance(parameter, Numeric) and isinstance(default, int | float):
            config[parameter.name] = min(
                max(round(default) if parameter.integer else default, parameter.lower), parameter.upper
            )
        elif default in getattr(parameter, "values", ()):
            config[parameter.name] = default
    try:
        return task.encoding.clean(config)
    except Forbidden:
        return task.encoding.clean(own)
