"""`minimize` on a real Dask cluster, on loopback."""

import os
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
