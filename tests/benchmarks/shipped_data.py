"""Measures the anchors of regret in bench/tasks/anchors.json: python tests/benchmarks/shipped_data.py FOLDER [TASK...]

Without a task, it adds the installed version of XGBoost. Where the probes show that a shipped set of anchors holds, the
version joins that set. Elsewhere a new set is made. Its median is measured, and its floor is put where the same short
searches have the same mean regret as under the task's first set. The best score of a few long searches would not do:
it is a matter of luck, and under XGBoost 3.5 it would make regret on boston six times as high as under 3.2.

What the short searches reach under the first set is stored with it, and is measured again by running this under that
set's version. Do that first if the loop or the models have changed.

Name a task only if it is new or has changed. Its anchors and its replay table are then made anew, which moves every
score on it and makes every baseline on its replay incomparable. FOLDER keeps the work, so that it resumes.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import xgboost

import bench
from bench.tasks.anchors import probe_scores, sets_that_hold
from bench.tasks.families.front_search import FrontEffort, find_front_anchors
from bench.tasks.registry import SUITES

DATA = Path(bench.__file__).parent / "tasks"
TABLE_ROWS, OTHER_ROWS, SYNTHETIC_ROWS = 2000, 500, 20_000
TRADE_OFFS, FOR_LIVE_FRONTS = ["boston-size", "blobs-precision-recall"], FrontEffort(1500, 50, 140)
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


def random_losses(name, rows):
    return bench.record(name, rows=rows, out=folder / f"{name}.csv.gz", jobs=1)["loss"]


def searches(name, seeds, trials):
    grid = {"surrogates": ["gaussian-process", "random-forest"], "seeds": seeds, "first_seed": 9000, "trials": trials}
    return bench.run(tasks=name, **grid, jobs=1, out=folder / name).findings.curves.best


def short_searches_reach(task):
    """Their best score so far, as a mean over the runs and over the second half of the trials."""
    seeds = 24 if task.name == "boston" else 6  # everyone sees boston, in the default study
    return rounded(task.to_loss(searches(task.name, seeds, 50)[:, :, 25:].mean()))


def front_set(task):
    def losses_of(vectors):
        return np.array([task.goals.losses(task.objective(task.encoding.decode(vector))) for vector in vectors])

    front = find_front_anchors(task.encoding, losses_of, FOR_LIVE_FRONTS)
    return {"xgboost": [xgboost.__version__], "front": front, "probes": probes(task)}


def first_set(task):
    name = task.name
    if name in TRADE_OFFS:
        return [front_set(task)]
    losses = random_losses(name, SYNTHETIC_ROWS if name in OPTIMA else TABLE_ROWS if name in standard else OTHER_ROWS)
    median = rounded(task.to_loss(losses.median()))
    if name in OPTIMA:
        return {"best": OPTIMA[name], "median": median}
    if name in standard:
        shutil.copy(folder / f"{name}.csv.gz", DATA / "tables" / "recordings")
    best = rounded(task.to_loss(min(losses.min(), np.nanmin(searches(name, 2, 150)))))
    return with_version(task, [{"xgboost": [], "best": best, "median": median, "probes": probes(task)}])


def probes(task):
    return list(map(rounded, probe_scores(task)))


def with_version(task, sets):
    first = sets[0]
    if holding := sets_that_hold(sets, probes(task)):
        holding[0]["xgboost"] = sorted({*holding[0]["xgboost"], xgboost.__version__})
        if holding[0] is first and task.name not in TRADE_OFFS:
            first["reached"] = short_searches_reach(task)
        return sets
    if task.name in TRADE_OFFS:
        return [*sets, front_set(task)]
    regret = (first["reached"] - first["best"]) / (first["median"] - first["best"])
    median, reached = rounded(task.to_loss(random_losses(task.name, OTHER_ROWS).median())), short_searches_reach(task)
    best = rounded((reached - regret * median) / (1 - regret))  # solves regret = (reached − best) / (median − best)
    return [*sets, {"xgboost": [xgboost.__version__], "best": best, "median": median, "probes": probes(task)}]


def as_text(entry):
    if isinstance(entry, dict):
        return json.dumps(entry)
    return "[\n" + ",\n".join(f"    {json.dumps(one)}" for one in entry) + "\n  ]"


for name in remade or [*standard, "boston-original", *TRADE_OFFS]:
    task = bench.build_task(name)
    anchors[name] = first_set(task) if remade else with_version(task, anchors[name])
    print(name, anchors[name], flush=True)
    lines = ",\n".join(f'  "{key}": {as_text(entry)}' for key, entry in anchors.items())
    (DATA / "anchors.json").write_text("{\n" + lines + "\n}\n", "utf-8")
