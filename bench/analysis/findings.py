"""A stored study with the results that several parts of a report need, each worked out once."""

from functools import cached_property

import numpy as np
import pandas as pd

from bench.analysis.comparison import MEASURES, Comparison, compare_all
from bench.analysis.convergence import convergence_table
from bench.analysis.curves import Curves, curves_of
from bench.analysis.effects import Effects, effects, levels_of
from bench.analysis.families import families_of, family_curves, family_table
from bench.analysis.unseen_rows import losses_on_test, on_one_scale
from bench.store.reading import Records
from surrogates.contract import Array
from surrogates.errors import InputError, unknown


class Findings:
    def __init__(self, records: Records) -> None:
        self.records = records
        self._comparisons: dict[tuple[str, str | None], Comparison] = {}

    @cached_property
    def curves(self) -> Curves:
        """Every run that has ended."""
        return curves_of(self.records)

    @cached_property
    def shared(self) -> Curves:
        """The runs on the tasks and seeds that every surrogate has finished."""
        return self.curves.shared_by_all()

    @cached_property
    def by_task(self) -> dict[str, Curves]:
        """Each task's runs, on the seeds that all who ran it have finished."""
        return {task: shared for task in self.curves.tasks if (shared := self.curves.on([task])).tasks}

    @cached_property
    def families(self) -> dict[str, list[str]]:
        return families_of(self.records, self.curves.tasks)

    @cached_property
    def by_family(self) -> dict[str, Curves]:
        return family_curves(self.curves, self.families)

    @cached_property
    def table(self) -> pd.DataFrame:
        return convergence_table(self.records, self.by_task, self.shared)

    @cached_property
    def family_table(self) -> pd.DataFrame:
        return family_table(self.by_family, self.shared, self.families)

    @cached_property
    def has_test_scores(self) -> bool:
        return not np.isnan(self.values("test")).all()

    def values(self, measure: str) -> Array:
        """Each run's measure, as (blocks, surrogates) of `curves`. Lower is better, and NaN is no run."""
        if measure == "test":
            return on_one_scale(losses_on_test(self.records, self.curves), self.curves)
        return self.curves.measure(measure)

    def comparison(self, measure: str, against: str | None = None) -> Comparison:
        if (measure, against) not in self._comparisons:
            self.require_known(measure, against)
            curves, about = self.curves, self.records.tasks
            datasets = [about[task]["dataset"] for task in curves.tasks]
            compared = compare_all(self.values(measure), curves.task_of, curves.surrogates, datasets, against)
            self._comparisons[measure, against] = compared
        return self._comparisons[measure, against]

    def effects(self, measure: str) -> Effects | None:
        self.require_known(measure)
        return effects(self.values(measure), self.curves.task_of, levels_of(list(self.records.surrogates.values())))

    def require_known(self, measure: str, against: str | None = None) -> None:
        if measure not in MEASURES:
            raise unknown("measure", measure, MEASURES)
        if against is not None and against not in self.records.surrogates:
            raise unknown("surrogate of the study:", against, self.records.surrogates)
        if measure == "test" and not self.has_test_scores:
            raise InputError(
                "No run of this study has a score on a test split. Tasks on a dataset have one; tables and test "
                "functions do not. Judge by area or final instead, or give your task a `test` function."
            )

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
