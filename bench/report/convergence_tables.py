"""The convergence table of each task, and the overall one."""

import re
from collections import Counter

import numpy as np

from bench.analysis.comparison import MEASURES
from bench.analysis.convergence import CHECKPOINTS, trials_at
from bench.analysis.findings import Findings
from bench.report.model import Table
from bench.report.numbers import fixed, plain, whole, with_intervals
from bench.study.limits import OVERALL

CONVERGENCE_KEY = (
    "± is a 95% interval over seeds. Regret is 0 at the best known score and 1 at a random configuration's median; "
    "area is its mean over the trials. Match random: trials to reach random search's final result. Test: the chosen "
    "configuration on rows that the search never saw. Seconds are for one run. Fail: failed trials, and +R failed runs."
)


def convergence_tables(findings: Findings) -> list[Table]:
    """Each task's table, then the overall one."""
    tasks = [*findings.curves.tasks, OVERALL] if findings.curves.tasks else []
    slugs = ["-".join(re.findall("[a-z0-9]+", task.lower()))[:60] for task in tasks]
    counts = Counter(slugs)
    names = [
        slug if task == OVERALL or (slug and counts[slug] == 1) else f"{slug}--{number}"
        for number, (task, slug) in enumerate(zip(tasks, slugs, strict=True), 1)
    ]
    return [_table(findings, task, name) for task, name in zip(tasks, names, strict=True)]


def tasks_against_surrogates(findings: Findings, measure: str) -> Table:
    column = "regret" if measure == "final" else measure
    data = findings.table[["task", "surrogate", column, f"{column}_ci"]]
    across, down = findings.curves.surrogates, [*findings.curves.tasks, OVERALL]
    means = data[column].to_numpy().reshape(len(down), len(across))
    texts = [fixed(m) if np.isnan(ci) else f"{fixed(m)} ±{fixed(ci)}" for m, ci in data.iloc[:, 2:].to_numpy()]
    cells, lowest, corner = np.reshape(texts, means.shape), means == means.min(axis=1, keepdims=True), "task"
    if len(across) > len(down):  # a page has more room downwards
        cells, lowest, corner, across, down = cells.T, lowest.T, "surrogate", down, across
    rows = [(name, *row) for name, row in zip(down, cells.tolist(), strict=True)]
    bold = {(row, place + 1) for row, place in np.argwhere(lowest).tolist()}
    caption = f"The {MEASURES[measure]}, with 95% intervals. Each task's lowest mean is in bold, beyond noise or not."
    return Table(f"tasks-{measure}", caption, (corner, *across), rows, data, bold=bold)


def _table(findings: Findings, task: str, name: str) -> Table:
    records, rows = findings.records, findings.table[findings.table["task"] == task]
    stages = [f"best_{stage}" for stage in CHECKPOINTS]
    # The three stages share their decimals, so that a row can be read across.
    scores = with_intervals(rows[stages].to_numpy().T.ravel(), rows[[f"{s}_ci" for s in stages]].to_numpy().T.ravel())
    columns = [("surrogate", list(rows["surrogate"]))]
    for share, cells in zip(CHECKPOINTS.values(), np.reshape(scores, (len(stages), -1)).tolist(), strict=True):
        columns.append((f"at trial {trials_at(share, records.budget)}", cells))
    if task == OVERALL:
        caption = f"Overall: regret, lower is better, over {rows['runs'].iloc[0]:,} runs each"
        columns.append(("area", with_intervals(rows["area"], rows["area_ci"])))
    else:
        direction = "higher" if records.tasks[task]["maximize"] else "lower"
        caption = f"{task}: best {rows['metric'].iloc[0]}, {direction} is better, over {rows['runs'].iloc[0]:,} seeds"
        columns += [(measure, list(map(fixed, rows[measure]))) for measure in ("regret", "area")]
    if records.random_searches:
        columns.append(("match random", [whole(value, "not reached") for value in rows["trials_to_match_random"]]))
    if rows["test_score"].notna().any():
        tests = with_intervals(rows["test_score"], rows["test_score_ci"])
        columns.append(("test", [cell.partition(" ")[0] for cell in tests]))
    columns.append(("model s", list(map(_seconds, rows["model_seconds"]))))
    columns.append(("eval s", list(map(_seconds, rows["evaluation_seconds"]))))
    columns.append(("fail", list(map(_failures, rows["failed_trials"], rows["failed_runs"]))))
    header, body = zip(*columns, strict=True)
    folded = task != OVERALL and len(records.tasks) > 4
    return Table(f"convergence-{name}", caption, header, list(zip(*body, strict=True)), rows, folded=folded)


def _seconds(value: float) -> str:
    return f"{value:.2f}" if value < 1 else plain(value, 2)


def _failures(trials: int, runs: int) -> str:
    return f"{trials:,} +{runs}R" if runs else f"{trials:,}"
