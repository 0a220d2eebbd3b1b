"""`minimize` on a real Dask cluster, on loopback."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

import bench

pytestmark = pytest.mark.slow

LINE = {"x": (0.0, 1.0)}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_trials_overlap_there_and_deaths_cost_at_most_one_trial(client):
    here = Path.cwd()

    def objective(config):
        (here / f"{config['x']}.began").touch()
        while not ((here / "0.1.began").exists() and (here / "0.2.began").exists()):  # neither can end alone
            time.sleep(0.01)
        if config["x"] == 0.3:
            os._exit(7)
        if config["x"] == 0.4 and not (here / "killed").exists():
            (here / "killed").touch()
            psutil.Process().parent().kill()  # the Dask worker, which its nanny replaces
            time.sleep(600)
        return config["x"]

    start = [{"x": x} for x in (0.1, 0.2, 0.3, 0.4)]
    trials = bench.minimize(objective, LINE, "random-search", 5, start=start, parallel=2, scheduler=client).trials
    assert list(trials["error"]) == ["", "", "The objective's process exited with code 7.", "", ""]
    assert (here / "killed").exists()


def test_checkpoints_travel_with_their_trials_and_a_hang_times_out(client):
    def train(config, epochs, checkpoint):
        time.sleep(600 * (config["x"] == 0.5))
        state = checkpoint / "epochs"
        done = int(state.read_text()) if state.exists() else 0
        state.write_text(str(epochs))
        return {"error": config["x"] + 1 / epochs, "trained": epochs - done, "folder": checkpoint}

    modes = {"scores": ["error"], "fidelity": (1, 9), "resumes": True, "budget": 5, "start": [{"x": 0.5}]}
    where = {"parallel": 2, "scheduler": client.scheduler.address, "timeout": 2, "out": "kept"}
    search = bench.minimize(train, LINE, "asha", **modes, **where)
    assert search.trials["trial_error"][0] == "Timed out after 2 s."
    trials = search.trials[1:]
    assert trials["continues"].notna().any()
    assert list(trials["trained"]) == list((9 * trials["charge"]).round())
    assert not any(Path(folder).is_relative_to(Path.cwd()) for folder in trials["folder"])
    assert (search.best_checkpoint / "epochs").read_text() == "9"


SCRIPT = """
import os, sys, time
from pathlib import Path
import bench

HERE = Path.cwd()

def objective(config):
    (HERE / f"{config['x']} in {os.getpid()}.began").touch()
    while config["x"] == 0.1 and not (HERE / "go").exists():
        time.sleep(0.05)
    return config["x"]

options = {"start": [{"x": 0.1}], "parallel": 2, "scheduler": sys.argv[1], "out": "kept"}
bench.minimize(objective, {"x": (0.0, 1.0)}, "random-search", 5, **options)
"""


def test_a_killed_driver_leaves_nothing_running_and_resumes(client, write):
    def stored():
        with contextlib.suppress(bench.InputError):  # not yet
            return list(bench.load("kept").trials["trial"])

    command = [sys.executable, write("search.py", SCRIPT), client.scheduler.address]
    with subprocess.Popen(command) as driver:
        while driver.poll() is None and not (list(Path().glob("0.1 in *")) and stored() == [2, 3, 4, 5]):
            time.sleep(0.2)
        driver.kill()
    [hanging] = Path().glob("0.1 in *")
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(int(hanging.stem.split()[-1])).wait(60)
    Path("go").touch()
    subprocess.run(command, check=True)
    assert stored() == [1, 2, 3, 4, 5]
    assert len(list(Path().glob("*.began"))) == 6
