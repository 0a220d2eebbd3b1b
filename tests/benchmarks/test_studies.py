"""Whole studies: beside a plain script, beside their own evaluations, and at scale."""

import runpy
import subprocess
import time
from pathlib import Path

import pytest

import bench
from bench.core import Trial
from bench.store.progress import Progress
from bench.store.writing import open_store


def peak_of(*command):
    """The command's own peak memory in MB, without its workers'."""
    import psutil

    process, peak = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    return peak / 2**20


def inside(results):
    return results.records.runs[["suggest_seconds", "evaluate_seconds"]].sum()


def test_quick_beside_a_plain_script(ratios, surrobench):
    named = [word for name in ("gaussian-process", "random-forest", "random-search") for word in ("--surrogate", name)]
    ours, _ = ratios.ours(lambda: surrobench("run", *named, "--jobs", 2, "--out", "quick"))
    script = runpy.run_path(str(Path(__file__).with_name("plain_script.py")))
    theirs, runs = ratios.other(lambda: script["study"](10, 40, 2))
    assert len(runs) == len(bench.load("quick").runs)
    ratios.faster("quick, with its report", ours, "a plain script", theirs, 3)
    ratios.above("quick, with its report", ours, "its evaluations", inside(bench.load("quick"))["evaluate_seconds"] / 2)


def test_the_harness_share_of_a_live_study(ratios):
    wall, results = ratios.ours(lambda: bench.run(surrogates="gaussian-process", seeds=4, trials=50, jobs=1))
    assert len(results.trials) == 400
    share = 1 - inside(results).sum() / wall
    ratios.within("harness, live, test scores included", f"{share:.1%} of the time (target 5%)", share, 0.05)


def test_replay_on_two_workers(ratios):
    two, results = ratios.ours(lambda: bench.run(suite="replay", jobs=2, out="two"))
    one, alone = ratios.other(lambda: bench.run(suite="replay", jobs=1, out="one"))
    assert list(results.trials["loss"]) == list(alone.trials["loss"])
    ratios.faster("replay on two workers", two, "one", one, 1.7)
    seconds = ratios.other(results.report)[0]
    ratios.within("report on 11 tasks", f"{seconds:.1f} s (target 10 s)", seconds, 10)


@pytest.mark.parametrize("seeds", [100, 1000])
def test_scale(ratios, command, write, seeds):
    write("cheap.py", "def cheap(config):\n    return config['x0']")
    space = ", ".join(f"x{i} = {{ low = 0.0, high = 1.0 }}" for i in range(9))
    surrogates = ", ".join(f"{{ surrogate = 'random-search', name = 'r{i}' }}" for i in range(4))
    write("s.toml", f"surrogates = [{surrogates}]\ntasks = [{{ objective = 'cheap.py:cheap', space = {{ {space} }} }}]")
    run = command, "run", "s.toml", "--seeds", seeds, "--trials", 250, "--jobs", 2, "--out", "big", "--no-report"
    wall, peak = ratios.ours(lambda: peak_of(*run))
    again, report = ratios.other(lambda: peak_of(*run))[0], ratios.other(lambda: peak_of(command, "report", "big"))
    own = (2 * wall - inside(bench.load("big")).sum()) / (1000 * seeds)
    ratios.within(
        f"{1000 * seeds:,} trials",
        f"{wall:.1f} s, driver {peak:.0f} MB, harness {1e3 * own:.3f} ms a trial (target 0.3); resumed in "
        f"{again:.1f} s; "
        f"report in {report[0]:.1f} s and {report[1]:.0f} MB",
        own,
        0.0003,
    )


def test_merging_takes_linear_time(ratios):
    def halves(seeds):
        grid = {"tasks": "hartmann-6", "surrogates": "random-search", "seeds": seeds, "trials": 250}
        return [bench.run(**grid, first_seed=first, out=f"{seeds}-{first}").folder for first in (0, seeds)]

    small, large = halves(200), halves(2000)
    tenth, _ = ratios.other(lambda: bench.merge(small, out="small"))
    whole, merged = ratios.ours(lambda: bench.merge(large, out="large"))
    assert len(merged.records.trials) == 1_000_000
    ratios.above("merging a million trials", whole, "ten times a tenth of them", 10 * tenth, target=1.3)


@pytest.mark.parametrize("batch", [1, 50])
def test_what_the_store_takes_in(ratios, batch):
    config = {f"parameter_{i}": 0.1234567 for i in range(9)}
    trials = [Trial(trial=n, config=config, loss=0.5, mean=0.1, std=0.2, evaluate_seconds=0.01) for n in range(1, 51)]

    def take_in():
        with open_store(Path("store")) as store:
            for run in range(2000):
                for start in range(0, 50, batch):
                    store.record(Progress(run=run, trials=trials[start : start + batch]))
            store.commit()
            return len(store.history(1999))

    seconds, stored = ratios.ours(take_in)
    assert stored == 50
    ratios.note(f"store, {batch} to a message", f"{100_000 / seconds:,.0f} trials a second")


def test_what_a_dask_driver_takes_in(ratios):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        start = time.process_time()  # the driver and the scheduler share this process
        _, results = ratios.ours(
            lambda: bench.run(tasks="hartmann-6", surrogates="random-search", seeds=400, scheduler=client)
        )
        spent = time.process_time() - start
    assert len(results.trials) == 20_000
    ratios.note(
        "Dask driver and scheduler",
        f"{20_000 / spent:,.0f} trials or {400 / spent:,.0f} runs for each second of processor time",
    )
