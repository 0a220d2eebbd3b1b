"""Turns the sources that a user names into earlier tasks. Stored studies are read here, and tables in `tasks`."""

import logging
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from bench.core import EarlierTask
from bench.search.modes import EarlierSource, sources_of
from bench.search.space import Space
from bench.store.reading import Records, read_records
from bench.study.plan import Plan
from bench.tasks.earlier import sources as tables
from bench.tasks.earlier.others import Others
from bench.tasks.task import Task
from surrogates.errors import InputError

log = logging.getLogger("surrobench")


def read_earlier(given: Any, space: Space) -> tuple[EarlierTask, ...]:
    """The earlier tasks in one source or a list of them, for a search that stores nothing. Logs what was used.

    Args:
        given: study folders, exports, `Results`, tables and frames.
        space: the new search's.

    Example:
        problem = Problem(space=space, earlier=read_earlier(["last-week", frame], space))
    """
    sources = sources_of(given)
    if others_among(sources):
        raise InputError("`others` stands for a benchmark task's family. Here, name earlier studies or tables.")
    tasks, notes = _read([_open(source) for source in sources], space)
    if notes:
        log.info("\n".join(notes))
    return tasks


class EarlierReader:
    """Reads sources for the tasks of one plan, and each stored study among them once."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._opened: dict[EarlierSource, _Opened] = {}

    def read(self, sources: Sequence[EarlierSource], task: Task) -> tables.Earlier:
        if others := others_among(sources):
            return others.of(task, self._plan.tasks)
        self._opened |= {source: _open(source) for source in sources if source not in self._opened}
        opened = [self._opened[source] for source in sources]
        tasks, notes = _read(opened, task.encoding, task.metric, task.higher_is_better)
        if self._plan.kind == "comparison" and any((task.dataset or task.name) in one.datasets for one in opened):
            notes += (f"  These include trials on the dataset of {task.name} itself, which makes it easier to solve.",)
        return tables.Earlier(tasks, notes)


def others_among(sources: Sequence[EarlierSource]) -> Others | None:
    if not any(Others.is_meant(source.given) for source in sources):
        return None
    if len(sources) > 1:
        raise InputError("`others` cannot be combined with further earlier sources. Give it alone.")
    return Others.parse(sources[0].given)


class _Opened(NamedTuple):
    table: Any  # as `tables.read_earlier` takes it
    notes: Sequence[str] = ()
    datasets: Collection[str] = ()  # those of a stored study's tasks


def _read(opened: Sequence[_Opened], space: Space, metric: str = "", maximize: bool = False) -> tables.Earlier:
    tasks, notes = tables.read_earlier([source.table for source in opened], space, metric=metric, maximize=maximize)
    return tables.Earlier(tasks, (*notes, *(note for source in opened for note in source.notes)))


def _open(source: EarlierSource) -> _Opened:
    """A stored study's trials become a table. Any other source is left as it came."""
    if isinstance(getattr(source.given, "records", None), Records):
        records = source.given.records
    elif isinstance(source.given, str | PathLike) and _is_study(path := Path(source.given).expanduser()):
        records = read_records(path)
    else:
        return _Opened(source.given)
    full = records.trials.loc[records.trials["fidelity"].isna(), ["task", "config", "loss"]]
    if full.empty:
        raise InputError(f"The earlier study {source.name} has no trial at full fidelity. Leave it out.")
    distinct = full.drop_duplicates(ignore_index=True)  # contestants share their first trials
    left_out = {
        "below full fidelity": len(records.trials) - len(full),
        "that repeat another": len(full) - len(distinct),
    }
    notes = [f"  Left out of {source.name} the trials {why}: {count:,}." for why, count in left_out.items() if count]
    datasets = {task["dataset"] for task in records.tasks.values()}
    return _Opened({"table": distinct, "name": source.name}, notes, datasets)


def _is_study(path: Path) -> bool:
    is_packed = path.suffix == ".xz" and Path(path.stem).suffix not in (".csv", ".tsv", ".txt", ".arff")
    return path.is_dir() or path.suffix == ".sqlite" or is_packed
