"""A stored study, as frames, tables, figures and reports."""

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bench.analysis.comparison import MEASURES
from bench.analysis.convergence import convergence_table
from bench.analysis.curves import curves_of
from bench.report.files import write_document, write_file
from bench.report.formats.terminal import as_text
from bench.report.model import Document
from bench.report.summary import problems, summary
from bench.report.verdict import comparison_by
from bench.study.database import locate
from bench.study.export import packed_store
from bench.study.records import Records, read_records
from surrogates.errors import InputError, unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Shown:
    """Prints as text in a terminal and as HTML in a notebook."""

    def summary(self) -> Document:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.summary())

    def _repr_html_(self) -> str:
        from bench.report.formats.html import as_html_fragment

        return as_html_fragment(self.summary())


class Results(Shown):
    """The latest command's grid of a study, cut to its budget."""

    def __init__(self, records: Records, store: Path) -> None:
        self.records, self.curves, self.folder, self._store = records, curves_of(records), store.parent, store

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row for each trial. `config` is a dict; `score` is the loss in the task's own metric."""
        return with_configs(self.records, self.records.trials)

    @property
    def runs(self) -> pd.DataFrame:
        """One row for each task, surrogate and seed."""
        columns = ["task", "surrogate", "seed", "status", "error", "trials", "failed_trials", "best_loss", "test_loss"]
        runs = self.records.runs
        return runs[columns].assign(best_config=runs["best_config"].astype(object).map(json.loads, na_action="ignore"))

    @property
    def trajectory(self) -> pd.DataFrame:
        """The trials that improved on their run's best loss."""
        return improvements(self.trials)

    @property
    def problems(self) -> list[str]:
        """Surrogates that failed, and tasks on which every trial did, each with its first error."""
        return problems(self.records)

    def table(self) -> pd.DataFrame:
        """The convergence table: one row for each task and surrogate, then one for each surrogate overall."""
        return convergence_table(self.records, self.curves)

    def pairs(self, by: str = "area") -> pd.DataFrame:
        """The paired tests between all surrogates, on the "area" under the regret curve or on "final" regret."""
        if not self.curves.tasks:
            raise InputError("No seed has been run by every surrogate yet. Run the study further.")
        return comparison_by(_measure(by), self.records, self.curves).pairs

    def figures(self, by: str = "area") -> dict[str, "Figure"]:
        return {plot.name: plot.draw() for plot in self._document(by).plots}

    def report(self, format: str = "html", *, by: str = "area", out: str | Path | None = None) -> Path:
        """Writes "html", "md", "latex" or "csv" into the study's folder, or into `out`, and returns the file."""
        return write_document(self._document(by), Path(out or self.folder), format, self.table())

    def export(self, file: str | Path) -> Path:
        """Packs the grid's runs into one small file, which `bench.load` and `surrobench report` open."""
        if Path(file).suffix != ".xz":
            raise InputError(f"The packed study's name must end in .xz, as in study.sqlite.xz, not {Path(file).name}.")
        return write_file(Path(file), packed_store(self._store))

    def summary(self) -> Document:
        return summary(self.records, self.curves)

    def _document(self, by: str) -> Document:
        from bench.report.study_report import study_report  # loads matplotlib

        return study_report(self.records, self.curves, _measure(by))


def load(place: str | Path) -> Results:
    """Opens a study's folder or a packed study, also while it runs."""
    return Results(read_records(place), locate(place))


def with_configs(records: Records, trials: pd.DataFrame) -> pd.DataFrame:
    sign = records.signs(trials["task"])
    parsed: dict[str, Any] = {"config": [json.loads(text) for text in trials["config"]], "score": sign * trials["loss"]}
    parsed["details"] = trials["details"].astype(object).map(json.loads, na_action="ignore")
    return trials.assign(**parsed)


def improvements(trials: pd.DataFrame) -> pd.DataFrame:
    succeeded = trials[trials["loss"].notna()]
    runs = succeeded["run"] if "run" in trials else [0] * len(succeeded)
    earlier_best = succeeded["loss"].groupby(runs).cummin().groupby(runs).shift()
    return succeeded[~(succeeded["loss"] >= earlier_best)]


def _measure(by: str) -> str:
    if by not in MEASURES:
        raise unknown("measure", by, MEASURES)
    return by
