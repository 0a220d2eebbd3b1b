"""Measures the anchors of regret in bench/tasks/anchors.json: python tests/benchmarks/shipped_data.py FOLDER [TASK...]

Without a task, it adds the installed version of XGBoost. Where the probes show that a shipped set of anchors holds, the
version joins that set. Elsewhere a new set is measured.

Name a task only if it is new or has changed. Its anchors and its replay table are then made anew, which moves every
score on it and makes every baseline on its replay incomparable. FOLDER keeps the work, so that it resumes.
"""

import json
import shutil
import sys
from pathlib import Path

import xgboost

import bench
from bench.tasks.anchors import probe_scores, sets_that_hold
from bench.tasks.registry import SUITES

DATA = Path(bench.__file__).parent / "tasks"
TABLE_ROWS, OTHER_ROWS, SYNTHETIC_ROWS = 2000, 500, 20_000
OPTIMA = {
    "branin": 0.397887,
    "hartmann-6": -3.32237,
    "ackley-5": 0,
    "rosenbrock-4": 0,
    "sparse-30": 0,
    "mixed-conditional": 0,
}

folder, remade, standard = Path(sys.argv[1]) / xgboost.__version__, sys.argv[2:], SUITES.resolve("standard").tasks
anchors = json.loads((DATA / "anchors.json").read_text("utf-8"))


def rounded(score):
    return float(f"{score:.7g}")


def measure(name, rows):
    task = bench.build_task(name)
    losses = bench.record(name, rows=rows, out=folder / f"{name}.csv.gz", jobs=1)["loss"]
    best = OPTIMA.get(name)
    if best is None:
        grid = {"surrogates": ["gaussian-process", "random-forest"], "seeds": [9000, 9001], "trials": 150}
        searches = bench.run(tasks=name, **grid, jobs=1, out=folder / name)
        best = task.to_loss(min(losses.min(), searches.trials["loss"].min()))
    return {"best": rounded(best), "median": rounded(task.to_loss(losses.median()))}


def add_version(name, sets, rows):
    probes = probe_scores(bench.build_task(name))
    if holding := sets_that_hold(sets, probes):
        holding[0]["xgboost"] = sorted({*holding[0]["xgboost"], xgboost.__version__})
        return sets
    return [*sets, {"xgboost": [xgboost.__version__]} | measure(name, rows) | {"probes": list(map(rounded, probes))}]


def as_text(entry):
    if isinstance(entry, dict):
        return json.dumps(entry)
    return "[\n" + ",\n".join(f"    {json.dumps(one)}" for one in entry) + "\n  ]"


for name in remade or [*standard, "boston-original"]:
    if name in OPTIMA:
        anchors[name] = measure(name, SYNTHETIC_ROWS)
    elif remade and name in standard:
        anchors[name] = add_version(name, [], TABLE_ROWS)
        shutil.copy(folder / f"{name}.csv.gz", DATA / "tables" / "recordings")
    else:
        anchors[name] = add_version(name, [] if remade else anchors[name], OTHER_ROWS)
    print(name, anchors[name], flush=True)
    lines = ",\n".join(f'  "{task}": {as_text(entry)}' for task, entry in anchors.items())
    (DATA / "anchors.json").write_text("{\n" + lines + "\n}\n", "utf-8")
