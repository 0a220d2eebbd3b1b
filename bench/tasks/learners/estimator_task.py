"""Makes a dataset into the task of tuning a scikit-learn learner on it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from ConfigSpace import ConfigurationSpace

from bench.data.dataset import Dataset
from bench.data.metrics import Metric, choose_metric
from bench.data.splits import make_split
from bench.tasks.learners.own_estimator import OwnEstimator
from bench.tasks.learners.recipes import RECIPES, Recipe
from bench.tasks.learners.scikit_learn import EstimatorValidation
from bench.tasks.learners.xgboost_task import without
from bench.tasks.task import Task
from surrogates.errors import InputError, unknown
from surrogates.loading import load


def find_learner(given: Any, source: Any) -> Recipe | OwnEstimator:
    """From a name, `FILE.py:NAME`, `module:Class`, or an estimator. `source` is the data as the user gave it."""
    types = source.dtypes.items() if isinstance(source, pd.DataFrame) else ()
    dtypes = {str(column): dtype.name for column, dtype in types}
    if not isinstance(given, str):
        return OwnEstimator(given, dtypes)
    if ":" in given or given.endswith(".py"):
        return OwnEstimator(load(given), dtypes)
    if given not in RECIPES:
        raise unknown("learner", given, ["xgboost", *RECIPES], "For one of your own, write FILE.py:NAME.")
    return RECIPES[given]


def estimator_task(
    name: str,
    data: Dataset,
    learner: Recipe | OwnEstimator,
    *,
    metric: str | None = None,
    space: ConfigurationSpace | None = None,
    fixed: Mapping[str, Any] | None = None,
    **splitting: Any,
) -> Task:
    """`fixed` are the estimator's settings that hold in every trial, and `splitting` goes to `make_split`."""
    if data.weights is not None:
        raise InputError(f"--weight works with XGBoost only, not with {learner.name}. Leave out one of the two.")
    fixed, split = fixed or {}, make_split(data, **splitting)
    if isinstance(learner, OwnEstimator):
        learner.require_suits(data)
    if space is None:
        if isinstance(learner, OwnEstimator):
            raise InputError(f"{learner.name} needs a space: give --space FILE, or in Python space={{...}}.")
        space = without(learner.space(data, rows=min(len(training) for training, _ in split.folds)), fixed)
    known = sorted(learner.parameter_names(data))
    for parameter in [*fixed, *space]:
        if parameter not in known:
            raise unknown(f"parameter of {learner.name}:", parameter, known)
    chosen = _metric_for(learner.estimator(data, fixed), learner.name, data, metric)
    objective = EstimatorValidation(data, split, chosen, fixed, learner)
    objective.require_unfixed(space)
    return objective.as_task(name, space)


def _metric_for(estimator: Any, learner: str, data: Dataset, name: str | None) -> Metric:
    """Where the default metric needs probabilities that the estimator lacks, accuracy takes its place."""
    metric = choose_metric(data, name)
    needs = metric.scikit_learn_scorer._response_method
    if any(hasattr(estimator, method) for method in ([needs] if isinstance(needs, str) else needs)):
        return metric
    if name is not None:
        raise InputError(f"The metric {name} needs probabilities, and {learner} gives none. Choose another --metric.")
    return choose_metric(data, "balanced_accuracy" if data.is_imbalanced else "accuracy")
