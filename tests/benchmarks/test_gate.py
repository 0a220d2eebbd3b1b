"""The gate's verdict on time, with real slowdowns."""

import subprocess
import sys
import time

import bench
from surrogates.gp import GaussianProcess

GRID = {"suite": "gate", "seeds": 10, "jobs": 2}


def slowed(factor):
    class Slowed(bench.Optimizer):
        def __init__(self, space, seed):
            super().__init__(space, GaussianProcess, seed)

        def ask(self):
            start = time.perf_counter()
            config = super().ask()
            end = start + factor * (time.perf_counter() - start)
            while time.perf_counter() < end:
                pass
            return config

    return {"name": "mine", "surrogate": Slowed}


def test_a_slow_model_is_caught_and_a_busy_machine_is_not(ratios):
    _, base = ratios.ours(lambda: bench.run(**GRID, surrogates=slowed(1), out="base"))
    slow = bench.compare(base, bench.run(**GRID, surrogates=slowed(3), out="slow"))
    # Each in a session of its own, like our workers, so that Linux shares the cores evenly.
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) for _ in range(2)]
    try:
        busy = bench.compare(base, bench.run(**GRID, surrogates=slowed(1), out="busy"))
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    for case, verdict in (("a model 3× slower", slow), ("a busy machine", busy)):
        ratios.note(f"gate, {case}", f"{verdict.status}, time {verdict.surrogates['mine'].time.estimate:+.0%}")
    assert (slow.status, busy.status) == ("regression", "pass")


def test_running_and_comparing_one_surrogate(ratios, surrobench, root):
    baseline = root / "results/baselines/built-ins.json"

    def gate():
        surrobench("run", "--like", baseline, "--surrogate", "xgboost", "--out", "new", "--no-report")
        return surrobench("compare", baseline, "new", "--surrogate", "xgboost", "--time-margin", "off")

    seconds, done = ratios.ours(gate)
    assert done.stdout.startswith("PASS")
    ratios.within("gate, running and comparing xgboost", f"{seconds:.0f} s (target 60)", seconds, 60)
