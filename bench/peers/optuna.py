"""Optuna's samplers. Conditions become its define-by-run branches."""

import math
import warnings
from typing import Any

import optuna
from ConfigSpace import ConfigurationSpace
from ConfigSpace.types import NotSet
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from bench.core import Config
from bench.peers.translation import FlatPeer
from bench.search.parameters import Choice, Numeric


def _distribution(parameter: Numeric | Choice) -> Any:
    if isinstance(parameter, Numeric):
        kind = IntDistribution if parameter.integer else FloatDistribution
        return kind(parameter.lower, parameter.upper, log=parameter.log)
    count = len(parameter.values)
    return IntDistribution(0, count - 1) if parameter.kind == "ordinal" else CategoricalDistribution(range(count))


def _suggest(trial: Any, name: str, distribution: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return trial.suggest_categorical(name, distribution.choices)
    suggest = trial.suggest_int if isinstance(distribution, IntDistribution) else trial.suggest_float
    return suggest(name, distribution.low, distribution.high, log=distribution.log)


class _Optuna(FlatPeer):
    sampler: Any

    def __init__(self, space: ConfigurationSpace, seed: int) -> None:
        super().__init__(space)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            self._study = optuna.create_study(sampler=self.sampler(seed=seed))
        self._distributions = {parameter.name: _distribution(parameter) for parameter in self.searched}
        self._trial: Any = None

    def propose(self) -> Config:
        self._trial = self._study.ask()
        values = dict.fromkeys(self.space.index, NotSet)
        for parameter in self.space.parameters:
            name = parameter.name
            if not all(c.satisfied_by_value(values) for c in self.space.source.parent_conditions_of[name]):
                continue
            if name in self._distributions:
                values |= self.values({name: _suggest(self._trial, name, self._distributions[name])})
            else:
                values[name] = parameter.source.default_value
        return dict(self._trial.params)

    def tell(self, config: Config, loss: float) -> None:
        self.observe(self.point(config), loss)

    def observe(self, point: Config, loss: float) -> None:
        value, state = (loss, TrialState.COMPLETE) if math.isfinite(loss) else (None, TrialState.FAIL)
        trial, self._trial = self._trial, None
        if trial is not None and trial.params == point:
            self._study.tell(trial, value, state)
            return
        if trial is not None:
            self._study.tell(trial, state=TrialState.FAIL)  # its samplers ignore failed trials
        distributions = {name: self._distributions[name] for name in point}
        self._study.add_trial(optuna.create_trial(state=state, value=value, params=point, distributions=distributions))


class OptunaTPE(_Optuna):
    sampler = optuna.samplers.TPESampler


class OptunaGP(_Optuna):
    sampler = optuna.samplers.GPSampler

    def __init__(self, space: ConfigurationSpace, seed: int) -> None:
        import torch  # noqa: F401  (the sampler would import it within a timed suggestion)

        super().__init__(space, seed)
