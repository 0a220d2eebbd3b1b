"""`bench.sweep`: the score along one parameter, or over a grid of two."""

import json
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bench.api.commands import command_line
from bench.api.results import Shown
from bench.api.running import one_task, out_folder
from bench.report.files import write_document
from bench.report.model import Block, Code, Document, Plot, Section, Table, Text
from bench.report.numbers import plain
from bench.search.parameters import plain as plain_value
from bench.search.trial import describe
from bench.tasks.boosting import shares_prefixes
from bench.tasks.cross_validation import CrossValidation
from bench.tasks.literals import MOST_VALUES, literals
from bench.tasks.xgboost_names import canonical
from bench.tuning.search import cross_validation_of
from bench.tuning.threads import thread_pool
from surrogates.contract import Array
from surrogates.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("surrobench")
_CRITERIA = {"mean": "best mean", "variance": "least variance", "generalisation_error": "least generalisation error"}


class Sweep(Shown):
    """`table` has one row for each point, and `best` the best row by each of its criteria."""

    def __init__(
        self, table: pd.DataFrame, names: list[str], cv: CrossValidation, folder: Path, about: list[Block]
    ) -> None:
        self.table, self.folder = table, folder
        self._names, self._metric, self._about = names, cv.metric, about
        losses = table[[column for column in _CRITERIA if column in table]].copy()
        losses["mean"] *= -1 if cv.metric.maximize else 1
        self._best = {column: int(losses[column].idxmin()) for column in losses}
        self.best = table.loc[list(self._best.values())].set_axis(list(self._best))

    def summary(self) -> Document:
        best = self._table("best", f"The best points, by {self._metric.name} over the folds", self.best)
        rows = [(_CRITERIA[column], *row) for column, row in zip(self._best, best.rows, strict=True)]
        return Document("", [Section("", [Table(best.name, best.caption, ("by", *best.header), rows)])])

    def figure(self) -> "Figure":
        return self._plot().draw()

    def report(self, format: str = "html") -> Path:
        """Writes sweep.html, or "md", "latex" or "csv", into the folder, and returns the file."""
        sections = [
            Section("The best points", [*self.summary().tables, *([] if format == "csv" else [self._plot()])]),
            Section("Every point", [self._table("points", "The mean and the variance over the folds", self.table)]),
            Section("How it was made", self._about),
        ]
        return write_document(
            Document(f"A sweep of {' and '.join(self._names)}", sections), self.folder, format, self.table, "sweep"
        )

    def _table(self, name: str, caption: str, frame: pd.DataFrame) -> Table:
        rows = [
            (*(str(row[name]) for name in self._names), *(plain(row[column], 5) for column in self._best))
            for row in frame.to_dict("records")
        ]
        header = (*self._names, *(column.replace("_", " ") for column in self._best))
        return Table(name, caption, header, rows, frame, labels=0, folded=len(rows) > 30)

    def _plot(self) -> Plot:
        from bench.tuning import figures  # loads matplotlib

        metric, best = self._metric, self._best["mean"]
        if len(self._names) == 2:
            drawing = figures.sweep_map(self.table, self._names, metric.name, metric.maximize, best)
            return Plot("sweep", "The mean over the folds. The star marks the best.", drawing)
        caption = "The star marks the best mean. The band spans one standard deviation over the folds."
        return Plot("sweep", caption, figures.sweep_curve(self.table, self._names[0], metric.name, best))


def sweep(
    task: Any = None,
    params: Mapping[str, Any] | None = None,
    *,
    around: Any = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Sweep:
    """Scores every combination of the values in `params`, on the task's folds.

    Values are a sequence, or text such as "a,b,c" or "0:5:0.05". Other parameters stay at XGBoost's
    defaults, at those in `fixed`, or at those of `around`: a result of `tune`, or its folder.
    """
    values = _values(params or {})
    built = one_task(task, options)
    cv = cross_validation_of(built)
    base = _tuned_settings(around) | canonical(options.get("fixed") or {})
    points = [dict(zip(values, point, strict=True)) for point in product(*values.values())]
    scores = _scores(cv, [base | canonical(point) for point in points], jobs, progress)
    table = pd.DataFrame(points).assign(mean=scores.mean(axis=1), variance=scores.var(axis=1))
    if cv.metric.scorer == "r2":
        table["generalisation_error"] = (1 - table["mean"]) ** 2 + table["variance"]
    table[[f"fold_{fold + 1}" for fold in cv.folds]] = scores
    held = {name: value for name, value in cv.settings(base).items() if name not in canonical(values)}
    about: list[Block] = [
        Text(
            f"{built.name}, with XGBoost's defaults except for {held}. The generalisation error is (1 − "
            "mean R²)² + variance."
        )
    ]
    if command := command_line("sweep", {"task": task, **options, "params": params, "around": around}):
        about.append(Code(command))
    folder = out_folder(out, f"sweep-{built.name}-{'-'.join(values)}")
    return Sweep(table, list(values), cv, folder, about)


def _values(params: Mapping[str, Any]) -> dict[str, list[Any]]:
    if len(canonical(params)) not in (1, 2):
        raise InputError(f"A sweep varies one or two parameters, not {len(params)}. Hold the others with --set.")
    values = {}
    for name, given in params.items():
        listed = (
            literals(given)
            if isinstance(given, str)
            else [given]
            if np.isscalar(given)
            else list(islice(given, MOST_VALUES + 1))
        )
        values[name] = list(dict.fromkeys(map(plain_value, listed)))
    if not 0 < (count := math.prod(map(len, values.values()))) <= MOST_VALUES:
        raise InputError(f"The sweep has {count:,} points, but must have 1 to {MOST_VALUES:,}. Change its steps.")
    return values


def _tuned_settings(around: Any) -> dict[str, Any]:
    from bench.tuning.model import load_model

    if around is None:
        return {}
    schema = (around.model if hasattr(around, "model") else load_model(around)).schema
    return schema.settings | ({} if schema.searched_threshold is None else {"threshold": schema.searched_threshold})


def _scores(cv: CrossValidation, points: list[dict[str, Any]], jobs: int | None, progress: Any) -> Array:
    """(points, folds). Points that differ only in their rounds share one training."""
    trainings: dict[str, dict[int, int]] = defaultdict(dict)  # the other settings: each round count's point
    for index, point in enumerate(map(cv.settings, points)):
        rounds = point["n_estimators"]
        if not isinstance(rounds, int) or rounds < 1:
            raise InputError(f"n_estimators must be a whole number from 1, not {rounds!r}.")
        trainings[json.dumps(point | {"n_estimators": 0} if shares_prefixes(point) else point)][rounds] = index
    scores, failures = np.full((len(points), len(cv.folds)), np.nan), []
    with thread_pool(jobs) as threads:
        for done, by_rounds in enumerate(trainings.values(), 1):
            rounds = sorted(by_rounds)
            longest, counts = points[by_rounds[rounds[-1]]], [*rounds[:-1], 0]
            futures = [threads.submit(cv.fold_scores, longest, fold, counts) for fold in cv.folds]
            try:
                scores[[by_rounds[count] for count in rounds]] = np.transpose([future.result() for future in futures])
            except ValueError as error:
                wait(futures)  # the next training uses the same matrices
                failures.append(f"XGBoost cannot train with {longest}. {describe(error)}")
            if progress:
                progress(done, len(trainings))
    if len(failures) == len(trainings):
        raise InputError(failures[0])
    if failures:
        log.warning(f"{len(failures)} of {len(trainings)} trainings failed, and are left blank. {failures[0]}")
    return scores
