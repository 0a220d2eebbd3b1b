"""`bench.record`: evaluates random configurations of a live task, for a table that replays it."""

import copy
import gzip
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bench.api.arguments import execution, one_task
from bench.report.files import write_file
from bench.report.formats.spreadsheet import as_csv
from bench.study.description import build_contestant
from bench.study.execution import Execution, ProgressReport
from bench.study.plan import Plan
from bench.study.records import read_records
from bench.study.runner import run_plan
from bench.tasks.table import TableTask
from bench.tasks.task import Task
from surrogates.errors import InputError, SearchFailed, whole_number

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
        small = is_table or (rows <= 100_000 and task.arrays.listing is not None)
        alike[is_table, rows if small else min(rows, ROWS_IN_A_RUN)].append(task)
    found: dict[str, pd.DataFrame] = {}
    for (is_table, length), group in alike.items():
        seeds = range(_FIRST_SEED, _FIRST_SEED + math.ceil(rows / length))
        plan = Plan(group[0].name, group, [build_contestant("random-search")], seeds, length)
        run_plan(plan, folder, replace(how, jobs=1, timeout=None, cluster=None) if is_table else how)
        trials = read_records(folder).trials.sort_values(["seed", "trial"])
        found |= {task.name: trials[trials["task"] == task.name].drop_duplicates("config").head(rows) for task in group}
    for name, trials in found.items():
        if trials["loss"].isna().all():
            raise SearchFailed(f"Every trial on {name} failed. The first error: {''.join(trials['error'][:1])}", trials)
    return found


def record(
    task: Any = None,
    *,
    rows: int,
    out: str | Path,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    new_versions: str | None = None,
    progress: ProgressReport | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Writes and returns a table of the parameters, `loss` and `seconds`. The same call resumes or extends it."""
    out = Path(out).expanduser()
    if not out.name.endswith((".csv", ".csv.gz")):
        raise InputError(f"The table's name must end in .csv or .csv.gz, not {out.name}.")
    built = one_task(task, options)
    if taken := {"loss", "seconds"} & set(built.space):
        raise InputError(f"The table needs the column {min(taken)} for itself. Rename that parameter.")
    folder = out.with_name(f"{out.name}.study")
    if out.exists() and not folder.exists():
        raise InputError(f"{out} exists, and was not recorded here. Remove it, or choose another --out.")
    with execution(jobs, timeout, scheduler, new_versions=new_versions, progress=progress) as how:
        trials = random_trials([built], rows, folder, how)[built.name]
    table = pd.DataFrame(map(json.loads, trials["config"]), columns=list(built.space))
    table = table.assign(loss=trials["loss"].to_numpy(), seconds=trials["evaluate_seconds"].to_numpy().round(6))
    text = as_csv(table).encode()
    write_file(out, gzip.compress(text, mtime=0) if out.suffix == ".gz" else text)
    return table
