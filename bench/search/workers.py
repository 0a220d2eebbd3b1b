"""A run's workers decide when a trial may start, and in which order results come back."""

import heapq
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from bench.core import Result, Trial

# In a trial's details: the starts of the trials just before it that were still running when it ended, latest first.
OVERTAKEN = "starts_of_overtaken_trials"
Evaluate = Callable[[Trial, int], Result]  # given a pending trial and a seed, it makes a new result
Price = Callable[[Trial, Result], Result]  # puts the trial's own cost into a new result


class Evaluations(Protocol):
    """Evaluations that go on while the run loop does."""

    def submit(self, trial: Trial, seed: int) -> None: ...

    def finished(self) -> dict[int, Result]:
        """Waits for at least one. Returns all that have ended since the last call, by their trials' numbers."""


class WorkerWithoutClock:
    """A plain run: each trial is evaluated as it starts, and is observed before the next."""

    def __init__(self, evaluate: Evaluate) -> None:
        self._evaluate = evaluate
        self._ended: list[tuple[Trial, Result]] = []
        self.take = self._ended.pop

    def __len__(self) -> int:
        return len(self._ended)

    def must_wait(self, number: int) -> bool:
        return bool(self._ended)

    def start(self, trial: Trial, seed: int, known: Result | None) -> None:
        result = known or self._evaluate(trial, seed)
        result.cost = None
        self._ended.append((trial, result))


class SimulatedWorkers:
    """Each trial is evaluated as it starts, and its result is withheld until the clock reaches its end."""

    def __init__(self, count: int, batch: bool, evaluate: Evaluate, price: Price) -> None:
        self._count, self._batch, self._evaluate, self._price = count, batch, evaluate, price
        self._now = 0.0
        self._ending: list[tuple[float, int, Trial, Result]] = []  # a heap
        self._has_batch_ended = False

    def __len__(self) -> int:
        return len(self._ending)

    def must_wait(self, number: int) -> bool:
        """Whether a result comes before the start of this trial."""
        if not self._ending:
            return False
        is_due = self._has_batch_ended if self._batch else self._ending[0][0] <= self._now
        return is_due or len(self._ending) >= self._count

    def start(self, trial: Trial, seed: int, known: Result | None) -> None:
        """A `known` result has been priced already, and spares the evaluation."""
        result = known or self._price(trial, self._evaluate(trial, seed))
        if result.cost is not None:
            trial.start, trial.end = self._now, self._now + result.cost
        heapq.heappush(self._ending, (trial.end or 0.0, trial.trial, trial, result))
        self._has_batch_ended = False

    def take(self) -> tuple[Trial, Result]:
        """The trial that ends next, and its result."""
        self._now, _, trial, result = heapq.heappop(self._ending)
        self._has_batch_ended = True
        return trial, result


class RealWorkers:
    """Trials really overlap, and end when they will.

    The clock stands still until results are taken in, and then jumps to the wall time. So the trials that a suggestion
    knew of are exactly those whose `end` is not after its `start`, and a replay repeats that from the stored times. A
    trial that was cut off by a kill has no record, so the trial that overtook it holds its start.
    """

    def __init__(
        self, count: int, batch: bool, evaluations: Evaluations, price: Price, stored: Sequence[Trial]
    ) -> None:
        self._count, self._evaluations, self._price = count, evaluations, price
        self._stored = {trial.trial: trial for trial in stored}
        self._starts = {
            trial.trial - back: start or 0.0
            for trial in stored
            for back, start in enumerate([trial.start, *(trial.details or {}).get(OVERTAKEN, ())])
        }
        self._batch, self._has_batch_ended = batch, False
        self._keeps_times = count > 1 or any(trial.end is not None for trial in stored)
        self._now = 0.0
        self._zero = time.perf_counter() - max((trial.end or 0.0 for trial in stored), default=0.0)
        self._ending: list[tuple[float, int, Trial, Result]] = []  # a heap of results that are ready to be taken
        self._running: dict[int, Trial] = {}
        self._reused: dict[int, Result] = {}

    def __len__(self) -> int:
        return len(self._ending) + len(self._running)

    def must_wait(self, number: int) -> bool:
        if number in self._starts:
            return bool(self._ending) and self._ending[0][0] <= self._starts[number]
        return bool(self._ending) or len(self) >= (1 if self._has_batch_ended else self._count)

    def start(self, trial: Trial, seed: int, known: Result | None) -> None:
        self._has_batch_ended = False
        if known and (stored := self._stored.get(trial.trial)):
            trial.start, trial.end = stored.start, stored.end
            heapq.heappush(self._ending, (stored.end or 0.0, trial.trial, trial, known))
            return
        trial.start = self._now if self._keeps_times else None
        self._running[trial.trial] = trial
        if known:
            self._reused[trial.trial] = known
        else:
            self._evaluations.submit(trial, seed)

    def take(self) -> tuple[Trial, Result]:
        if not self._ending:
            self._take_in()
        self._now, _, trial, result = heapq.heappop(self._ending)
        self._has_batch_ended = self._batch
        return trial, result

    def _take_in(self) -> None:
        results, self._reused = self._reused, {}
        if not results:
            finished = self._evaluations.finished().items()
            results = {number: self._price(self._running[number], result) for number, result in finished}
        end = max(time.perf_counter() - self._zero, math.nextafter(self._now, math.inf))
        for number in sorted(results):
            trial, result = self._running.pop(number), self._with_overtaken(number, results[number])
            trial.end = end if self._keeps_times else None
            heapq.heappush(self._ending, (end, number, trial, result))

    def _with_overtaken(self, number: int, result: Result) -> Result:
        starts: list[float | None] = []
        while overtaken := self._running.get(number - len(starts) - 1):
            starts.append(overtaken.start)
        details = {key: value for key, value in (result.details or {}).items() if key != OVERTAKEN}  # if it is reused
        return replace(result, details=details | {OVERTAKEN: starts} if starts else details or None)


class OneAtATime:
    """Evaluations without a second process: each takes place when it is waited for."""

    def __init__(self, evaluate: Evaluate) -> None:
        self._evaluate = evaluate
        self._waiting: list[tuple[Trial, int]] = []

    def submit(self, trial: Trial, seed: int) -> None:
        self._waiting.append((trial, seed))

    def finished(self) -> dict[int, Result]:
        trial, seed = self._waiting.pop(0)
        return {trial.trial: self._evaluate(trial, seed)}
