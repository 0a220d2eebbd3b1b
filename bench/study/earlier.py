"""Turns the sources that a user names into earlier tasks. Stored studies are read here, and tables in `tasks`."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from bench.core import EarlierTask
from bench.search.modes import EarlierSource, sources_of
from bench.search.space import Space
from bench.store.reading import Records, read_records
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
    tasks, notes = tables.read_earlier([_as_table(source) for source in sources], space)
    if notes:
        log.info("\n".join(notes))
    return tasks


class EarlierReader:
    """Reads sources for the tasks of one plan, and each stored study among them once."""

    def __init__(self, study_tasks: Sequence[Task]) -> None:
        self._study_tasks = study_tasks
        self._tables: dict[EarlierSource, Any] = {}

    def read(self, sources: Sequence[EarlierSource], task: Task) -> tables.Earlier:
        if others := others_among(sources):
            return others.of(task, self._study_tasks)
        self._tables |= {source: _as_table(source) for source in sources if source not in self._tables}
        given = [self._tables[source] for source in sources]
        return tables.read_earlier(given, task.encoding, metric=task.metric, maximize=task.higher_is_better)


def others_among(sources: Sequence[EarlierSource]) -> Others | None:
    if not any(Others.is_meant(source.given) for source in sources):
        return None
    if len(sources) > 1:
        raise InputError("`others` cannot be combined with further earlier sources. Give it alone.")
    return Others.parse(sources[0].given)


def _as_table(source: EarlierSource) -> Any:
    """A stored study's trials as a table. Any other source is left as it came."""
    if isinstance(getattr(source.given, "records", None), Records):
        records = source.given.records
    elif isinstance(source.given, str | PathLike) and _is_study(path := Path(source.given).expanduser()):
        records = read_records(path)
    else:
        return source.given
    trials = records.trials.loc[records.trials["fidelity"].isna(), ["task", "config", "loss"]]
    if trials.empty:
        raise InputError(f"The earlier study {source.name} has no trial at full fidelity. Leave it out.")
    # Contestants that share an initial design repeat one another's trials.
    return {"table": trials.drop_duplicates(ignore_index=True), "name": source.name}


def _is_study(path: Path) -> bool:
    is_packed = path.suffix == ".xz" and Path(path.stem).suffix not in (".csv", ".tsv", ".txt", ".arff")
    return path.is_dir() or path.suffix == ".sqlite" or is_packed
