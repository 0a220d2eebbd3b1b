"""The two ways in which a run has its trials evaluated: one by one, or several at once."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from bench.core import Config, Proposal, Result, Trial
from bench.execution.generators import generators_of_modules, reseed
from bench.execution.payloads import Payload
from bench.provenance.inputs import Inputs

Outcome = tuple[Result, Inputs]  # with what the objective was newly seen to use


class Evaluator(Protocol):
    def evaluate(self, proposal: Proposal, seed: int, checkpoint: Path | None) -> Result: ...

    def evaluate_on_test(self, config: Config) -> Result: ...


class EvaluationPool(Protocol):
    def submit(self, trial: Trial, seed: int, checkpoint: Path | None) -> None: ...

    def finished(self) -> dict[int, Outcome]:
        """Waits for at least one trial. Returns all that have ended since the last call, by number."""


class SeededEvaluator:
    """Evaluates in this process."""

    def __init__(self, task: Payload) -> None:
        self._task, self._errors = task, np.geterr()

    def evaluate(self, proposal: Proposal, seed: int, checkpoint: Path | None) -> Result:
        if not self._task.is_users:
            return self._task.subject.evaluate(proposal, seed, checkpoint)
        arguments = (proposal, seed) if checkpoint is None else (proposal, seed, checkpoint)
        return self._call(self._task.subject.evaluate, seed, *arguments)

    def evaluate_on_test(self, config: Config) -> Result:
        return self._call(self._task.subject.evaluate_on_test, 0, config)

    def _call(self, method: Callable[..., Result], seed: int, *arguments: Any) -> Result:
        if not self._task.is_users:
            return method(*arguments)
        reseed_generators_of(self._task, seed)
        with np.errstate(**self._errors):
            return method(*arguments)


def reseed_generators_of(payload: Payload, seed: int) -> None:
    generators = payload.generators
    if payload.seeding_imports:
        known = {id(generator) for generator, _ in generators}
        imported = generators_of_modules(payload.seeding_imports)
        generators = [*generators, *(salted for salted in imported if id(salted[0]) not in known)]
    reseed(generators, seed)
