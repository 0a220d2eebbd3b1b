"""A job is one run as the driver hands it out. Carrying it out sends the run's trials back as they come."""

import contextlib
import math
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from bench.core import Config, EarlierTask, Exhausted, Proposal, Result, Trial
from bench.execution.generators import generators_of_modules, reseed, states_restored
from bench.execution.interrupts import interrupts_noticed
from bench.execution.payloads import Payload
from bench.execution.user_pools import functions_shared
from bench.provenance.digests import known_digests
from bench.provenance.observing import Observer, Watch, start_of_a_run, watching
from bench.search.found import best_of
from bench.search.run import Budget, Run, evaluation_seed
from bench.search.streams import derive_seed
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
    timeout: float | None = None
    isolated: bool = False  # evaluate in a child process, which may die without harm
    history: list[Trial] = field(default_factory=list)
    reusable: list[Trial] = field(default_factory=list)  # successes of an earlier attempt at this run
    known_digests: dict[str, str] = field(default_factory=dict)  # of large input files, by their stamps
    earlier: Sequence[EarlierTask] = ()  # what the run starts from
    check: str = ""  # instead of searching, see whether the history's "proposals" or "losses" come out again


class Evaluator(Protocol):
    def evaluate(self, proposal: Proposal, seed: int) -> Result: ...

    def evaluate_on_test(self, config: Config) -> Result: ...


class SeededEvaluator:
    """Evaluates in this process."""

    def __init__(self, task: Payload) -> None:
        self._task, self._errors = task, np.geterr()

    def evaluate(self, proposal: Proposal, seed: int) -> Result:
        return self._call(self._task.subject.evaluate, seed, proposal, seed)

    def evaluate_on_test(self, config: Config) -> Result:
        return self._call(self._task.subject.evaluate_on_test, 0, config)

    def _call(self, method: Callable[..., Result], seed: int, *arguments: Any) -> Result:
        if not self._task.is_users:
            return method(*arguments)
        _reseed(self._task, seed)
        with np.errstate(**self._errors):
            return method(*arguments)


def carry_out(
    job: Job,
    task: Payload,
    contestant: Payload,
    send: Callable[[Progress], None],
    evaluator: Evaluator | None = None,
    suggesting: Callable[[bool], None] = lambda now: None,
) -> None:
    """`suggesting` is told when the contestant starts and stops working, so that a hang can be caught."""
    evaluator = evaluator or SeededEvaluator(task)
    with contextlib.ExitStack() as stack:
        check_interrupt, watch = stack.enter_context(interrupts_noticed()), None
        if task.is_users or contestant.is_users:
            stack.enter_context(states_restored([*task.generators, *contestant.generators]))
            stack.enter_context(functions_shared())
            if task.salt is not None:
                known_digests.update(job.known_digests)
                watch = stack.enter_context(watching([*task.own_folders, *contestant.own_folders]))
        if not contestant.is_users:  # our models let numbers underflow, whatever the user's file has asked of numpy
            stack.enter_context(np.errstate(all="warn", under="ignore"))
        _Attempt(job, task, contestant, evaluator, send, suggesting, check_interrupt, watch).carry_out()


@dataclass
class _Attempt:
    job: Job
    task: Payload
    contestant: Payload
    evaluator: Evaluator
    send: Callable[[Progress], None]
    suggesting: Callable[[bool], None]
    check_interrupt: Callable[[], None]
    watch: Watch | None

    def __post_init__(self) -> None:
        self._trials = self.job.budget.covered(self.job.history, self.task.subject.fidelities)
        self._unsent = Progress(run=self.job.run)
        self._sent_at, self._is_contestants_turn = time.monotonic(), False
        self._drivers_error: Exception | None = None  # in this process it passes through the run, whose fault it is not
        self._observers = [
            Observer(p.salt or "", start_of_a_run(p.made_at)) if p.is_users else None
            for p in (self.task, self.contestant)
        ]

    def carry_out(self) -> None:
        try:
            status, error, note = self._check_losses() if self.job.check == "losses" else self._search()
            self._turn_to(contestant=False)
            if status != "failed" and not self.job.check:
                self._test_best()
        except KeyboardInterrupt:
            self._flush()
            raise
        self._unsent.status, self._unsent.error, self._unsent.note = status, error, note
        self._flush()

    def _search(self) -> tuple[str, str, str]:
        job, task, status, error = self.job, self.task.subject, "finished", ""
        budget = _of_a_replay(job) if job.check else job.budget
        problem = replace(task.problem, earlier=job.earlier)
        if budget.evaluations is None or "fidelities" not in self.contestant.subject.supports:
            problem = replace(problem, fidelity=None)
        run = Run(
            problem=problem,
            snapper=task.snapper(),
            evaluate=self._evaluate,
            seed=job.seed,
            stored=tuple(job.history),
            reusable=job.reusable,
            before_suggesting=self._before_suggesting,
        )
        try:
            if job.check or not run.is_complete(budget):
                self._before_suggesting(0)
                run.search(self.contestant.subject.build(run.problem, job.seed), budget, self._keep)
                self._unsent.yardstick_seconds = _time_yardstick()
        except Exhausted:
            status = "exhausted"
        except (Exception, SystemExit) as raised:
            if raised is self._drivers_error:
                raise
            status, error = "failed", traceback.format_exc()
        note = f"it proposed something else at trial {run.diverged_at}" if run.diverged_at else ""
        if note and not job.check:
            note = (
                f"On resuming, {note}, so it is not repeatable. The stored trials stand, and the run went on from them."
            )
        return status, error, note

    def _check_losses(self) -> tuple[str, str, str]:
        for trial in (trial for trial in self.job.history if trial.continues is None):
            proposal = Proposal(config=self.task.subject.encoding.clean(trial.config), fidelity=trial.fidelity)
            loss = self._evaluate(proposal, evaluation_seed(self.job.seed, trial.trial)).loss
            if not are_alike(loss, trial.loss):
                return "finished", "", f"a stored loss of {trial.loss:.8g} now comes out as {loss:.8g}"
        return "finished", "", ""

    def _test_best(self) -> None:
        task: Task = self.task.subject
        if task.test is not None and (best := best_of(self._trials, task.goals)):
            self._flush()
            result = self.evaluator.evaluate_on_test(task.encoding.clean(best.config))
            self.check_interrupt()
            self._unsent.test = best.trial, result

    def _before_suggesting(self, number: int) -> None:
        if not self._is_contestants_turn:
            self._turn_to(contestant=True)
        elif self.job.timeout:
            self.suggesting(True)  # each suggestion has the whole allowance
        if self.contestant.is_users:
            _reseed(self.contestant, derive_seed(self.job.seed, "suggestion", number))

    def _evaluate(self, proposal: Proposal, seed: int) -> Result:
        self._turn_to(contestant=False)
        result = self.evaluator.evaluate(proposal, seed)
        self._turn_to(contestant=True)
        return result

    def _turn_to(self, contestant: bool) -> None:
        """Between the task's code and the contestant's. Whatever an interrupt cut short goes no further."""
        self.check_interrupt()
        self.suggesting(contestant)
        self._is_contestants_turn = contestant
        if self.watch:
            self.watch.turn_to(self._observers[contestant])

    def _keep(self, trial: Trial) -> None:
        self._trials.append(trial)
        self._unsent.trials.append(trial)
        if time.monotonic() - self._sent_at > SEND_EVERY:
            self._flush()

    def _flush(self) -> None:
        """Trials travel with what they used, so that the driver never stores one without the other."""
        if not (self._unsent.trials or self._unsent.status):
            return
        progress, self._unsent = self._unsent, Progress(run=self.job.run)
        if self.watch:
            self.watch.turn_to(None)
            progress.inputs = [observer.take_news() if observer else {} for observer in self._observers]
        try:
            self.send(progress)
        except Exception as error:
            self._drivers_error = error
            raise
        self._sent_at = time.monotonic()
        if self.watch:
            self.watch.turn_to(self._observers[self._is_contestants_turn])


def _of_a_replay(job: Job) -> Budget:
    """A budget that ends with the stored trials, or at the first gap among them, so that nothing is evaluated."""
    unbroken = sum(trial.trial == position for position, trial in enumerate(job.history, start=1))
    evaluations = None if job.budget.evaluations is None else math.inf
    return replace(job.budget, trials=unbroken, seconds=None, evaluations=evaluations)


def _reseed(payload: Payload, seed: int) -> None:
    generators = payload.generators
    if payload.seeding_imports:
        known = {id(generator) for generator, _ in generators}
        imported = generators_of_modules(payload.seeding_imports)
        generators = [*generators, *(salted for salted in imported if id(salted[0]) not in known)]
    reseed(generators, seed)


def are_alike(one: float, other: float) -> bool:
    """Whether two losses differ by no more than rounding. Two failures are alike."""
    return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-12) or (math.isnan(one) and math.isnan(other))


def _time_yardstick() -> float:
    """Times a fixed scrap of work that resembles a suggestion, to tell a slow model from a slow or busy machine."""
    start = time.perf_counter()
    for _ in range(30):
        np.exp(-_YARDSTICK @ _YARDSTICK).sum(axis=1).argsort()
    return time.perf_counter() - start
