"""Syne Tune's conformal quantile regression, alone and under its ASHA, and what all its peers share."""

import logging
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace
from syne_tune import config_space as domains
from syne_tune.backend.trial_status import Trial
from syne_tune.optimizer.baselines import ASHACQR
from syne_tune.optimizer.scheduler import SchedulerDecision
from syne_tune.optimizer.schedulers.searchers import last_value_multi_fidelity_searcher
from syne_tune.optimizer.schedulers.searchers.conformal.conformal_quantile_regression_searcher import (
    ConformalQuantileRegression,
)

from bench.core import Config, Fidelity
from bench.peers.failures import FiniteLosses
from bench.peers.translation import ONLY_FULL, Attempt, FlatPeer, Outcome, defaults_of, lowest_rung, require_known
from bench.search.parameters import Choice, Numeric

METRIC = "loss"
_NO_TIME = datetime.fromtimestamp(0, UTC)  # its trials need a creation time, which no scheduler here reads


def _domain(parameter: Numeric | Choice) -> Any:
    if isinstance(parameter, Numeric):
        linear, log = (
            (domains.randint, domains.lograndint) if parameter.integer else (domains.uniform, domains.loguniform)
        )
        return (log if parameter.log else linear)(parameter.lower, parameter.upper)
    size = len(parameter.values)
    # Its encoder one-hot codes only text.
    return domains.randint(0, size - 1) if parameter.kind == "ordinal" else domains.choice(list(map(str, range(size))))


class SyneTunePeer(FlatPeer):
    """Its searchers take no notice of pending trials. They draw each proposal at random, which spreads them out."""

    searcher: Any  # it is told each loss, and goes by the latest one of each trial

    def __init__(self, space: ConfigurationSpace, seed: int, random_start: float) -> None:
        super().__init__(space, seed, random_start)
        self.domains = {p.name: _domain(p) for p in self.searched}
        self.numbers = count()  # for its trials
        self._as_text = {p.name for p in self.searched if p.kind == "categorical"}
        self._state = np.random.RandomState(seed).get_state()
        self._results: list[tuple[int, Config]] = []
        self._losses = FiniteLosses()

    @contextmanager
    def own_randomness(self) -> Iterator[None]:
        """It also draws from numpy's global generator, so it is lent a seeded state of its own."""
        outer = np.random.get_state()  # noqa: NPY002
        np.random.set_state(self._state)  # noqa: NPY002
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        finally:
            self._state = np.random.get_state()  # noqa: NPY002
            np.random.set_state(outer)  # noqa: NPY002

    def coded(self, point: Config) -> Config:
        """A point as the library takes it: complete, and with its categories as text."""
        return {name: str(v) if name in self._as_text else v for name, v in self.completed(point).items()}

    def propose(self, others: Sequence[Config]) -> Attempt:
        with self.own_randomness():
            return Attempt(dict(self.searcher.suggest()))

    def observe(self, attempt: Attempt, outcome: Outcome) -> None:
        number = next(self.numbers) if attempt.handle is None else attempt.handle.trial_id
        self._results.append((number, self.coded(attempt.point)))
        for position, finite in self._losses.add(outcome.loss).items():
            self.searcher.on_trial_complete(*self._results[position], finite)


class SyneTuneCQR(SyneTunePeer):
    """The settings are the arguments of `ConformalQuantileRegression`, and its model's number of `quantiles`."""

    def __init__(self, space: ConfigurationSpace, seed: int, shared_design: int = 0, **settings: Any) -> None:
        defaults = defaults_of(ConformalQuantileRegression, but=("random_seed", "points_to_evaluate"))
        require_known(settings, [*defaults, "quantiles"], self)
        settings = {"num_init_random_draws": shared_design or defaults["num_init_random_draws"]} | settings
        super().__init__(space, seed, settings["num_init_random_draws"])
        self.searcher = ConformalQuantileRegression(self.domains, random_seed=seed, **settings)


class SyneTuneAshaCQR(SyneTunePeer):
    """A configuration is evaluated from one rung to the next, for as long as the scheduler lets it go on.

    The settings are `grace_period` (the lowest fidelity), `reduction_factor` and `brackets`.
    """

    supports = frozenset({"fidelities"})

    def __init__(self, space: ConfigurationSpace, seed: int, fidelity: Fidelity | None = None, **settings: Any) -> None:
        require_known(settings, defaults_of(ASHACQR, but=("do_minimize", "random_seed", "points_to_evaluate")), self)
        super().__init__(space, seed, defaults_of(ConformalQuantileRegression)["num_init_random_draws"])
        self._full = (fidelity or ONLY_FULL).full
        settings["grace_period"] = lowest_rung("grace_period", settings.get("grace_period"), fidelity)
        # It warns of an argument that ASHACQR itself passes.
        logging.getLogger(last_value_multi_fidelity_searcher.__name__).setLevel(logging.ERROR)
        self.scheduler = ASHACQR(self.domains, METRIC, "fidelity", self._full, random_seed=seed, **settings)
        self.searcher = self.scheduler.searcher

    def propose(self, others: Sequence[Config]) -> Attempt:
        with self.own_randomness():
            trial = Trial(next(self.numbers), self.scheduler.suggest().config, _NO_TIME)
            self.scheduler.on_trial_add(trial)
        return Attempt(dict(trial.config), trial, self._rung_above(0, trial))

    def observe(self, attempt: Attempt, outcome: Outcome) -> None:
        super().observe(attempt, outcome)
        trial, reached = attempt.handle, attempt.fidelity
        if trial is None or reached is None or not math.isfinite(outcome.loss):
            return
        trial.config = self.coded(attempt.point)
        decision = self.scheduler.on_trial_result(trial, {METRIC: outcome.loss, "fidelity": reached})
        if decision == SchedulerDecision.CONTINUE:
            attempt.fidelity = self._rung_above(reached, trial)
            self.going_on.append(attempt)

    def _rung_above(self, reached: float, trial: Trial) -> float | None:
        rungs = self.scheduler.trial_info[trial.trial_id].rungs
        return min((level for level, _ in rungs if reached < level < self._full), default=None)
