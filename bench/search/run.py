"""The one run loop: suggest, evaluate and observe until the budget is spent. Stored trials are replayed by it too."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from bench.core import Contestant, Exhausted, Problem, Proposal, Result, Trial
from bench.search.search import Search
from bench.search.streams import derive_seed


def evaluation_seed(seed: int, trial: int) -> int:
    """The same for every contestant, so that noise does not tell them apart."""
    return derive_seed(seed, "evaluation", trial)


class Snapper(Protocol):
    """One run's view of what a task can evaluate."""

    def snap(self, proposal: Proposal) -> Proposal:
        """The nearest proposal that can be evaluated. May raise `Exhausted`."""

    def use(self, proposal: Proposal) -> None:
        """Notes that the run has evaluated it."""


@dataclass(frozen=True, kw_only=True)
class Budget:
    trials: int
    seconds: float | None = None  # in the contestant and in evaluations
    evaluations: float | None = None  # the cost that the run may spend at any fidelity, in full evaluations
    workers: int = 1  # trials at once
    batch: bool = False  # all workers wait for the slowest


@dataclass(kw_only=True)
class Run:
    """One contestant on one task with one seed."""

    problem: Problem
    snapper: Snapper
    evaluate: Callable[[Proposal, int], Result]  # given a seed for the trial
    seed: int
    stored: Sequence[Trial] = ()  # this run's trials so far
    reusable: Sequence[Trial] = ()  # trials of an earlier attempt, which spare an evaluation where they fit
    before_suggesting: Callable[[int], None] = lambda number: None
    diverged_at: int | None = None  # the first stored trial that the contestant did not propose again

    def is_complete(self, budget: Budget) -> bool:
        spent = sum(trial.seconds for trial in self.stored)
        return len(self.stored) >= budget.trials or spent >= (budget.seconds or math.inf)

    def search(self, contestant: Contestant, budget: Budget, keep: Callable[[Trial], None]) -> None:
        """Hands each new trial to `keep`. Raises `Exhausted`, and whatever the contestant raises."""
        search, spent = Search(contestant), 0.0
        reusable = {trial.trial: trial for trial in self.reusable}
        for number in range(1, budget.trials + 1):
            stored = self.stored[number - 1] if number <= len(self.stored) else None
            if stored is None and spent >= (budget.seconds or math.inf):
                return
            self.before_suggesting(number)
            suggested, proposal = self._next(search, number, stored)
            known = stored or reusable.get(number)
            if known is not None and (stored or self._is_same(known, proposal)):
                result = known.result
            else:
                result = self.evaluate(proposal, evaluation_seed(self.seed, number))
            self.snapper.use(proposal)
            try:
                search.observe(proposal, result, answers=suggested)
            except (Exception, SystemExit):
                if stored is None:  # the evaluation stands, though the contestant failed on hearing of it
                    keep(search.trials[-1])
                raise
            if stored is None:
                keep(search.trials[-1])
            spent += (stored or search.trials[-1]).seconds

    def _next(self, search: Search, number: int, stored: Trial | None) -> tuple[Proposal | None, Proposal]:
        """What the contestant suggested, if anything, and what is to be evaluated. A stored trial always stands."""
        suggested = None
        try:
            proposal = self.snapper.snap(suggested := search.suggest())
            if stored is None or self._is_same(stored, proposal):
                return suggested, proposal
        except Exhausted:
            if stored is None:
                raise
        self.diverged_at = self.diverged_at or number
        return suggested, self._proposal_of(stored)

    def _proposal_of(self, trial: Trial) -> Proposal:
        config = self.problem.space.clean(trial.config)  # the store gives a tuple back as a list
        return Proposal(config=config, fidelity=trial.fidelity, continues=trial.continues)

    def _is_same(self, trial: Trial, proposal: Proposal) -> bool:
        return repr(self._proposal_of(trial)) == repr(proposal)  # == would take 1, 1.0 and True for one value
