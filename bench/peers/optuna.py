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
from bench.peers.translation import FlatPeer, defaults_of, require_known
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
    """The settings are the sampler's arguments.

    Optuna's samplers ignore a trial that is marked as failed, and so propose it again. A failure is therefore
    told as a loss of infinity, which they rank last, once a trial has succeeded.
    """

    sampler: Any

    def __init__(self, space: ConfigurationSpace, seed: int, shared_design: int = 0, **settings: Any) -> None:
        defaults = defaults_of(self.sampler, but=("seed",))
        require_known(settings, defaults, self)
        settings = {"n_startup_trials": shared_design or defaults["n_startup_trials"]} | settings
        super().__init__(space, seed, settings["n_startup_trials"])
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            self.study = optuna.create_study(sampler=self.sampler(seed=seed, **settings))
        self._distributions = {parameter.name: _distribution(parameter) for parameter in self.searched}
        self._trial: Any = None
        self._unreported: list[tuple[Config, float]] = []
        self._has_succeeded = False

    def propose(self) -> Config:
        self._withdraw()
        self._trial = self.study.ask()
        values = dict.fromkeys(self.space.index, NotSet)
        for parameter in self.space.parameters:
            name = parameter.name
            if not all(c.satisfied_by_value(values) for c in self.space.source.parent_conditions_of[name]):
                continue
            if name in self._distributions:
                with warnings.catch_warnings(action="ignore"):  # its GP warns of each infinite loss
                    values |= self.values({name: _suggest(self._trial, name, self._distributions[name])})
            else:
                values[name] = parameter.source.default_value
        return dict(self._trial.params)

    def tell(self, config: Config, loss: float) -> None:
        self._last = {}  # Optuna takes the active values alone
        super().tell(config, loss)

    def observe(self, point: Config, loss: float) -> None:
        self._has_succeeded |= math.isfinite(loss)
        if self._has_succeeded and self._trial is not None and self._trial.params == point:
            self.study.tell(self._trial, loss)
            self._trial = None
        else:
            self._withdraw()
            self._unreported.append((point, loss))
        while self._has_succeeded and self._unreported:
            params, value = self._unreported.pop(0)
            distributions = {name: self._distributions[name] for name in params}
            self.study.add_trial(optuna.create_trial(value=value, params=params, distributions=distributions))

    def _withdraw(self) -> None:
        """Closes a proposal that was not evaluated as it stood."""
        if self._trial is not None:
            self.study.tell(self._trial, state=TrialState.FAIL)
            self._trial = None


class OptunaTPE(_Optuna):
    sampler = optuna.samplers.TPESampler


class OptunaGP(_Optuna):
    sampler = optuna.samplers.GPSampler

    def __init__(self, space: ConfigurationSpace, seed: int, shared_design: int = 0, **settings: Any) -> None:
        import torch  # noqa: F401  (the sampler would import it within a timed suggestion)

        super().__init__(space, seed, shared_design, **settings)
