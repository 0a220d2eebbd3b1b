"""One contestant on one problem: its proposals and trials, numbered and timed."""

import time

from bench.core import Contestant, Proposal, Result, Trial


class Search:
    """Both `bench.Optimizer` and the run loop drive a contestant through this. Trials are numbered as they begin."""

    def __init__(self, contestant: Contestant) -> None:
        self.trials: list[Trial] = []  # those with a result, in the order in which they got it
        self.pending: dict[int, Trial] = {}  # the others, by number
        self.next_number = 1
        self._contestant = contestant
        self._suggest_seconds = 0.0  # since the last trial began

    def suggest(self) -> Proposal:
        """The contestant's wish for the next trial."""
        start = time.perf_counter()
        try:
            return self._contestant.suggest(self.next_number, tuple(self.pending.values()))
        finally:
            self._suggest_seconds += time.perf_counter() - start

    def begin(self, proposal: Proposal) -> Trial:
        """The next trial, as yet without a result. What it evaluates need not be what was suggested."""
        trial = Trial(
            trial=self.next_number,
            config=proposal.config,
            fidelity=proposal.fidelity,
            continues=proposal.continues,
            suggest_seconds=self._suggest_seconds,
        )
        self.pending[trial.trial], self._suggest_seconds = trial, 0.0
        self.next_number += 1
        return trial

    def settle(self, trial: Trial, result: Result) -> None:
        """Gives a pending trial its result, without a word to the contestant."""
        vars(trial).update(vars(result))
        self.trials.append(self.pending.pop(trial.trial))

    def observe(self, trial: Trial, result: Result) -> None:
        self.settle(trial, result)  # an evaluation may have taken hours, so it is kept even if the contestant raises
        start = time.perf_counter()
        forecast = self._contestant.observe(trial)
        trial.suggest_seconds += time.perf_counter() - start
        if forecast is not None:
            vars(trial).update(vars(forecast))
