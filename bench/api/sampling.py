"""Random configurations of tasks, evaluated and stored, for `record` and `diagnose`."""

import copy
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bench.core import SearchFailed
from bench.execution.options import Execution
from bench.store.reading import read_records
from bench.study.options import build_contestant
from bench.study.plan import Plan
from bench.study.runner import run_plan
from bench.tasks.tables.table import TableTask
from bench.tasks.task import Task
from surrogates.errors import whole_number

# Rows come in runs of this many, which spreads them over the workers, and lets more be added later.
ROWS_IN_A_RUN = 50
_FIRST_SEED = 10**9  # far from the seeds of any study, whose random search would otherwise draw these rows


def random_trials(tasks: Sequence[Task], rows: int, folder: Path, how: Execution) -> dict[str, pd.DataFrame]:
    """For each task, up to `rows` distinct random configurations (as JSON), with their losses and seconds."""
    whole_number("rows", rows, 1, 2_000_000)
    alike: dict[tuple[bool, int], list[Task]] = defaultdict(list)  # those that can share a plan, and so its workers
    for task in map(copy.copy, tasks):
        is_table, task.test = isinstance(task, TableTask), None
        # Separate runs would repeat one another in a small space, where one run repeats nothing.
        small = is_table or (rows <= 100_000 and task.encoding.listing is not None)
        alike[is_table, rows if small else min(rows, ROWS_IN_A_RUN)].append(task)
    found: dict[str, pd.DataFrame] = {}
    for (is_table, length), group in alike.items():
        seeds = range(_FIRST_SEED, _FIRST_SEED + math.ceil(rows / length))
        plan = Plan(group[0].name, group, [build_contestant("random-search")], seeds, length, kind="recording")
        run_plan(plan, folder, replace(how, jobs=1, timeout=None, cluster=None) if is_table else how)
        trials = read_records(folder).trials.sort_values(["seed", "trial"])
        found |= {task.name: trials[trials["task"] == task.name].drop_duplicates("config").head(rows) for task in group}
    for name, trials in found.items():
        if trials["loss"].isna().all():
            raise SearchFailed(f"Every trial on {name} failed. The first error: {''.join(trials['error'][:1])}", trials)
    return found
