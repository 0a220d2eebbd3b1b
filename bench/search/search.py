"""One contestant on one problem: its proposals and trials, numbered and timed."""

import time

from bench.core import Contestant, Proposal, Result, Trial


class Search:
    """Both `bench.Optimizer` and the run loop drive a contestant through this."""

    def __init__(self, contestant: Contestant) -> None:
        self.trials: list[Trial] = []
        self.pending: list[Proposal] = []
        self._contestant = contestant
        self._suggestions = 0
        self._suggest_seconds: list[float] = []  # of each pending proposal

    def suggest(self) -> Proposal:
        self._suggestions += 1
        start = time.perf_counter()
        proposal = self._contestant.suggest(self._suggestions, tuple(self.pending))
        self._suggest_seconds.append(time.perf_counter() - start)
        self.pending.append(proposal)
        return proposal

    def observe(self, evaluated: Proposal, result: Result, answers: Proposal | None) -> Trial:
        """`answers` is the pending proposal that this settles. What was evaluated may differ from it."""
        trial = Trial(trial=len(self.trials) + 1, **vars(evaluated), **vars(result))
        if answers is not None:
            position = self.pending.index(answers)
            del self.pending[position]
            trial.suggest_seconds = self._suggest_seconds.pop(position)
        self.trials.append(trial)  # an evaluation may have taken hours, so it is kept even if the contestant raises
        start = time.perf_counter()
        forecast = self._contestant.observe(trial)
        trial.suggest_seconds += time.perf_counter() - start
        if forecast is not None:
            vars(trial).update(vars(forecast))
        return trial
