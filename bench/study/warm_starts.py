"""Decides what a plan's warm runs start from: what is stored with its runs already, or else the sources as they are."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from bench.core import EarlierTask
from bench.provenance.digests import digest_of_text
from bench.search.modes import EarlierSource
from bench.store.starts import Start, save_start
from bench.store.writing import Store
from bench.study.earlier import EarlierReader, others_among
from bench.study.matching import Cell
from bench.study.plan import Plan
from bench.tasks.task import Task

log = logging.getLogger("surrobench")

MOST_ANNOUNCED = 20  # lists of notes; the report has the rest

Sources = tuple[EarlierSource, ...]


class WarmStarts:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder, self._reader = plan, folder.resolve(), EarlierReader(plan)
        self._read: dict[tuple[Task, str], tuple[Start, Sequence[EarlierTask]]] = {}
        self._marks: dict[Sources, list[dict[str, Any]]] = {}

    def read_all(self) -> None:
        """Refuses a bad source before a new study's folder is made."""
        for task, contestant in product(self._plan.tasks, self._plan.contestants):
            if contestant.mode.is_warm:
                self._fresh(task, contestant.mode.earlier)

    def assign(self, cells: Sequence[Cell], store: Store) -> None:
        """All runs of one task from the same sources start alike, even with seeds and models that are added later."""
        groups: dict[tuple[Task, str], list[Cell]] = defaultdict(list)
        for cell in cells:
            if sources := cell.contestant.member.subject.mode.earlier:
                groups[self._key(cell.task.member.subject, sources)].append(cell)
        stored: dict[int | None, dict[str, Start]] = defaultdict(dict)
        for run in store.runs() if groups else ():
            if run.start and run.trials:
                stored[run.task_basis][run.start.digest] = run.start
        notes = []
        for (task, _), group in groups.items():
            sources = group[0].contestant.member.subject.mode.earlier
            held = [start for basis in group[0].task.bases for start in stored[basis.id].values()]
            if starts := [start for start in held if self._came_from(start, sources)]:
                notes += [] if others_among(sources) else [_read_before(sources)]
            else:
                start, tasks = self._fresh(task, sources)
                save_start(store.db, start, tasks)
                starts = [start]
            notes.append("\n".join(starts[-1].notes))
            for cell in group:
                cell.starts = starts
        _announce(list(dict.fromkeys(notes)))

    def _key(self, task: Task, sources: Sources) -> tuple[Task, str]:
        if sources not in self._marks:
            others = others_among(sources)
            self._marks[sources] = (
                [{"name": str(others), "places": [str(others)]}] if others else list(map(self._mark, sources))
            )
        return task, json.dumps(self._marks[sources])

    def _fresh(self, task: Task, sources: Sources) -> tuple[Start, Sequence[EarlierTask]]:
        if (key := self._key(task, sources)) not in self._read:
            tasks, notes = self._reader.read(sources, task)
            self._read[key] = Start.of(self._marks[sources], tasks, notes), tasks
        return self._read[key]

    def _came_from(self, start: Start, sources: Sources) -> bool:
        marks = self._marks[sources]
        return len(start.sources) == len(marks) and all(
            old["name"] == new["name"]
            and not set(old["places"]).isdisjoint(
                self._mark(source, old["rows"])["places"] if "rows" in old else new["places"]
            )
            for old, new, source in zip(start.sources, marks, sources, strict=True)
        )

    def _mark(self, source: EarlierSource, rows: int | None = None) -> dict[str, Any]:
        """A file is known again by its path, absolute or from the study's folder, and a frame by its first `rows`.

        Only digests are stored, since a study may be published.
        """
        given = source.given if isinstance(source.given, Mapping) else {"table": source.given}
        table: Any = given.get("table")
        options = repr(sorted(item for item in given.items() if item[0] != "table"))
        mark: dict[str, Any] = {"name": source.name}
        if isinstance(table, pd.DataFrame):
            mark["rows"], places = len(table), [_digest_of_frame(table.iloc[:rows])]
        elif hasattr(table, "records"):
            places = [f"{place} {list(table.records.tasks)}" for place in self._places(table.folder)]
        elif isinstance(table, str | os.PathLike):
            places = self._places(table)
        else:  # which the reader refuses, or which is read again each time
            places = []
        return mark | {"places": [digest_of_text(place + options) for place in places]}

    def _places(self, file: Any) -> list[str]:
        path = Path(file).expanduser().resolve()
        is_on_one_drive = path.anchor == self._folder.anchor
        return [str(path), os.path.relpath(path, self._folder)] if is_on_one_drive else [str(path)]


def _read_before(sources: Sources) -> str:
    return (
        f"The earlier tasks from {', '.join(source.name for source in sources)} are stored with this study, and were "
        "not read again. To start from them as they are now, choose another --out."
    )


def _digest_of_frame(frame: pd.DataFrame) -> str:
    texts = frame.astype({name: str for name, kind in frame.dtypes.items() if kind.kind == "O"})  # a dict has no hash
    return digest_of_text(repr(list(frame)) + pd.util.hash_pandas_object(texts, index=False).to_numpy().tobytes().hex())


def _announce(notes: list[str]) -> None:
    if len(notes) > MOST_ANNOUNCED:
        notes = [*notes[:MOST_ANNOUNCED], "The report says what the other tasks started from."]
    if notes:
        log.warning("\n".join(notes))  # so that Python shows it by default
