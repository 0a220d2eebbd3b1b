"""The convergence table of each task, and the overall one."""

import numpy as np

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
    return [_table(findings, task, number) for number, task in enumerate(tasks, 1)]


def _table(findings: Findings, task: str, number: int) -> Table:
    records, rows = findings.records, findings.table[findings.table["task"] == task]
    stages = [f"best_{stage}" for stage in CHECKPOINTS]
    # The three stages share their decimals, so that a row can be read across.
    scores = with_intervals(rows[stages].to_numpy().T.ravel(), rows[[f"{s}_ci" for s in stages]].to_numpy().T.ravel())
    columns = [("surrogate", list(rows["surrogate"]))]
    for share, cells in zip(CHECKPOINTS.values(), np.reshape(scores, (len(stages), -1)).tolist(), strict=True):
        columns.append((f"at trial {trials_at(share, records.budget)}", cells))
    if task == OVERALL:
        name, caption = "overall", f"Overall: regret, lower is better, over {rows['runs'].iloc[0]:,} runs each"
        columns.append(("area", with_intervals(rows["area"], rows["area_ci"])))
    else:
        name, direction = str(number), "higher" if records.tasks[task]["maximize"] else "lower"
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
