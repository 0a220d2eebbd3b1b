"""A job is one run as the driver hands it out. Carrying it out sends the run's trials back as they come."""

import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from bench.core import Config, Exhausted, Proposal, Result, Trial
from bench.search.contestants import ContestantSpec
from bench.search.run import Budget, Run
from bench.store.progress import Progress
from bench.tasks.task import Task

SEND_EVERY = 0.2  # a killed run loses at most this many seconds of finished trials
_YARDSTICK = np.linspace(0, 1, 48 * 48).reshape(48, 48)


@dataclass(kw_only=True)
class Job:
    run: int
    task: str  # the key of its payload, as is `contestant`
    contestant: str
    seed: int  # the search's own
    budget: Budget
    start: Sequence[Config] = ()
    timeout: float | None = None
    isolated: bool = False  # evaluate in a child process, which may die without harm
    history: list[Trial] = field(default_factory=list)
    reusable: list[Trial] = field(default_factory=list)  # successes of an earlier attempt at this run


class Evaluator(Protocol):
    def evaluate(self, proposal: Proposal, seed: int) -> Result: ...

    def evaluate_on_test(self, config: Config) -> Result: ...


def carry_out(
    job: Job,
    task: Task,
    contestant: ContestantSpec,
    send: Callable[[Progress], None],
    evaluator: Evaluator | None = None,
    suggesting: Callable[[bool], None] = lambda now: None,
) -> None:
    """`suggesting` is told when the contestant starts and stops working, so that a hang can be caught."""
    evaluator, outbox = evaluator or task, _Outbox(job.run, send)
    trials, ending = job.history[: job.budget.trials], Progress(run=job.run, status="finished")

    def evaluate(proposal: Proposal, seed: int) -> Result:
        suggesting(False)
        result = evaluator.evaluate(proposal, seed)
        suggesting(True)
        return result

    def keep(trial: Trial) -> None:
        trials.append(trial)
        outbox.add(trial)

    run = Run(
        problem=task.problem,
        snapper=task.snapper(),
        evaluate=evaluate,
        seed=job.seed,
        start=job.start,
        stored=tuple(trials),
        reusable=job.reusable,
        before_suggesting=lambda: suggesting(True),
    )
    try:
        try:
            if not run.is_complete(job.budget):
                suggesting(True)
                run.search(contestant.build(run.problem, job.seed), job.budget, keep)
                ending.yardstick_seconds = _time_yardstick()
        except Exhausted:
            ending.status = "exhausted"
        except (Exception, SystemExit):
            ending.status, ending.error = "failed", traceback.format_exc()
        suggesting(False)
        if run.diverged_at:
            ending.note = (
                f"On resuming, it proposed something else at trial {run.diverged_at}, so it is not repeatable. "
                "The stored trials stand, and the run went on from them."
            )
        succeeded = [trial for trial in trials if not trial.error]
        if task.test is not None and succeeded and ending.status != "failed":
            best = min(succeeded, key=lambda trial: trial.loss)
            outbox.flush()
            ending.test = best.trial, evaluator.evaluate_on_test(task.encoding.clean(best.config))
    except KeyboardInterrupt:
        outbox.flush()
        raise
    ending.trials = outbox.trials
    send(ending)


class _Outbox:
    """Sends quick trials in batches."""

    def __init__(self, run: int, send: Callable[[Progress], None]) -> None:
        self.trials: list[Trial] = []
        self._run, self._send, self._sent_at = run, send, time.monotonic()

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        if time.monotonic() - self._sent_at > SEND_EVERY:
            self.flush()

    def flush(self) -> None:
        trials, self.trials = self.trials, []
        if trials:
            self._send(Progress(run=self._run, trials=trials))
        self._sent_at = time.monotonic()


def _time_yardstick() -> float:
    """Times a fixed scrap of work that resembles a suggestion, to tell a slow model from a slow or busy machine."""
    start = time.perf_counter()
    for _ in range(30):
        np.exp(-_YARDSTICK @ _YARDSTICK).sum(axis=1).argsort()
    return time.perf_counter() - start
