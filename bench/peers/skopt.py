"""scikit-optimize's optimisers, set up as its `gp_minimize` and `forest_minimize` set them up."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import skopt
from ConfigSpace import ConfigurationSpace
from skopt.space import Categorical, Dimension, Integer, Real
from skopt.utils import cook_estimator, normalize_dimensions

from bench.core import Config
from bench.peers.failures import FiniteLosses
from bench.peers.translation import Attempt, FlatPeer, Outcome, defaults_of, require_known
from bench.search.parameters import Choice, Numeric


def dimension(parameter: Numeric | Choice) -> Dimension:
    if isinstance(parameter, Numeric):
        kind = Integer if parameter.integer else Real
        return kind(parameter.lower, parameter.upper, prior="log-uniform" if parameter.log else "uniform")
    count = len(parameter.values)
    return Integer(0, count - 1) if parameter.kind == "ordinal" else Categorical(range(count))


class _Skopt(FlatPeer):
    """The settings are the arguments of `skopt.Optimizer`."""

    estimator: str
    options: ClassVar[dict[str, Any]]

    def __init__(self, space: ConfigurationSpace, seed: int, shared_design: int = 0, **settings: Any) -> None:
        defaults = defaults_of(skopt.Optimizer, but=("base_estimator", "random_state", "model_queue_size"))
        require_known(settings, defaults, self)
        settings = {"n_initial_points": shared_design or defaults["n_initial_points"]} | self.options | settings
        super().__init__(space, seed, settings["n_initial_points"])
        self._points: list[list[Any]] = []
        self._losses = FiniteLosses()
        dimensions = [dimension(parameter) for parameter in self.searched]
        model = self.estimator
        if model == "GP":
            dimensions = normalize_dimensions(dimensions)
            model = cook_estimator(model, space=dimensions, random_state=seed, noise="gaussian")
        self.optimizer = skopt.Optimizer(dimensions, model, random_state=seed, model_queue_size=1, **settings)

    def propose(self, others: Sequence[Config]) -> Attempt:
        pending = [*others, *(attempt.point for attempt in self.waiting)]
        with warnings.catch_warnings(action="ignore"):
            row = (self._with_lies(pending) if pending else self.optimizer).ask()
        return Attempt(dict(zip((parameter.name for parameter in self.searched), row, strict=True)))

    def _with_lies(self, pending: Sequence[Config]) -> skopt.Optimizer:
        """The constant liar of its own `ask(n_points)`, which has no argument for points that are already pending."""
        liar = self.optimizer.copy(random_state=self.optimizer.rng.randint(0, 2**31 - 1))
        liar.tell(list(map(self._row, pending)), [min(self.optimizer.yi, default=0.0)] * len(pending))
        return liar

    def _row(self, point: Config) -> list[Any]:
        point = self.completed(point)
        return [point[parameter.name] for parameter in self.searched]

    def observe(self, attempt: Attempt, outcome: Outcome) -> None:
        self._points.append(self._row(attempt.point))
        news, told = self._losses.add(outcome.loss), len(self.optimizer.yi)
        for position in news.keys() & range(told):
            self.optimizer.yi[position] = news.pop(position)
        if news:
            with warnings.catch_warnings(action="ignore"):
                self.optimizer.tell(self._points[told:], list(news.values()))


class SkoptGP(_Skopt):
    estimator = "GP"
    options: ClassVar = {"acq_func": "gp_hedge", "acq_optimizer": "auto"}


class SkoptForest(_Skopt):
    estimator = "ET"
    options: ClassVar = {"acq_func": "EI", "acq_optimizer": "sampling"}
