"""Remakes the replay tables and the regret anchors in bench/tasks: python tests/benchmarks/shipped_data.py FOLDER

New anchors move every score on a built-in task, and new tables make every baseline on them incomparable.
So run it only for a task that is new or has changed. FOLDER keeps the work, so that it resumes.
"""

import json
import shutil
import sys
from pathlib import Path

import bench
from bench.tasks.registry import SUITES

DATA = Path(bench.__file__).parent / "tasks"
ROWS = 2000
OPTIMA = {
    "branin": 0.397887,
    "hartmann-6": -3.32237,
    "ackley-5": 0,
    "rosenbrock-4": 0,
    "sparse-30": 0,
    "mixed-conditional": 0,
}

folder, standard, anchors = Path(sys.argv[1]), SUITES.resolve("standard").tasks, {}
for name in [*OPTIMA, *standard, "boston-original"]:
    task, file = bench.build_task(name), folder / f"{name}.csv.gz"
    losses = bench.record(name, rows=ROWS if name in standard else 20_000 if name in OPTIMA else 500, out=file)["loss"]
    if name in standard:
        shutil.copy(file, DATA / "tables" / "recordings")
    best = OPTIMA.get(name)
    if best is None:
        models = ["gaussian-process", "random-forest"]
        searches = bench.run(tasks=name, surrogates=models, seeds=[9000, 9001], trials=150, out=folder / name)
        best = task.to_loss(min(losses.min(), searches.trials["loss"].min()))
    anchors[name] = {"best": float(f"{best:.7g}"), "median": float(f"{task.to_loss(losses.median()):.7g}")}
    print(name, anchors[name], flush=True)
lines = ",\n".join(f'  "{name}": {json.dumps(values)}' for name, values in anchors.items())
(DATA / "anchors.json").write_text("{\n" + lines + "\n}\n", "utf-8")
