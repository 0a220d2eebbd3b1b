"""Optuna's TPE with its Hyperband pruner."""

import math
from collections.abc import Sequence
from typing import Any

import optuna
from ConfigSpace import ConfigurationSpace
from optuna.trial import TrialState

from bench.core import Config, Fidelity
from bench.peers.optuna import OptunaTPE
from bench.peers.translation import ONLY_FULL, Attempt, Outcome, defaults_of, lowest_rung
from surrogates.errors import whole_number

_REDUCTION_FACTOR = defaults_of(optuna.pruners.HyperbandPruner)["reduction_factor"]


class OptunaHyperband(OptunaTPE):
    """A configuration is evaluated from one rung of its bracket to the next, until the pruner stops it.

    The pruner counts whole steps. Here one step is `min_resource`, the fidelity of the lowest rung. The other
    settings are the sampler's arguments, and the pruner's `reduction_factor`.
    """

    supports = frozenset({"fidelities"})

    def __init__(
        self,
        space: ConfigurationSpace,
        seed: int,
        shared_design: int = 0,
        fidelity: Fidelity | None = None,
        min_resource: float | None = None,
        reduction_factor: int = _REDUCTION_FACTOR,
        **settings: Any,
    ) -> None:
        self._factor = whole_number("reduction_factor", reduction_factor, 2, 1000)
        self._lowest = lowest_rung("min_resource", min_resource, fidelity)
        self._steps = math.ceil(round((fidelity or ONLY_FULL).full / self._lowest, 9))
        self.pruner = optuna.pruners.HyperbandPruner(1, self._steps, self._factor)
        super().__init__(space, seed, shared_design, **settings)
        # It lays out its brackets when it is first asked to prune, which would be too late for the first trial.
        self.pruner.prune(self.study, optuna.create_trial(state=TrialState.RUNNING))

    def propose(self, others: Sequence[Config]) -> Attempt:
        attempt = super().propose(others)
        attempt.fidelity = self._fidelity_at(self._factor ** self._bracket_of(attempt.handle))
        return attempt

    def observe(self, attempt: Attempt, outcome: Outcome) -> None:
        if not math.isfinite(outcome.loss):
            # TPE ranks any complete trial above the pruned ones. Last of all comes a pruned trial without a value.
            self.study.tell(self._replaced(attempt), state=TrialState.PRUNED)
            return
        if attempt.handle is None or attempt.handle.params != self.active_point(attempt):
            attempt.handle = self._replaced(attempt)
        trial = attempt.handle
        step = self._steps if attempt.fidelity is None else round(attempt.fidelity / self._lowest)
        trial.report(outcome.loss, step)
        if attempt.fidelity is None:
            self.study.tell(trial, outcome.loss)
        elif trial.should_prune():
            self.study.tell(trial, state=TrialState.PRUNED)
        else:
            attempt.fidelity = self._fidelity_at(step * self._factor)
            self.going_on.append(attempt)

    def _replaced(self, attempt: Attempt) -> Any:
        """A new trial at the point that was evaluated. It is in the proposal's bracket, as each has its own model."""
        self.withdraw(attempt)
        while True:
            trial = self.trial_at(self.active_point(attempt))
            if attempt.handle is None or self._bracket_of(trial) == self._bracket_of(attempt.handle):
                return trial
            self.study.tell(trial, state=TrialState.FAIL)

    def _bracket_of(self, trial: Any) -> int:
        # Not public, but without it a trial would stop at rungs where the pruner decides nothing, and pay for them.
        return int(self.pruner._get_bracket_id(self.study, trial))

    def _fidelity_at(self, step: int) -> float | None:
        return step * self._lowest if step < self._steps else None
