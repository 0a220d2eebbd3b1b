"""Each command on a small input, where starting up is most of the time, and its function on the same input."""

import shlex
import subprocess
import sys

import pytest

import bench

CASES = {
    "--help": None,
    "list": None,
    "check xgboost": lambda: __import__("surrogates").check("xgboost"),
    "run --task branin --seeds 3 --trials 20 --no-report --out new": lambda: bench.run(
        tasks="branin", seeds=3, trials=20, out="py"
    ),
    "report study": lambda: bench.load("study").report(),
    "export study --out s.xz": lambda: bench.load("study").export("s.xz"),
    "baseline study --out b.json": lambda: bench.baseline("study", "b.json"),
    "compare study study": lambda: bench.compare("study", "study"),
    "record --task blobs --rows 200 --out t.csv": lambda: bench.record("blobs", rows=200, out="py.csv"),
    "diagnose --task branin": lambda: bench.diagnose(tasks="branin", out="py"),
    "tune --task wine --trials 10": lambda: bench.tune("wine", trials=10, out="py"),
    "sweep --task wine --param eta=0.1:1:0.1": lambda: bench.sweep("wine", {"eta": "0.1:1:0.1"}).report(),
}


@pytest.mark.parametrize("line", CASES)
def test_command(ratios, surrobench, line):
    bench.run(tasks="branin", seeds=10, trials=20, jobs=1, out="study")
    libraries = "pandas, xgboost, ConfigSpace" if CASES[line] else "typer, rich.console"
    floor, _ = ratios.other(lambda: subprocess.run([sys.executable, "-c", f"import {libraries}"], check=True), 3)
    seconds, done = ratios.ours(lambda: surrobench(*shlex.split(line)))
    assert done.stdout
    ratios.above(line, seconds, f"importing {libraries}", floor)
    if CASES[line]:
        ratios.note(f"{line}, from Python", f"{ratios.other(CASES[line])[0]:.2f} s")
