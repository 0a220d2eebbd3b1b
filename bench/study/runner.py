"""The driver: finds what a plan still lacks in the store, has it played, and stores what comes back."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.core import Trial
from bench.execution.job import Job, carry_out
from bench.execution.options import Execution, ProgressReport
from bench.execution.pool import in_this_process, in_workers
from bench.provenance.environment import cores_for, describe_environment
from bench.search.run import Budget
from bench.store.progress import Progress
from bench.store.reading import read_records
from bench.store.writing import Store, open_store
from bench.study.matching import Slot, match
from bench.study.members import contestant_member, own_changes_forgiven, require_distinct_modules, task_member
from bench.study.plan import Plan

log = logging.getLogger("surrobench")


def run_plan(plan: Plan, folder: Path, execution: Execution, guard: Callable[[], None] | None = None) -> None:
    """`guard` may refuse the folder once it is locked, before anything in it changes."""
    tasks = [task_member(task, plan) for task in plan.tasks]
    contestants = [contestant_member(contestant, plan) for contestant in plan.contestants]
    require_distinct_modules(tasks + contestants)
    slots = [Slot(t, c, seed) for t, c in product(tasks, contestants) for seed in plan.seeds_of(c.thing)]
    libraries = dict(sorted(item for member in tasks + contestants for item in member.libraries.items()))
    pool = execution.cluster(libraries) if execution.cluster else None
    if pool is None and not _stays_in_process(plan, execution):
        pool = in_workers
    payloads = {member.key: member.payload for member in tasks + contestants} if pool else {}

    with open_store(folder) as store:
        if guard:
            guard()
        # Seed by seed, so that a half-finished study already has complete sets of runs to compare.
        to_play = sorted(match(slots, store, plan, execution), key=lambda slot: slot.seed)
        description = {
            "name": plan.name,
            "kind": plan.kind,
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
        groups: dict[tuple[int, int], list[Slot]] = defaultdict(list)
        cores = 100_000 if execution.cluster else cores_for(execution.jobs)
        for slot in to_play:
            groups[slot.contestant.thing.demands(cores)].append(slot)
        for (workers, threads), group in groups.items():
            jobs = _jobs(group, store, plan, execution.timeout)
            if pool:
                pool(jobs, payloads, min(workers, len(group)), threads, sink)
            else:
                with own_changes_forgiven(tasks + contestants):
                    in_this_process(jobs, {member.key: member.thing for member in tasks + contestants}, threads, sink)


def run_search(plan: Plan, folder: Path | None, execution: Execution) -> Progress:
    """A plan of one run, as its trials and its ending. Without a folder, nothing is stored."""
    [task], [contestant], [seed] = plan.tasks, plan.contestants, plan.seeds
    if folder is None and _stays_in_process(plan, execution):
        messages: list[Progress] = []
        carry_out(
            Job(run=0, task="", contestant="", seed=seed, budget=Budget(trials=plan.trials)),
            task,
            contestant,
            messages.append,
        )
        return replace(messages[-1], trials=[trial for message in messages for trial in message.trials])
    with contextlib.nullcontext(folder) if folder else TemporaryDirectory() as place:
        run_plan(plan, Path(place), execution)
        [(run, ending)] = read_records(place).runs.iterrows()
        with open_store(Path(place)) as store:
            trials = [replace(t, config=task.encoding.clean(t.config)) for t in store.history(run)[: plan.trials]]
    return Progress(run=run, trials=trials, status=ending["status"], error=ending["error"], note=ending["note"])


def _stays_in_process(plan: Plan, execution: Execution) -> bool:
    needs_worker = any(getattr(contestant.target, "needs_worker", False) for contestant in plan.contestants)
    return execution.jobs == 1 and execution.timeout is None and not needs_worker


def _jobs(slots: list[Slot], store: Store, plan: Plan, timeout: float | None) -> Iterator[Job]:
    for slot in slots:
        yield Job(
            run=slot.run,
            task=slot.task.key,
            contestant=slot.contestant.key,
            seed=plan.search_seed(slot.task.thing, slot.seed),
            budget=Budget(trials=plan.trials, seconds=plan.seconds),
            start=plan.start,
            timeout=timeout,
            isolated=timeout is not None,
            history=store.history(slot.run) if slot.stored_trials else [],
            reusable=[trial for trial in store.history(slot.retries) if not trial.error] if slot.retries else [],
        )


class _Sink:
    """Stores each message, and counts trials for the progress display; under a budget in seconds, seconds."""

    def __init__(self, store: Store, slots: list[Slot], plan: Plan, report: ProgressReport | None) -> None:
        self._store, self._report = store, report
        self._timed = plan.is_timed
        self._left: dict[int, float] = {}
        for slot in slots:
            spent = self._amount(store.history(slot.run)) if self._timed else slot.stored_trials
            self._left[slot.run] = max((plan.seconds or 0 if self._timed else plan.trials) - spent, 0)
        self._done, self._total = 0.0, sum(self._left.values())
        self(None)

    def _amount(self, trials: list[Trial]) -> float:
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
