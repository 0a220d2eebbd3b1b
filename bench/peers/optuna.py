"""Optuna's samplers. Conditions become its define-by-run branches."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import optuna
from ConfigSpace import ConfigurationSpace
from ConfigSpace.types import NotSet
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from bench.core import Config, Goals
from bench.peers.translation import Attempt, FlatPeer, Outcome, defaults_of, require_known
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


class OptunaPeer(FlatPeer):
    """The settings are the sampler's arguments. A pending proposal is a running trial, which the samplers avoid.

    Optuna's samplers ignore a trial that is marked as failed, and so propose it again. A failure is therefore
    told as a loss of infinity, which they rank last, once a trial has succeeded.
    """

    supports = frozenset({"several objectives", "limits"})
    sampler: Any
    pruner: Any = None

    def __init__(
        self, space: ConfigurationSpace, seed: int, shared_design: int = 0, goals: Goals | None = None, **settings: Any
    ) -> None:
        defaults = defaults_of(self.sampler, but=("seed",))
        require_known(settings, defaults, self)
        if shared_design and "n_startup_trials" in defaults:
            settings = {"n_startup_trials": shared_design} | settings
        known = defaults | settings
        super().__init__(space, seed, known["n_startup_trials" if "n_startup_trials" in known else "population_size"])
        goals = goals or Goals()
        self._scores, self._limits = max(1, len(goals.scores)), len(goals.at_most) + len(goals.at_least)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            self.study = optuna.create_study(
                study_name=f"seed-{seed}",  # the Hyperband pruner hashes it to choose each trial's bracket
                directions=["minimize"] * self._scores,
                sampler=self.sampler(seed=seed, **settings),
                pruner=self.pruner,
            )
        self._distributions = {parameter.name: _distribution(parameter) for parameter in self.searched}
        self._unreported: list[tuple[Config, Outcome]] = []
        self._has_succeeded = False

    def propose(self, others: Sequence[Config]) -> Attempt:
        stand_ins = [self.trial_at(point) for point in others]
        trial = self.study.ask()
        values = dict.fromkeys(self.space.index, NotSet)
        for parameter in self.space.parameters:
            name = parameter.name
            if not all(c.satisfied_by_value(values) for c in self.space.source.parent_conditions_of[name]):
                continue
            if name in self._distributions:
                with warnings.catch_warnings(action="ignore"):  # its GP warns of each infinite loss
                    values |= self.values({name: _suggest(trial, name, self._distributions[name])})
            else:
                values[name] = parameter.source.default_value
        for stand_in in stand_ins:
            self.study.tell(stand_in, state=TrialState.FAIL)
        return Attempt(dict(trial.params), trial)

    def observe(self, attempt: Attempt, outcome: Outcome) -> None:
        point = self.active_point(attempt)
        self._has_succeeded |= math.isfinite(outcome.loss)
        if self._has_succeeded and attempt.handle is not None and attempt.handle.params == point:
            self._finish(attempt.handle, outcome)
        else:
            self.withdraw(attempt)
            self._unreported.append((point, outcome))
        while self._has_succeeded and self._unreported:
            point, outcome = self._unreported.pop(0)
            self._finish(self.trial_at(point), outcome)

    def withdraw(self, attempt: Attempt) -> None:
        if attempt.handle is not None:
            self.study.tell(attempt.handle, state=TrialState.FAIL)

    def failure(self) -> Outcome:
        return Outcome([math.inf] * self._scores, [math.inf] * self._limits)

    def active_point(self, attempt: Attempt) -> Config:
        """Optuna takes the active values alone. A forbidden proposal has no configuration, and no others."""
        return self.point(attempt.config) if attempt.config else attempt.point

    def trial_at(self, point: Config) -> Any:
        """A running trial for a point that the sampler did not choose."""
        self.study.enqueue_trial(point)
        return self.study.ask({name: self._distributions[name] for name in point})

    def _finish(self, trial: Any, outcome: Outcome) -> None:
        for number, violation in enumerate(outcome.violations):
            trial.set_constraint(f"limit {number}", violation)
        self.study.tell(trial, list(outcome.losses))


class OptunaTPE(OptunaPeer):
    sampler = optuna.samplers.TPESampler


class OptunaGP(OptunaPeer):
    sampler = optuna.samplers.GPSampler

    def __init__(
        self, space: ConfigurationSpace, seed: int, shared_design: int = 0, goals: Goals | None = None, **settings: Any
    ) -> None:
        import torch  # noqa: F401  (the sampler would import it within a timed suggestion)

        super().__init__(space, seed, shared_design, goals, **settings)


class OptunaNSGA2(OptunaPeer):
    sampler = optuna.samplers.NSGAIISampler

    def trial_at(self, point: Config) -> Any:
        trial = super().trial_at(point)
        # A trial outside every generation never becomes a parent, and on a table nearly all would be such.
        self.study.sampler.get_trial_generation(self.study, self.study.get_trials(deepcopy=False)[trial.number])
        return trial
