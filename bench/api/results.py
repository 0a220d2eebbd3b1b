"""A stored study, as frames, tables, figures and reports."""

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bench.analysis.findings import Findings
from bench.analysis.subsets import Names, subset
from bench.report.files import write_file
from bench.report.model import Document
from bench.report.printable import Printable
from bench.report.summary import summary
from bench.report.writing import write_document
from bench.store.database import locate
from bench.store.export import packed_store
from bench.store.reading import Records, read_records
from surrogates.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(Printable):
    """The latest command's grid of a study, cut to its budget."""

    def __init__(self, records: Records, store: Path) -> None:
        self.records, self.findings, self.folder, self.file = records, Findings(records), store.parent, store

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row for each trial. `score` is the loss in the task's own metric; `regret` is the run's best so far."""
        trials = self.records.trials
        return trials.assign(
            config=_parsed(trials["config"]),
            score=self.records.signs(trials["task"]) * trials["loss"],
            details=_parsed(trials["details"]),
            regret=self.findings.curves.regret_of(trials),
        )

    @property
    def runs(self) -> pd.DataFrame:
        """One row for each task, surrogate and seed."""
        columns = ["task", "surrogate", "seed", "status", "error", "trials", "failed_trials", "best_loss", "test_loss"]
        runs = self.records.runs
        return runs[columns].assign(best_config=_parsed(runs["best_config"]))

    @property
    def trajectory(self) -> pd.DataFrame:
        """The trials that improved on their run's best loss."""
        return improvements(self.trials)

    @property
    def problems(self) -> list[str]:
        """Surrogates that failed, and tasks on which every trial did, each with its first error."""
        return list(self.findings.problems)

    def table(self) -> pd.DataFrame:
        """The convergence table: one row for each task and surrogate, then one for each surrogate overall."""
        return self.findings.table.copy()

    def families(self) -> pd.DataFrame:
        """Regret for each family of tasks and surrogate, then "overall" with the families weighted equally."""
        return self.findings.family_table.copy()

    def pairs(self, by: str = "area", against: str | None = None) -> pd.DataFrame:
        """The paired tests between surrogates, each on the runs that its two sides share.

        `by` is the "area" under the regret curve, "final" regret, or the loss on the "test" split. `against` names a
        control, and keeps only the pairs with it. A `difference` exceeds its `difference_ci` exactly if `p` ≤ 0.05.

        >>> results.pairs("test", against="random-search")[["better", "worse", "wins", "losses", "p"]]
        """
        self._require_runs()
        return self.findings.comparison(by, against).pairs.copy()

    def effects(self, by: str = "area") -> pd.DataFrame:
        """For a study with `vary`: each factor's `effect`, the gap between its `best` and `worst` level, largest first.

        `by` is as for `pairs`. The model is one of the factors.
        """
        self._require_runs()
        if (found := self.findings.effects(by)) is None:
            raise InputError("This study crossed no option with its models. Run it with --vary OPTION=A,B.")
        return found.factors

    def figures(self, by: str = "area") -> dict[str, "Figure"]:
        """The report's figures, by name."""
        return {plot.name: plot.draw() for plot in self._document(by).plots}

    def report(
        self, format: str = "html", *, by: str = "area", against: str | None = None, out: str | Path | None = None
    ) -> Path:
        """Writes "html", "md", "latex" or "csv" into the study's folder, or into `out`, and returns the file.

        `by` and `against` are as for `pairs`, and decide the verdict.
        """
        return write_document(self._document(by, against), Path(out or self.folder), format, self.table())

    def export(self, file: str | Path) -> Path:
        """Packs the grid's runs into one small file, which `bench.load` and `surrobench report` open."""
        if Path(file).suffix != ".xz":
            raise InputError(f"The packed study's name must end in .xz, as in study.sqlite.xz, not {Path(file).name}.")
        return write_file(Path(file), packed_store(self.file, self.records))

    def summary(self) -> Document:
        return summary(self.findings)

    def _require_runs(self) -> None:
        if not self.findings.curves.tasks:
            raise InputError("No run of the study has ended yet. Run it further.")

    def _document(self, by: str, against: str | None = None) -> Document:
        from bench.report.study_report import study_report  # loads matplotlib

        return study_report(self.findings, by, against)

    def only(self, tasks: Names = None, surrogates: Names = None) -> "Results":
        """These results, cut to the named tasks and surrogates. A family's name stands for its tasks."""
        return Results(subset(self.records, tasks, surrogates), self.file)


def load(place: str | Path, *, tasks: Names = None, surrogates: Names = None) -> Results:
    """Opens a study's folder or a packed study, also while it runs.

    `tasks` and `surrogates` keep only those that they name, as if the study had held no others.

    >>> bench.load("results/runs/quick", tasks="boston", surrogates=["xgboost", "random-search"]).pairs()
    """
    return Results(read_records(place), locate(place)).only(tasks, surrogates)


def _parsed(texts: pd.Series) -> pd.Series:
    return texts.astype(object).map(json.loads, na_action="ignore")


def improvements(trials: pd.DataFrame) -> pd.DataFrame:
    succeeded = trials[trials["loss"].notna()]
    runs = succeeded["run"] if "run" in trials else [0] * len(succeeded)
    earlier_best = succeeded["loss"].groupby(runs).cummin().groupby(runs).shift()
    return succeeded[~(succeeded["loss"] >= earlier_best)]
