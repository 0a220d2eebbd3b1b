"""One run: replay what is stored, then ask, evaluate and tell until the budget is spent."""

import json
import math
import time
import traceback
from collections.abc import Callable
from typing import Protocol

from bench.execution.messages import Job, Progress, StoredTrial, as_json
from bench.execution.yardstick import time_yardstick
from bench.search.optimizer import Optimizer
from bench.search.random_search import RandomSearch, random_rows
from bench.search.space import Config, Exhausted
from bench.search.streams import derive_seed
from bench.search.trial import Outcome
from bench.study.plan import Contestant
from bench.tasks.tables.table import TableTask, UnusedRows
from bench.tasks.task import Task

# A killed run loses at most this many seconds of finished trials.
SEND_EVERY = 0.2


class Evaluator(Protocol):
    def evaluate(self, config: Config, seed: int) -> Outcome: ...

    def evaluate_on_test(self, config: Config) -> Outcome: ...


def play(
    job: Job,
    task: Task,
    contestant: Contestant,
    send: Callable[[Progress], None],
    evaluator: Evaluator | None = None,
    suggesting: Callable[[bool], None] | None = None,
) -> None:
    """`suggesting` is told when the contestant starts and stops working, so that a hang can be caught."""
    suggesting = suggesting or (lambda now: None)
    run = _Run(job, task, evaluator or task, send, suggesting)
    try:
        try:
            run.progress.status = run.search(contestant)
        except Exhausted:
            run.progress.status = "exhausted"
        except (Exception, SystemExit):
            run.progress.status, run.progress.error = "failed", traceback.format_exc()
        suggesting(False)
        run.test_best()
    except KeyboardInterrupt:
        run.progress.status = ""
        raise
    finally:
        send(run.progress)


class _Run:
    def __init__(
        self,
        job: Job,
        task: Task,
        evaluator: Evaluator,
        send: Callable[[Progress], None],
        suggesting: Callable[[bool], None],
    ) -> None:
        self._job, self._task, self._evaluator = job, task, evaluator
        self._send, self._suggesting = send, suggesting
        self._trials = job.history[: job.trials]
        self._spent = sum(trial.seconds for trial in self._trials)
        self._rows = UnusedRows(task.objective) if isinstance(task, TableTask) else None
        self._reusable = {(trial.trial, trial.config): trial for trial in job.reusable}
        self._sent_at = time.monotonic()
        self.progress = Progress(job.run)

    def search(self, contestant: Contestant) -> str:
        if self._has_budget():
            target = contestant.target
            if isinstance(self._task, TableTask) and target is RandomSearch:
                target = random_rows(len(self._task.objective.scores), self._task.objective.config)
            self._suggesting(True)
            optimizer = Optimizer(
                self._task.space, target, self._job.seed, settings=contestant.settings, **contestant.options
            )
            self._replay(optimizer)
            while self._has_budget():
                self._step(optimizer)
            self.progress.yardstick_seconds = time_yardstick()
        return "finished"

    def test_best(self) -> None:
        succeeded = [trial for trial in self._trials if trial.status == "ok"]
        if self._task.test is not None and succeeded and self.progress.status != "failed":
            best = min(succeeded, key=lambda trial: trial.outcome.loss)
            self._flush()
            self.progress.test = best.trial, self._evaluator.evaluate_on_test(self._config_of(best))

    def _has_budget(self) -> bool:
        return len(self._trials) < self._job.trials and self._spent < (self._job.seconds or math.inf)

    def _replay(self, optimizer: Optimizer) -> None:
        for stored in self._trials:
            try:
                proposal = as_json(self._ask(optimizer))
            except Exhausted:
                proposal = ""
            if proposal != stored.config and not self.progress.note:
                self.progress.note = (
                    f"On resuming, it proposed something else at trial {stored.trial}, so it is not repeatable. "
                    "The stored trials stand, and the run went on from them."
                )
            self._tell(optimizer, self._config_of(stored), stored.outcome)

    def _step(self, optimizer: Optimizer) -> None:
        number = len(self._trials) + 1
        config = self._ask(optimizer)
        self._suggesting(False)
        known = self._reusable.get((number, as_json(config))) if self._reusable else None
        seed = derive_seed(self._job.seed, "evaluation", number)
        outcome = known.outcome if known else self._evaluator.evaluate(config, seed)
        try:
            self._tell(optimizer, config, outcome)
        finally:  # an evaluation is kept even if the contestant fails on hearing of it
            for trial in optimizer.trials[number - 1 :]:
                stored = StoredTrial.of(trial, outcome.details)
                self._trials.append(stored)
                self.progress.trials.append(stored)
                self._spent += stored.seconds
        if time.monotonic() - self._sent_at > SEND_EVERY:
            self._flush()

    def _ask(self, optimizer: Optimizer) -> Config:
        self._suggesting(True)
        if len(optimizer.trials) < len(self._job.start):
            return self._job.start[len(optimizer.trials)]
        return self._rows.nearest(optimizer.ask()) if self._rows else optimizer.ask()

    def _tell(self, optimizer: Optimizer, config: Config, outcome: Outcome) -> None:
        if self._rows:
            self._rows.use(config)
        self._suggesting(True)
        optimizer.tell(config, outcome.loss, error=outcome.error, seconds=outcome.seconds)

    def _config_of(self, stored: StoredTrial) -> Config:
        return self._task.encoding.clean(json.loads(stored.config))

    def _flush(self) -> None:
        trials, self.progress.trials = self.progress.trials, []
        if trials:
            self._send(Progress(self._job.run, trials))
        self._sent_at = time.monotonic()
