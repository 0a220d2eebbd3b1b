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

results.figures()["regret"].savefig(HERE / "regret.png", dpi=130)
