"""Objectives as people write them give the same results however they are run."""

import decimal
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bench
import surrogates

GRID = {"objective": "goal.py:loss", "space": {"x": (0.0, 1.0)}, "surrogates": "random-search", "seeds": 2, "trials": 2}
WAYS = {"here": {"jobs": 1}, "worker": {"jobs": 2, "seeds": 1}, "isolated": {"jobs": 1, "timeout": 60, "seeds": 1}}

POOLS = """
    import concurrent.futures, multiprocessing
    import joblib

    class Fold:
        def __init__(self, score):
            self.score = score

    def fold(number):
        return Fold(number + OFFSET)

    OFFSET = 10

    def loss(config):
        with multiprocessing.Pool(1) as pool:
            folds = pool.map(fold, [1])
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            folds += pool.map(fold, [2])
        folds += joblib.Parallel(2)(joblib.delayed(fold)(number) for number in [3])
        return sum(each.score for each in folds)
"""


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_pools_work_inside_an_objective(write, surrobench, way):
    write("goal.py", POOLS)
    flags = [word for key, value in (WAYS[way] | {"seeds": 1}).items() for word in (f"--{key}", value)]
    task = "--objective", "goal.py:loss", "--space", write("s.pcs", "x real [0, 1] [0]"), "--surrogate", "random-search"
    surrobench("run", *task, *flags, "--trials", 1, "--out", "one", "--no-report", timeout=300)
    assert list(bench.load("one").trials["loss"]) == [36]


STATE = """
    import decimal, fractions, random
    import numpy as np

    decimal.getcontext().prec = 2
    fractions.SCALE = 100
    np.random.seed(0)
    open("loads.txt", "a").write("x")
    rng, other = np.random.default_rng(0), random.Random()

    def loss(config):
        noise = (rng.random() + other.random() + np.random.rand() + random.random()) / 4
        return fractions.SCALE * 100 * float(decimal.Decimal(1) / 3) + noise
"""


@pytest.mark.slow
def test_a_files_top_level_state_holds_everywhere_and_its_noise_never_repeats(write, monkeypatch):
    write("goal.py", STATE)
    monkeypatch.setattr("fractions.SCALE", 0, raising=False)
    with decimal.localcontext():
        here, *others = (list(bench.run(**GRID | way, out=name).trials["loss"]) for name, way in WAYS.items())
        bench.run(**GRID | {"trials": 1}, jobs=1, out="resumed")
        assert list(bench.run(**GRID, jobs=1, out="resumed").trials["loss"]) == here
    assert others == [here[:2]] * 2
    assert (len(set(here)), {int(loss) for loss in here}) == (4, {3300})
    assert Path("loads.txt").read_text() == "x" * 5  # once for each command, and never in a worker


def test_a_search_leaves_the_users_generators_as_they_were():
    rng = np.random.default_rng(1)
    before = rng.bit_generator.state, np.random.get_state()[1].tolist()  # noqa: NPY002
    trials = bench.minimize(lambda config: rng.random(), GRID["space"], "random-search", 3).trials
    assert trials["loss"].nunique() == 3
    assert (rng.bit_generator.state, np.random.get_state()[1].tolist()) == before  # noqa: NPY002


@pytest.mark.slow
@pytest.mark.parametrize("way", [{"jobs": 2}, {"jobs": 1, "timeout": 60}])
def test_no_run_finds_what_an_earlier_one_leaked(write, way):
    leaking = """
        import sys
        OWN = []
        def loss(config):
            OWN.append(config)
            sys.__dict__.setdefault("leak", []).append(b"x" * 120_000_000)
            return 10 * len(OWN) + len(sys.leak)
    """
    write("goal.py", leaking)

    class OneAtATime(surrogates.resolve("random-search")):
        max_workers = 1

    assert list(bench.run(**GRID | way | {"surrogates": [OneAtATime]}).trials["loss"]) == [11, 22, 11, 22]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_ctrl_c_stops_the_search_even_if_the_objective_swallows_it():
    calls = []

    def objective(config):
        calls.append(config)
        try:
            if len(calls) == 3:
                signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            return -1000
        return config["x"]

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            bench.minimize(objective, GRID["space"], trials=5, out="one")
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert len(bench.load("one").trials) == 2
    assert bench.minimize(objective, GRID["space"], trials=5, out="one").best_loss >= 0
    assert len(calls) == 6


@pytest.mark.slow
def test_record_counts_its_failures_and_retries_them(write, surrobench):
    write("goal.py", "import os\ndef loss(c): return c['x'] if c['x'] < 0.5 or os.path.exists('mended') else 1 / 0")
    task = "--objective", "goal.py:loss", "--space", write("s.pcs", "x real [0, 1] [0]")
    table = bench.record(objective="goal.py:loss", space="s.pcs", rows=6, out="t.csv", jobs=1)
    failed = table["loss"].isna().sum()
    command = "record", *task, "--rows", 6, "--out", "t.csv", "--jobs", 1
    assert f"Recorded {6 - failed} rows with a loss, and {failed} that failed" in surrobench(*command).stdout
    Path("mended").touch()
    assert "Recorded 6 rows with a loss." in surrobench(*command, "--retry").stdout


def test_windows_error_for_a_closed_pipe_ends_the_output_quietly():
    script = """if True:
        import errno, sys
        from bench.cli.display import say
        class Closed:
            fileno, flush = sys.stdout.fileno, sys.stdout.flush
            def write(self, text): raise OSError(errno.EINVAL, "Invalid argument")
        sys.stdout = Closed()
        say("more")
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


CHECKPOINTS = """
    import functools, pickle
    from layers import Layer

    class Model:
        pass

    @functools.cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    def loss(config):
        model, layer = pickle.loads(pickle.dumps([Model(), Layer()]))
        return fibonacci(30) * isinstance(model, Model) * isinstance(layer, Layer)

    def noise(config):
        import noisy
        return noisy.rng.random()
"""


@pytest.mark.slow
def test_cached_functions_checkpoints_and_generators_imported_late_work_everywhere(write):
    write("goal.py", CHECKPOINTS)
    write("layers.py", "class Layer: pass")
    write("noisy.py", "import numpy as np\nrng = np.random.RandomState(0)")
    tasks = [{"name": name, "objective": f"goal.py:{name}", "space": GRID["space"]} for name in ("loss", "noise")]
    here, *others = (
        list(
            bench.run(tasks=tasks, surrogates="random-search", trials=2, **way | {"seeds": 2}, out=name).trials["loss"]
        )
        for name, way in WAYS.items()
    )
    assert others == [here] * 2
    assert (here[:4], len(set(here[4:]))) == ([832040] * 4, 4)
