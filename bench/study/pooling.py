"""Whether the runs of several studies on a task, or of a surrogate, that goes by one name may be pooled."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from bench.execution.job import Job, are_alike, carry_out
from bench.execution.payloads import Payload
from bench.provenance.inputs import has_changed, in_words, kind_of, moved
from bench.search.run import Budget
from bench.search.streams import derive_seed
from bench.store.bases import Basis
from bench.store.progress import Progress
from bench.study.members import identity
from bench.study.merge_sources import Source
from bench.study.options import build_contestant
from bench.study.rechecking import first_difference, reevaluations, replays
from bench.tasks.building import build_task
from bench.tasks.registry import TASKS
from bench.tasks.task import Task
from surrogates.errors import InputError
from surrogates.registry import CONTESTANTS

FEWEST_ALIKE = 3  # trials that two studies must share, for the task to count as evaluating alike in both


class Pooling:
    """Refuses what differs. What only may differ needs evidence that it does not, or else the user's word."""

    def __init__(self, sources: Sequence[Source], on_request: bool) -> None:
        self.notes: list[str] = []
        self._sources, self._on_request = sources, on_request
        self._task = cache(self._built_in_task)
        self._repeats_here = cache(self._difference_here)

    def require_poolable(self) -> None:
        for kind in ("task", "surrogate"):
            holders: dict[str, list[Source]] = defaultdict(list)
            for source in self._sources:
                for name in source.described(kind):
                    holders[name] += [source] if source.runs_of(kind, name) else []
            for name, sources in holders.items():
                for other in sources[1:]:
                    self._require_alike(kind, name, sources[0], other)

    def _require_alike(self, kind: str, name: str, first: Source, other: Source) -> None:
        where = f"The {kind} {name} of {other.name}"
        doubts = _other_libraries(kind, name, first, other)
        for one in first.bases_of(kind, name):
            for two in other.bases_of(kind, name):
                if difference := _difference(one, two):
                    raise InputError(
                        f"{where} is not that of {first.name}: they differ in {difference}. Their runs cannot be "
                        "pooled. Run one of them again, or give it another name."
                    )
                doubts += _doubts(one, two)
        if not doubts:
            return
        alike, unlike = _shared_trials(kind, name, first, other)
        if not unlike and alike >= FEWEST_ALIKE:
            return
        found = unlike or self._repeats_here(kind, name, first) or self._repeats_here(kind, name, other)
        if found == "":
            return
        reason = "; ".join(dict.fromkeys(doubts))
        if not self._on_request:
            raise InputError(
                f"{where} may not be that of {first.name} ({reason}), and {found}. If you know them to be alike, give "
                "--new-versions keep. Running one seed in both would also show it."
            )
        self.notes.append(f"{where} was pooled with that of {first.name} on request ({reason}).")

    def _difference_here(self, kind: str, name: str, source: Source) -> str:
        """How the stored runs fail to repeat with what is installed. A study runs no code, so only ours is tried."""
        about, runs = source.described(kind)[name], source.runs_of(kind, name)
        runs = [run for run in runs if self._task(run.task, source.described("task")[run.task]["identity"])]
        contestant = _built_in_contestant(about if kind == "surrogate" else {"reference": "random-search"})
        if not runs or contestant is None:
            return "the two share too few trials to tell"
        job = partial(Job, run=0, contestant=name, budget=Budget(trials=1))
        candidates = [
            (job(task=run.task, seed=derive_seed(run.task, run.seed)), partial(source.history, run)) for run in runs
        ]
        endings: list[Progress] = []
        for check in (reevaluations if kind == "task" else replays)(candidates):
            task = self._task(check.task, source.described("task")[check.task]["identity"])
            carry_out(check, Payload(subject=task), Payload(subject=contestant), endings.append)
        return (found := first_difference(endings)) and f"here, for {source.name}, {found}"

    @staticmethod
    def _built_in_task(name: str, stored_identity: str) -> Task | None:
        try:
            task = build_task(name) if ":" not in name and name in TASKS else None
        except InputError:  # its data or its library is not on this machine
            return None
        return task if task and identity(task) == stored_identity else None


def _built_in_contestant(about: dict[str, Any]) -> Any:
    options = {key: value for key, value in about.get("options", {}).items() if key != "varied"}
    if about["reference"] not in CONTESTANTS.built_in or any(":" in v for v in options.values() if isinstance(v, str)):
        return None
    try:
        contestant = build_contestant(
            options | {"surrogate": about["reference"], "settings": about.get("settings", {})}
        )
    except InputError:
        return None
    return None if hasattr(contestant.target, "needs_worker") else contestant


def _difference(one: Basis, other: Basis) -> str:
    """What is known to differ, in words."""
    same_in_memory = one.fingerprint and one.fingerprint == other.fingerprint
    if one.identity != other.identity and not same_in_memory:
        return "data, space, folds, metric or objective" if one.kind == "task" else "settings"
    return ", ".join(
        in_words(key) for key, ours, theirs in _shared_inputs(one, other) if _is_other(key, ours, theirs, one)
    )


def _doubts(one: Basis, other: Basis) -> list[str]:
    is_users = "home" in one.context or "home" in other.context
    doubts = [
        f"{in_words(key)} may differ"
        for key, ours, theirs in _shared_inputs(one, other)
        if kind_of(key) == "variable" and not (ours["digest"] and theirs["digest"] and ours["salt"] == theirs["salt"])
    ]
    if one.fingerprint and other.fingerprint:
        if one.fingerprint != other.fingerprint:
            doubts.append("its code or values in memory differ")
        elif paths := [key for key, ours, theirs in _shared_inputs(one, other) if _is_other_path(key, ours, theirs)]:
            doubts.append(f"it reads from {one.inputs[paths[0]]['path']} in one and elsewhere in the other")
    elif one.label != other.label and (one.kind == "surrogate" or one.fingerprint == other.fingerprint):
        doubts.append("its code may differ")
    if one.release != other.release and not (one.kind == "task" and is_users):
        doubts.append("another release of surrobench")
    return doubts


def _shared_inputs(one: Basis, other: Basis) -> Iterator[tuple[str, Any, Any]]:
    homes = other.context.get("home"), one.context.get("home")
    theirs = moved(other.inputs, str(homes[0]), str(homes[1])) if all(homes) else other.inputs
    return ((key, state, theirs[key]) for key, state in one.inputs.items() if state and theirs.get(key))


def _is_other(key: str, ours: Any, theirs: Any, basis: Basis) -> bool:
    kind = kind_of(key)
    if kind in ("code", "module"):
        counts: Callable[[str], bool] = (lambda part: True) if kind == "module" else basis.context["used"].__contains__
        return any(ours[part] != theirs[part] for part in ours.keys() & theirs.keys() if counts(part))
    if kind == "variable":
        return bool(ours["digest"] and theirs["digest"] and ours["salt"] == theirs["salt"] and ours != theirs)
    if kind == "package" and not ours["own"]:
        return False  # a library, which counts by its version
    return bool(ours != theirs if kind == "listing" else ours.get("digest") != theirs.get("digest"))


def _is_other_path(key: str, ours: Any, theirs: Any) -> bool:
    return kind_of(key) == "path" and has_changed(key, theirs, ours, set())


def _other_libraries(kind: str, name: str, first: Source, other: Source) -> list[str]:
    """A surrogate on other libraries is like one on other seeds, so only a task's libraries matter."""
    ours, theirs = (
        {item for text in {run.libraries for run in source.runs_of(kind, name)} for item in json.loads(text).items()}
        for source in (first, other)
    )
    pairs = sorted((library, old, new) for library, old in ours - theirs for same, new in theirs if same == library)
    return [f"{library} {old} and {new}" for library, old, new in pairs] if kind == "task" else []


def _shared_trials(kind: str, name: str, first: Source, other: Source) -> tuple[int, str]:
    """How many trials are alike in both studies, and the first that is not, in words.

    A task's trials compare where the seed, the number and the configuration are the same, since noise then is too.
    """

    def by_cell(source: Source) -> dict[tuple[str, str, int], Any]:
        return {(run.task, run.surrogate, run.seed): run for run in source.runs_of(kind, name)}

    ours, theirs, alike = by_cell(first), by_cell(other), 0
    if kind == "surrogate":
        for cell in sorted(ours.keys() & theirs.keys()):
            if number := first_unlike(first.path(ours[cell]), other.path(theirs[cell])):
                return alike, f"on {cell[0]} with seed {cell[2]} they part at trial {number}"
            alike += min(ours[cell].trials, theirs[cell].trials)
        return alike, ""
    seeds = {cell[2] for cell in ours} & {cell[2] for cell in theirs}
    losses = [
        {
            (cell[2], n, config): loss
            for cell, run in runs.items()
            if cell[2] in seeds
            for n, (config, loss) in enumerate(source.path(run))
        }
        for source, runs in ((first, ours), (other, theirs))
    ]
    for key in sorted(losses[0].keys() & losses[1].keys()):
        if None not in (pair := (losses[0][key], losses[1][key])):
            if not are_alike(pair[0] or 0.0, pair[1] or 0.0):
                return alike, f"one configuration has a loss of {pair[0]:.8g} in one and {pair[1]:.8g} in the other"
            alike += 1
    return alike, ""


def first_unlike(ours: Sequence[tuple[str, Any]], theirs: Sequence[tuple[str, Any]]) -> int | None:
    """The number of the first trial in which two paths differ, as far as both go."""
    for number, (one, other) in enumerate(zip(ours, theirs, strict=False), 1):
        losses = (math.nan if loss is None else loss for loss in (one[1], other[1]))
        if one != other and not (one[0] == other[0] and are_alike(*losses)):
            return number
    return None
