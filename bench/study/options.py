"""A study as the user describes it, in flags, a TOML file or Python, and the plan that follows from it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from bench.checked_options import CheckedOptions, Several
from bench.data.reading.encoding import decoded
from bench.optimisers import DEFAULT_CONTESTANTS
from bench.search.contestants import ContestantSpec
from bench.search.streams import checked_seed
from bench.study.limits import MOST_RUNS
from bench.study.plan import Plan
from bench.tasks.building import build_task
from bench.tasks.registry import SUITES, Suite
from surrogates.contract import name_of, shown
from surrogates.errors import InputError, whole_number
from surrogates.registry import resolve

MOST_STUDY_BYTES = 10 * 2**20


class ContestantOptions(CheckedOptions):
    surrogate: Any = None
    name: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    seeds: int | None = None
    acquisition: str | None = None
    candidates: int | None = None
    initial: int | None = None
    transform: str | None = None


class StudyOptions(CheckedOptions):
    name: str | None = None
    suite: str | None = None
    tasks: Several = Field(default_factory=list)
    surrogates: Several = Field(default_factory=list)
    seeds: Any = None
    first_seed: Any = 0
    trials: Any = None
    jobs: int | None = None
    timeout: float | None = None
    out: Path | None = None


def build_contestant(given: Any) -> ContestantSpec:
    """From a name, a reference, a class, an instance, or a mapping of options."""
    options = ContestantOptions.parse(given if isinstance(given, Mapping) else {"surrogate": given}, "a surrogate")
    source = options.name if options.surrogate is None else options.surrogate
    if source is None:
        raise InputError(f'Say which model this is, as in surrogate = "xgboost": {given!r:.100}')
    loop = options.model_dump(exclude_unset=True, exclude={"surrogate", "name", "settings", "seeds"})
    target, reference = (resolve(source), source) if isinstance(source, str) else (source, "")
    name = reference.rpartition(":")[2] or name_of(target)
    if varied := loop | options.settings:
        name += f"({', '.join(f'{key}={shown(value)}' for key, value in varied.items())})"
    return ContestantSpec(options.name or name, target, reference, options.settings, loop, options.seeds)


def read_study(path: Path) -> dict[str, Any]:
    """A study file's options, with its paths made relative to the file."""
    try:
        if path.stat().st_size > MOST_STUDY_BYTES:
            raise InputError(f"It holds over {MOST_STUDY_BYTES // 2**20} MB, which is the limit for a study file.")
        content = tomllib.loads(decoded(path.read_bytes())[0])
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the study file {path}: {getattr(error, 'strerror', error)}") from error
    options = StudyOptions.parse(content, str(path))

    def beside(value: Any, is_path: bool = False) -> Any:
        if isinstance(value, dict):
            files, references = ("data", "table", "space"), ("task", "objective", "surrogate")
            return value | {
                key: beside(value[key], key in files) for key in files + references if isinstance(value.get(key), str)
            }
        if isinstance(value, str) and (is_path or value.rpartition(":")[0].endswith(".py")):
            return str(path.parent / Path(value).expanduser())
        return value

    options.tasks, options.surrogates = list(map(beside, options.tasks)), list(map(beside, options.surrogates))
    options.suite, options.out = beside(options.suite), options.out and path.parent / options.out.expanduser()
    return {"name": path.stem} | options.model_dump(exclude_unset=True)


def make_plan(options: StudyOptions, recipe: Mapping[str, Any] | None = None) -> Plan:
    suite_name = options.suite or (None if options.tasks else "quick")
    suite = _suite(suite_name) if suite_name else Suite([])
    first = whole_number("first_seed", options.first_seed, 0, 2**31)
    seeds: Any = suite.seeds if options.seeds is None else options.seeds
    if isinstance(seeds, list | tuple | range) or getattr(seeds, "ndim", 0) == 1:
        seeds = list(dict.fromkeys(checked_seed(seed, "A seed") for seed in seeds[:MOST_RUNS]))
    else:
        seeds = range(first, first + whole_number("seeds", seeds, 1, MOST_RUNS))
    if not seeds:
        raise InputError("A study needs at least one seed.")
    contestants = [build_contestant(given) for given in options.surrogates or DEFAULT_CONTESTANTS]
    extra = [given for given in options.tasks if not (isinstance(given, str) and given in suite.tasks)]
    tasks = [build_task(given) for given in [*suite.tasks, *extra]]
    names = [task.name for task in tasks] if len(tasks) <= 3 else [tasks[0].name, f"{len(tasks) - 1} more"]
    name = options.name or (suite_name or "").rpartition(":")[2] or "+".join(names)
    trials = suite.trials if options.trials is None else options.trials
    return Plan(name, tasks, contestants, seeds, trials, recipe=recipe or {})


def _suite(name: str) -> Suite:
    found = SUITES.resolve(name)
    found = found() if callable(found) else found
    if not isinstance(found, Suite | list | tuple):
        raise InputError(f"The suite {name} must be a list of tasks or a bench.Suite, not {found!r:.80}.")
    return found if isinstance(found, Suite) else Suite(found)
