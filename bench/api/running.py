"""`bench.run`: from a description of a study to its results."""

import logging
from pathlib import Path
from typing import Any

from bench.api.arguments import execution, out_folder, plan_study
from bench.api.results import Results, load
from bench.execution.options import ProgressReport
from bench.report.verdict import why_undecidable
from bench.study.runner import run_plan

log = logging.getLogger("surrobench")


def run(
    study: str | Path | None = None,
    *,
    like: str | Path | None = None,
    scheduler: Any = None,
    retry: bool = False,
    new_versions: str | None = None,
    changed: str | None = None,
    progress: ProgressReport | None = None,
    **options: Any,
) -> Results:
    """Runs whatever the folder `out` still lacks of tasks × surrogates × seeds, and returns the results.

    `study` is a TOML file. `options` override it: suite, tasks, surrogates, seeds, first_seed, trials or budget,
    parallel, batch, earlier, jobs, timeout, out and name; and, for one task of your own, data and target, table and
    score, or objective and space, with the options that go with them. `like` reruns a baseline's grid.
    `scheduler` is a Dask scheduler's address or a Client. docs/reference.md lists everything.

    >>> bench.run(tasks=["branin"], surrogates=["xgboost", "random-search"], parallel=[1, 4], trials=20).table()
    """
    described, plan = plan_study(study, options, like)
    if reason := why_undecidable(plan):
        log.warning(reason)
    folder = out_folder(described.out, plan.name)
    with execution(
        described.jobs,
        described.timeout,
        scheduler,
        retry=retry,
        new_versions=new_versions,
        changed=changed,
        progress=progress,
    ) as how:
        run_plan(plan, folder, how)
    results = load(folder)
    _ = results.table_file  # which writes it
    for problem in results.problems:
        log.error(problem)
    return results
