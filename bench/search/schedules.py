"""A schedule decides at which fidelity trials run, and which of them go on. The usual one runs all in full."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bench.core import Config, Problem, Proposal, Trial
from bench.search.fidelities.schedule import EarlyStopping
from bench.search.guides import Evidence
from surrogates.contract import Array


class Schedule(Protocol):
    def continuation(self, pending: Sequence[Proposal], rng: np.random.Generator) -> Proposal | None:
        """A configuration to take to a higher fidelity now, or None to try a new one."""

    def begin(self, config: Config) -> Proposal:
        """A new configuration's first trial."""

    def observe(self, vector: Array, trial: Trial) -> None: ...

    def evidence(self) -> Evidence:
        """What the guide is to learn from."""


class FullFidelity:
    def __init__(self, parameters: int) -> None:
        self._evidence = Evidence(np.empty((0, parameters)), np.empty(0), [])

    def continuation(self, pending: Sequence[Proposal], rng: np.random.Generator) -> None:
        return None

    def begin(self, config: Config) -> Proposal:
        return Proposal(config=config)

    def observe(self, vector: Array, trial: Trial) -> None:
        self._evidence = self._evidence.plus(vector, trial)

    def evidence(self) -> Evidence:
        return self._evidence


def schedule_for(problem: Problem) -> Schedule:
    return EarlyStopping(problem, problem.fidelity) if problem.fidelity else FullFidelity(len(problem.space))
