"""A stored study with the results that several parts of a report need, each worked out once."""

from functools import cached_property

import pandas as pd

from bench.analysis.comparison import MEASURES, Comparison, compare_all
from bench.analysis.convergence import convergence_table
from bench.analysis.curves import Curves, curves_of
from bench.store.reading import Records
from surrogates.errors import unknown


class Findings:
    def __init__(self, records: Records) -> None:
        self.records = records
        self._comparisons: dict[str, Comparison] = {}

    @cached_property
    def curves(self) -> Curves:
        return curves_of(self.records)

    @cached_property
    def table(self) -> pd.DataFrame:
        return convergence_table(self.records, self.curves)

    def comparison(self, measure: str) -> Comparison:
        if measure not in self._comparisons:
            curves = self.curves
            datasets = [self.records.tasks[task]["dataset"] for task in curves.tasks]
            values = curves.measure(known_measure(measure))
            self._comparisons[measure] = compare_all(values, curves.task_of, curves.surrogates, datasets)
        return self._comparisons[measure]

    @cached_property
    def problems(self) -> list[str]:
        """What makes a study count as failed: a surrogate's failure, or a task on which no trial succeeded."""
        runs, trials = self.records.runs, self.records.trials
        failed = runs[runs["status"] == "failed"].drop_duplicates("surrogate").itertuples()
        found = [f"{run.surrogate} failed on {run.task}, seed {run.seed}:\n{run.error.rstrip()}" for run in failed]
        for task, of_task in runs.groupby("task", sort=False):
            if of_task["trials"].any() and of_task["best_loss"].isna().all():
                first = trials.loc[trials["task"] == task, "error"].iloc[0]
                found.append(f"Every trial on {task} failed. The first error:\n{first}")
        return found


def known_measure(name: str) -> str:
    if name not in MEASURES:
        raise unknown("measure", name, MEASURES)
    return name
