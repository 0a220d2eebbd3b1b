"""`bench.run`: from a description of a study to its results."""

import contextlib
import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.analysis.baselines import Header, read_baseline
from bench.api.commands import command_line
from bench.api.results import Results, load
from bench.report.files import write_file
from bench.report.formats.spreadsheet import as_csv
from bench.study.description import StudyOptions, make_plan, read_study
from bench.study.members import identity
from bench.study.plan import Plan
from bench.study.runner import Execution, run_plan
from bench.tasks.building import TaskOptions, build_task
from bench.tasks.registry import TASKS
from bench.tasks.task import Task
from surrogates.errors import InputError, unknown
from surrogates.registry import CONTESTANTS

log = logging.getLogger("surrobench")


def run(
    study: str | Path | None = None,
    *,
    like: str | Path | None = None,
    scheduler: Any = None,
    retry: bool = False,
    new_versions: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Results:
    """Runs whatever the folder `out` still lacks of tasks × surrogates × seeds, and returns the results.

    `study` is a TOML file. `options` override it: suite, tasks, surrogates, seeds, first_seed, trials,
    jobs, timeout, out and name; and, for one task of your own, data and target, table and score, or
    objective and space, with the options that go with them. `like` reruns a baseline's grid.
    `scheduler` is a Dask scheduler's address or a Client. docs/reference.md lists everything.
    """
    described, plan = describe(study, options, like)
    folder = out_folder(described.out, plan.name)
    with execution(
        described.jobs, described.timeout, scheduler, retry=retry, new_versions=new_versions, progress=progress
    ) as how:
        run_plan(plan, folder, how)
    results = load(folder)
    write_file(folder / "table.csv", as_csv(results.table()))
    for problem in results.problems:
        log.error(problem)
    return results


def describe(
    study: str | Path | None, options: dict[str, Any], like: str | Path | None = None
) -> tuple[StudyOptions, Plan]:
    if not isinstance(study, str | Path | None):
        raise InputError(f"The first argument is a study file, not {study!r:.80}. Write tasks=[...] for tasks.")
    options = {key: value for key, value in options.items() if value is not None}
    known = [*StudyOptions.model_fields, *(key for key in TaskOptions.model_fields if key != "task")]
    for key in options:
        if key not in known:
            raise unknown("option", key, known)
    shown = {key: value for key, value in options.items() if key not in ("out", "jobs")} | {"like": like}
    recipe = {"command": command_line("run", shown, study)}
    own = {key: options.pop(key) for key in list(options) if key not in StudyOptions.model_fields}
    stated = read_study(Path(study).expanduser()) if study else {}
    if options.keys() & {"tasks", "suite"} or own.keys() & {"data", "table", "objective"}:
        stated |= {"tasks": None, "suite": None}
    described = StudyOptions.parse(stated | options, "the study")
    if own:
        described.tasks = _with_own(described.tasks, own)
    if like:
        header = read_baseline(Path(like).expanduser()).header
        described.name = described.name or Path(like).stem
        _follow(described, header)
    plan = make_plan(described, recipe)
    if like:
        _require_same_tasks(plan, header)
    for task in plan.tasks:
        _announce(task)
    return described, plan


def one_task(task: Any, options: dict[str, Any]) -> Task:
    """The task of a command that takes just one, by name or by the options for one of your own."""
    options = {key: value for key, value in options.items() if value is not None}
    if task is None and not options:
        raise InputError("Name a task: give --task NAME, or --data FILE and --target COLUMN.")
    if options and not isinstance(task, str | None):
        raise InputError(f"{min(options)} cannot change a task that is already built. Give it where the task is made.")
    built = build_task(options | {"task": task} if options else task)
    _announce(built)
    return built


def _announce(task: Task) -> None:
    if task.notes:
        log.info("\n".join(task.notes))


def out_folder(out: str | Path | None, name: str) -> Path:
    if out:
        return Path(out).expanduser()
    return Path("results", "runs", re.sub(r"[^\w+.-]+", "-", name).strip(".-")[:80] or "study")


@contextlib.contextmanager
def execution(
    jobs: int | None, timeout: float | None = None, scheduler: Any = None, **rest: Any
) -> Iterator[Execution]:
    if scheduler is None:
        yield Execution(jobs, timeout, **rest)
        return
    from bench.study.cluster import DaskPool, connected

    with connected(scheduler) as client:
        yield Execution(jobs, timeout, cluster=partial(DaskPool, client), **rest)


def _with_own(tasks: list[Any], own: dict[str, Any]) -> list[Any]:
    """Task options describe a task of their own, or else change each of the named ones."""
    if own.keys() & {"data", "table", "objective"}:
        return [*tasks, own]
    if not tasks or not all(isinstance(task, str) for task in tasks):
        raise InputError(f"{min(own)} needs a task to apply to: give --task, --data, --table or --objective.")
    return [{"task": task} | own for task in tasks]


def _follow(described: StudyOptions, header: Header) -> None:
    """Takes the grid from a baseline. Only registered names are looked up, so that it can name no code."""
    described.trials = described.trials or header.trials
    if described.seeds is None:
        moved = "first_seed" in described.model_fields_set
        described.seeds = len(header.seeds) if moved else header.seeds
    own = {task.name: task for task in map(build_task, described.tasks)}
    registered = TASKS.entries()
    if not described.suite:
        if lacking := [task.name for task in header.tasks if task.name not in own and task.name not in registered]:
            raise InputError(
                f"The baseline has the task {lacking[0]}, which is yours. Give it again, as when you made it."
            )
        described.tasks = list(({task.name: task.name for task in header.tasks} | own).values())
    stored = {surrogate.name: surrogate for surrogate in header.surrogates}
    registered = CONTESTANTS.entries()
    if not described.surrogates and (plug_ins := [name for name, s in stored.items() if s.reference not in registered]):
        raise InputError(f"A baseline runs no code, so name the plug-in yourself: --surrogate FILE.py:{plug_ins[0]}.")

    def as_stored(given: Any) -> list[Any]:
        """A registered name's, or a plug-in's, every entry in the baseline, with the settings that it had."""
        if not isinstance(given, str):
            return [given]
        if given in stored and stored[given].reference in registered:
            found = [(stored[given], stored[given].reference)]
        else:
            found = [(s, given) for s in stored.values() if s.reference.rpartition(":")[2] == given.rpartition(":")[2]]
        return [s.options | {"name": s.name, "surrogate": source, "settings": s.settings} for s, source in found] or [
            given
        ]

    described.surrogates = [entry for given in described.surrogates or stored for entry in as_stored(given)]


def _require_same_tasks(plan: Plan, header: Header) -> None:
    known = {task.name: task.identity for task in header.tasks}
    for task in plan.tasks:
        if task.name in known and known[task.name] != identity(task):
            raise InputError(
                f"The task {task.name} is not the baseline's: its data, space, folds, metric or objective differ. "
                "Give it with the options that it had, or make a new baseline."
            )
