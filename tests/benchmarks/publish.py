"""Writes results/NAME from a finished study: python tests/benchmarks/publish.py STUDY NAME"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import bench

HERE = Path(__file__).parents[2] / "results" / sys.argv[2]
PACKED = HERE / "study.sqlite.xz"

results = bench.load(sys.argv[1])
if results.file.resolve() != PACKED.resolve():
    results = bench.load(results.export(PACKED))
with TemporaryDirectory() as folder:
    shutil.copy(results.report("csv", out=folder), HERE / "convergence.csv")
    for table in ("pairs-final.csv", "trials-to-match.csv"):
        shutil.copy(Path(folder, "report-files", table), HERE)

results.figures()["regret"].savefig(HERE / "regret.png", dpi=130)
