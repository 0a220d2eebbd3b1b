"""Writes results/peers from a finished study: python tests/benchmarks/publish.py FOLDER"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import bench

HERE = Path(__file__).parents[2] / "results" / "peers"

results = bench.load(bench.load(sys.argv[1]).export(HERE / "study.sqlite.xz"))
with TemporaryDirectory() as folder:
    shutil.copy(results.report("csv", out=folder), HERE / "convergence.csv")
    for table in ("pairs-final.csv", "trials-to-match.csv"):
        shutil.copy(Path(folder, "report-files", table), HERE)

figure = results.figures()["regret"]
by_trials, by_seconds = figure.axes
by_seconds.remove()  # runs that shared a machine with other work give no timings
by_trials.set_subplotspec(by_trials.get_gridspec()[:])
figure.savefig(HERE / "regret.png", dpi=110)
