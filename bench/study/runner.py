"""The driver: finds what a plan still lacks in the store, has it played, and stores what comes back."""

import json
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from bench.study.environment import describe_environment, usable_cores
from bench.study.members import Member, contestant_member, own_changes_forgiven, require_distinct_modules, task_member
from bench.study.plan import MOST_TRIALS, Plan
from bench.study.play import Job, Progress, StoredTrial, as_json
from bench.study.pool import Pool, in_this_process, in_workers
from bench.study.store import Store, StoredRun, open_store
from surrogates.errors import InputError, unknown, whole_number

log = logging.getLogger("surrobench")


@dataclass(frozen=True)
class Execution:
    """How a plan is carried out. None of this enters a fingerprint."""

    jobs: int | None = None
    timeout: float | None = None
    retry: bool = False  # redo failed trials and failed runs
    new_versions: str | None = None  # after a library's upgrade: "keep" or "redo" the stored runs
    cluster: Callable[[dict[str, str]], Pool] | None = None  # given the libraries that workers must match
    progress: Callable[[int, int], None] | None = None  # told the trials done, and all there are to do

    def __post_init__(self) -> None:
        if self.jobs is not None:
            whole_number("jobs", self.jobs, 1, 1024)
        if self.timeout is not None and not (isinstance(self.timeout, int | float) and 0 < self.timeout < math.inf):
            raise InputError(f"timeout must be a number of seconds above 0, not {self.timeout!r}.")
        if self.new_versions not in (None, "keep", "redo"):
            raise unknown("choice for new versions", self.new_versions, ["keep", "redo"])


@dataclass
class _Slot:
    """One cell of the grid."""

    task: Member
    contestant: Member
    seed: int
    run: int = 0
    stored_trials: int = 0
    retries: int | None = None

    @property
    def fingerprint(self) -> str:
        return f"{self.task.digest}/{self.contestant.digest}"

    @property
    def libraries(self) -> dict[str, str]:
        return dict(sorted((self.task.libraries | self.contestant.libraries).items()))


def run_plan(plan: Plan, folder: Path, execution: Execution, guard: Callable[[], None] | None = None) -> None:
    """`guard` may refuse the folder once it is locked, before anything in it changes."""
    tasks = [task_member(task, plan) for task in plan.tasks]
    contestants = [contestant_member(contestant) for contestant in plan.contestants]
    require_distinct_modules(tasks + contestants)
    slots = [_Slot(*cell) for cell in product(tasks, contestants, plan.seeds)]
    libraries = dict(sorted(item for member in tasks + contestants for item in member.libraries.items()))
    pool = execution.cluster(libraries) if execution.cluster else None
    if pool is None and not _stays_in_process(plan, execution):
        pool = in_workers
    parcels = {member.key: member.parcel for member in tasks + contestants} if pool else {}

    with open_store(folder) as store:
        if guard:
            guard()
        # Seed by seed, so that a half-finished study already has complete sets of runs to compare.
        to_play = sorted(_match(slots, store, plan, execution), key=lambda slot: slot.seed)
        description = {
            "name": plan.name,
            "tasks": [task.description for task in tasks],
            "surrogates": [contestant.description for contestant in contestants],
            "seeds": list(plan.seeds),
            "trials": plan.trials,
            "seconds": plan.seconds,
            "timeout": execution.timeout,
            "recipe": plan.recipe,
            "environment": describe_environment(libraries),
        }
        store.begin_command(description, (slot.run for slot in slots), (slot.run for slot in to_play))
        if len(to_play) < len(slots):
            log.info(f"{len(slots) - len(to_play):,} of {len(slots):,} runs are stored already.")
        sink = _Sink(store, to_play, plan, execution.progress)
        groups: dict[tuple[int, int], list[_Slot]] = defaultdict(list)
        cores = 100_000 if execution.cluster else execution.jobs or usable_cores()
        for slot in to_play:
            groups[slot.contestant.thing.demands(cores)].append(slot)
        for (workers, threads), group in groups.items():
            jobs = _jobs(group, store, plan, execution.timeout)
            if pool:
                pool(jobs, parcels, min(workers, len(group)), threads, sink)
            else:
                with own_changes_forgiven(tasks + contestants):
                    in_this_process(jobs, {member.key: member.thing for member in tasks + contestants}, threads, sink)


def _stays_in_process(plan: Plan, execution: Execution) -> bool:
    needs_worker = any(getattr(contestant.target, "needs_worker", False) for contestant in plan.contestants)
    return execution.jobs == 1 and execution.timeout is None and not needs_worker


def _match(slots: list[_Slot], store: Store, plan: Plan, execution: Execution) -> list[_Slot]:
    """Gives each slot its stored run or a new one, and returns those with work left."""
    stored: dict[tuple[str, str, int], dict[str, StoredRun]] = defaultdict(dict)
    for run in store.runs():
        stored[run.task, run.surrogate, run.seed][run.fingerprint] = run
    lacking_test = store.lacking_test(plan.trials, execution.retry) if any(task.test for task in plan.tasks) else set()
    with_failures = store.with_failed_trials(plan.trials) if execution.retry else set()
    changed: Counter[str] = Counter()
    to_play = []
    for slot in slots:
        cell = slot.task.thing.name, slot.contestant.thing.name, slot.seed
        versions, libraries = stored.get(cell, {}), as_json(slot.libraries)
        found = versions.get(slot.fingerprint)
        if found is None and (older := [run for run in versions.values() if run.trials]):
            same_task = any(run.fingerprint.startswith(slot.task.digest) for run in older)
            changed[f"The surrogate {cell[1]}" if same_task else f"The task {cell[0]}"] += 1
        elif found and found.accepted_libraries != libraries:
            if not found.trials or _keeps(found, slot, execution):
                store.accept_libraries(found.id, libraries, produced_by_them=not found.trials)
            else:
                changed["A library"] += 1
                found = None
        if found and execution.retry and (found.status == "failed" or found.id in with_failures):
            slot.retries, found = found.id, None
        if found is None:
            slot.run = store.add_run(*cell, slot.fingerprint, libraries, slot.retries)
            to_play.append(slot)
            continue
        slot.run, slot.stored_trials, slot.retries = found.id, found.trials, found.retries
        short = found.trials < plan.trials
        if short and found.status == "failed":
            continue
        if (short and found.status != "exhausted") or (slot.task.thing.test and found.id in lacking_test):
            to_play.append(slot)
    for what, count in changed.items():
        log.warning(f"{what} has changed: redoing {count:,} stored runs, and keeping the old ones.")
    return to_play


def _keeps(run: StoredRun, slot: _Slot, execution: Execution) -> bool:
    if execution.new_versions is None:
        old, new = json.loads(run.accepted_libraries), slot.libraries
        changes = [f"{k} {old.get(k, 'none')} -> {new.get(k, 'none')}" for k in old | new if old.get(k) != new.get(k)]
        raise InputError(
            f"The stored runs were made with other libraries: {', '.join(changes)}. Choose --new-versions keep to "
            "go on with them, or --new-versions redo to run them again (the old ones are kept)."
        )
    return execution.new_versions == "keep"


def _jobs(slots: list[_Slot], store: Store, plan: Plan, timeout: float | None) -> Iterator[Job]:
    for slot in slots:
        yield Job(
            slot.run,
            slot.task.key,
            slot.contestant.key,
            plan.search_seed(slot.task.thing, slot.seed),
            plan.trials,
            plan.seconds,
            plan.start,
            timeout,
            isolated=timeout is not None,
            history=store.history(slot.run) if slot.stored_trials else [],
            reusable=[trial for trial in store.history(slot.retries) if not trial.error] if slot.retries else [],
        )


class _Sink:
    """Stores each message, and counts trials for the progress display; under a budget in seconds, seconds."""

    def __init__(self, store: Store, slots: list[_Slot], plan: Plan, report: Any) -> None:
        self._store, self._report = store, report
        self._timed = plan.seconds is not None and plan.trials == MOST_TRIALS
        self._left: dict[int, float] = {}
        for slot in slots:
            spent = self._amount(store.history(slot.run)) if self._timed else slot.stored_trials
            self._left[slot.run] = max((plan.seconds or 0 if self._timed else plan.trials) - spent, 0)
        self._done, self._total = 0.0, sum(self._left.values())
        self(None)

    def _amount(self, trials: list[StoredTrial]) -> float:
        return sum(trial.seconds for trial in trials) if self._timed else len(trials)

    def __call__(self, progress: Progress | None) -> None:
        self._store.record(progress)
        if progress is not None:
            left = self._left[progress.run]
            amount = left if progress.status else min(self._amount(progress.trials), left)
            self._left[progress.run] -= amount
            self._done += amount
        if self._report and self._total:
            self._report(round(self._done), round(self._total))
