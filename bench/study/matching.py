"""Finds each cell of a plan's grid in the store, and decides what is kept, resumed or redone."""

import json
import logging
from collections import Counter, defaultdict
from dataclasses import dataclass

from bench.execution.options import Execution
from bench.store.rows import as_json
from bench.store.writing import Store, StoredRun
from bench.study.members import Member
from bench.study.plan import Plan
from surrogates.errors import InputError

log = logging.getLogger("surrobench")


@dataclass
class Slot:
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


def match(slots: list[Slot], store: Store, plan: Plan, execution: Execution) -> list[Slot]:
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


def _keeps(run: StoredRun, slot: Slot, execution: Execution) -> bool:
    if execution.new_versions is None:
        old, new = json.loads(run.accepted_libraries), slot.libraries
        changes = [f"{k} {old.get(k, 'none')} -> {new.get(k, 'none')}" for k in old | new if old.get(k) != new.get(k)]
        raise InputError(
            f"The stored runs were made with other libraries: {', '.join(changes)}. Choose --new-versions keep to "
            "go on with them, or --new-versions redo to run them again (the old ones are kept)."
        )
    return execution.new_versions == "keep"
