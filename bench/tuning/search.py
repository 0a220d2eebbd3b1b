"""A dataset task as `tune` searches it: folds side by side, and every shorter training scored too."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from bench.core import Config, Proposal, Result
from bench.data.dataset import Rows
from bench.search.parameters import Numeric
from bench.search.space import Forbidden
from bench.tasks.evaluation import attempt
from bench.tasks.learners.boosting import shares_prefixes
from bench.tasks.learners.cross_validation import CrossValidation
from bench.tasks.learners.xgboost_names import ALIASES, DEFAULTS, LINEAR_DEFAULTS, canonical
from bench.tasks.task import Task
from bench.tuning.sizing import LARGE
from bench.tuning.tracing import Trace
from surrogates.errors import InputError

ROUND_COUNTS = 40
# After the defaults come the changes that people try first: a lower rate and some sampling, at four depths.
FIRST_GUESSES = [
    {"n_estimators": 200, "learning_rate": rate, "max_depth": depth, "subsample": rows, "colsample_bytree": columns}
    for rate, depth, rows, columns in [(0.1, 4, 0.8, 0.8), (0.05, 6, 0.6, 0.9), (0.2, 2, 0.8, 0.9), (0.1, 8, 0.8, 0.6)]
]


def cross_validation_of(task: Task) -> CrossValidation:
    if not isinstance(task.objective, CrossValidation):
        raise InputError(
            f"{task.name} does not train XGBoost on a dataset, as tune and sweep do. Give --data without a learner, "
            "or a task such as boston."
        )
    return task.objective


class TuningTask(Task):
    """On the task's own space. A trial's details hold the settings that earned its loss."""

    objective: CrossValidation
    starts: list[Config]
    cores = cores_a_training = 1
    threads: Executor | None = None
    traces_all = True  # whether the report gives the loss after every round

    @classmethod
    def of(cls, task: Task, cores: int = 1) -> "TuningTask":
        defaults, tuning = _defaults(cross_validation_of(task)), cls.like(task, cores)
        tuning.start_with(nearest_to(task, defaults | guess) for guess in [{}, *FIRST_GUESSES])
        return tuning

    @classmethod
    def like(cls, task: Task, cores: int, **changes: Any) -> Self:
        # The report scores the test split, and shorter trainings move the floor.
        changes |= {"test": None, "anchors": None}
        tuning = cls(**{field.name: getattr(task, field.name) for field in fields(task)} | changes)
        tuning.cores = cores
        return tuning

    def start_with(self, configs: Iterable[Config]) -> None:
        self.starts = list({repr(config): config for config in configs}.values())

    @property
    def side_by_side(self) -> int:
        """How many trainings can run at once."""
        return self.cores // self.cores_a_training

    @property
    def folds_in_sequence(self) -> int:
        """A trial's wall time, as a multiple of one fold's."""
        return self._in_sequence(len(self.objective.folds))

    @property
    def tests_its_fold(self) -> bool:
        """Whether the model of a single large fold goes on to the test split, which saves a training."""
        [(fit, _), *others] = self.objective.split.folds
        return not others and len(fit) >= LARGE

    @property
    def parts(self) -> list[tuple[Rows, Rows]]:
        """The rows to train on and to score: of each fold, and then of the test."""
        split = self.objective.split
        return [*split.folds, (split.folds[0][0] if self.tests_its_fold else split.train, split.test)]

    @property
    def keeps_traces(self) -> bool:
        return False

    def _in_sequence(self, trainings: int) -> int:
        return math.ceil(trainings / self.side_by_side) if self.threads else trainings

    def each(self, work: Callable[[int], Any], folds: Iterable[int]) -> list[Any]:
        return list((self.threads.map if self.threads else map)(work, folds))

    def traces_of(self, settings: Any) -> list[Trace] | None:
        """The folds' trainings under these settings, if the search has kept them."""
        return None

    def evaluate(self, proposal: Proposal, seed: int) -> Result:
        settings = canonical(proposal.config)
        # A log scale cannot reach the default of 0, so its lower bound stands for it.
        if proposal.config == self.starts[0]:
            logs = [ALIASES.get(p.name, p.name) for p in self.encoding.parameters if getattr(p, "log", False)]
            settings |= {name: 0.0 for name in logs if _defaults(self.objective).get(name) == 0 and name in settings}
        return replace(attempt(self._best_round_count, settings), details=settings)

    def _best_round_count(self, settings: dict[str, Any]) -> float:
        """Returns its loss, and writes the count into the settings."""
        rounds = [0]
        if "n_estimators" in settings and shares_prefixes(self.objective.settings(settings)):
            most = settings["n_estimators"]
            rounds = np.unique(np.geomspace(max(1, most / 12), most, ROUND_COUNTS).round().astype(int)).tolist()
        scores = self.each(lambda fold: self.objective.fold_scores(settings, fold, rounds), self.objective.folds)
        losses = [self.to_loss(float(mean)) for mean in np.mean(scores, axis=0)]
        if count := rounds[int(np.argmin(losses))]:
            settings["n_estimators"] = count
        return min(losses)


def _defaults(cv: CrossValidation) -> dict[str, Any]:
    return DEFAULTS | (LINEAR_DEFAULTS if cv.fixed.get("booster") == "gblinear" else {})


def nearest_to(task: Task, settings: dict[str, Any]) -> Config:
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
