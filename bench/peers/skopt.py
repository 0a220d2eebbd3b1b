"""scikit-optimize's optimisers, set up as its `gp_minimize` and `forest_minimize` set them up."""

import warnings
from typing import Any, ClassVar

import skopt
from ConfigSpace import ConfigurationSpace
from skopt.space import Categorical, Dimension, Integer, Real
from skopt.utils import cook_estimator, normalize_dimensions

from bench.core import Config
from bench.peers.translation import FlatPeer
from bench.search.parameters import Choice, Numeric


def dimension(parameter: Numeric | Choice) -> Dimension:
    if isinstance(parameter, Numeric):
        kind = Integer if parameter.integer else Real
        return kind(parameter.lower, parameter.upper, prior="log-uniform" if parameter.log else "uniform")
    count = len(parameter.values)
    return Integer(0, count - 1) if parameter.kind == "ordinal" else Categorical(range(count))


class _Skopt(FlatPeer):
    estimator: str
    options: ClassVar[dict[str, Any]]

    def __init__(self, space: ConfigurationSpace, seed: int) -> None:
        super().__init__(space)
        dimensions = [dimension(parameter) for parameter in self.searched]
        model = self.estimator
        if model == "GP":
            dimensions = normalize_dimensions(dimensions)
            model = cook_estimator(model, space=dimensions, random_state=seed, noise="gaussian")
        self.optimizer = skopt.Optimizer(dimensions, model, random_state=seed, model_queue_size=1, **self.options)

    def propose(self) -> Config:
        with warnings.catch_warnings(action="ignore"):
            return dict(zip((parameter.name for parameter in self.searched), self.optimizer.ask(), strict=True))

    def observe(self, point: Config, loss: float) -> None:
        point = self.completed(point)
        with warnings.catch_warnings(action="ignore"):
            self.optimizer.tell([point[parameter.name] for parameter in self.searched], self.finite(loss))


class SkoptGP(_Skopt):
    estimator = "GP"
    options: ClassVar = {"acq_func": "gp_hedge", "acq_optimizer": "auto"}


class SkoptForest(_Skopt):
    estimator = "ET"
    options: ClassVar = {"acq_func": "EI", "acq_optimizer": "sampling"}
