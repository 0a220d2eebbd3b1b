"""A whole optimiser, with a loop of its own, as a contestant."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from bench.core import Problem, Proposal, Trial
from bench.search.designs import initial_vectors
from bench.search.parts import LoopParts
from bench.search.unseen import Unseen
from surrogates.construction import construct
from surrogates.contract import ContractError, name_of
from surrogates.errors import InputError


def supported_by(optimiser: Any) -> frozenset[str]:
    """Which of a problem's `needs` an optimiser's class can meet."""
    return frozenset(getattr(optimiser, "supports", ()))


class AskAndTell:
    """The contestant that a class with `ask` and `tell` becomes. With `shared`, it begins with that initial design."""

    def __init__(
        self, problem: Problem, target: Any, settings: Mapping[str, Any], seed: int, shared: LoopParts | None = None
    ) -> None:
        self._space = space = problem.space
        self._design_left = shared.initial if shared else 0
        self._design = initial_vectors(shared.design, space, seed, shared.initial) if shared else iter(())
        self._unseen = Unseen(space)
        offered = {"space": space.source, "draws": problem.draws, "shared_design": self._design_left}
        self._optimiser = construct(target, settings, seed, **offered)

    def suggest(self, number: int, pending: Sequence[Proposal]) -> Proposal:
        if self._design_left > 0 and (config := self._unseen.take_first(self._design)):
            return Proposal(config=config)
        config = self._optimiser.ask()
        try:
            return Proposal(config=self._space.clean(config))
        except InputError as error:
            raise ContractError(f"{name_of(self._optimiser)}.ask proposed an illegal configuration. {error}") from None

    def observe(self, trial: Trial) -> None:
        if self._design_left > 0:
            self._design_left -= 1
            self._unseen.mark(trial.config)
        self._optimiser.tell(dict(trial.config), math.inf if trial.error else trial.loss)
