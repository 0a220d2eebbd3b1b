"""`minimize` with real workers: processes on this machine, kills, and checkpoints."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import bench
from bench.core import Result, Trial
from bench.execution.checkpoints import Checkpoints

LINE = {"x": (0.0, 1.0)}
START = [{"x": 0.1}, {"x": 0.2}, {"x": 0.3}, {"x": 0.4}]


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("It never happened.")


def lines(name):
    return Path(name).read_text("utf-8").splitlines() if Path(name).exists() else []


def kill_when(condition, *arguments):
    driver = psutil.Popen([sys.executable, *arguments])
    try:
        wait_until(lambda: driver.poll() is not None or condition())
        children = driver.children(recursive=True)
    finally:
        driver.kill()
        driver.wait()
    wait_until(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))


def stored_trials(folder):
    try:
        return len(bench.load(folder).trials)
    except bench.InputError:  # not yet
        return 0


@pytest.mark.slow
def test_trials_overlap_and_a_crash_or_a_hang_fails_only_its_own():
    def objective(config):
        Path(f"{config['x']}.began").touch()
        while not (Path("0.1.began").exists() and Path("0.2.began").exists()):  # neither can end alone
            time.sleep(0.01)
        if config["x"] == 0.3:
            os._exit(7)
        time.sleep(600 * (config["x"] == 0.4))
        return config["x"]

    search = bench.minimize(objective, LINE, "random-search", 7, start=START, parallel=2, timeout=10)
    trials = search.trials
    assert list(trials["trial"]) == list(range(1, 8))
    assert list(trials["error"]) == [
        "",
        "",
        "The objective's process exited with code 7.",
        "Timed out after 10 s.",
        "",
        "",
        "",
    ]
    assert max(((trials["start"] <= start) & (start < trials["end"])).sum() for start in trials["start"]) == 2
    assert search.best_loss == trials["loss"].min()


@pytest.mark.slow
def test_a_killed_script_loses_no_finished_trial_and_resumes_with_other_workers(write):
    write(
        "search.py",
        """
        import os, sys, time
        import bench

        def objective(config):
            while config["x"] == 0.2 and not os.path.exists("go"):
                time.sleep(0.05)
            with open("evaluated", "a") as log:
                print(config["x"], file=log)
            return (config["x"] - 0.6) ** 2

        start = [{"x": 0.1}, {"x": 0.2}]
        workers = int(sys.argv[1])
        search = bench.minimize(objective, {"x": (0.0, 1.0)}, trials=9, start=start, parallel=workers, out="kept")
        search.trials.to_json("trials.json", orient="records", double_precision=15)
        """,
    )
    kill_when(lambda: len(lines("evaluated")) == 8 and stored_trials("kept") == 8, "search.py", "2")
    assert list(bench.load("kept").trials["trial"]) == [1, *range(3, 10)]
    Path("go").touch()
    done = subprocess.run([sys.executable, "search.py", "1"], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    trials = json.loads(Path("trials.json").read_text("utf-8"))
    assert [trial["trial"] for trial in trials] == list(range(1, 10))
    assert sorted(map(float, lines("evaluated"))) == pytest.approx(sorted(trial["config"]["x"] for trial in trials))


TRAINING = """
    import os, sys, time
    import bench

    def train(config, epochs, checkpoint):
        state = checkpoint / "epochs"
        done = int(state.read_text()) if any(checkpoint.iterdir()) else 0
        if done and not os.path.exists("go"):
            state.write_text("half written")
            open("interrupt me", "w").close()
            time.sleep(600)
        state.write_text(str(epochs))
        return {"error": config["x"] + 1 / epochs, "trained": epochs - done}

    search = bench.minimize(
        train, {"x": (0.0, 1.0)}, "asha", scores=["error"], fidelity=(1, 9), resumes=True, budget=5, out="kept",
        parallel=int(sys.argv[1]),
    )
    assert (search.best_checkpoint / "epochs").read_text() == "9"
    search.trials[["trained", "charge", "continues", "status"]].to_json("trials.json", orient="records")
"""


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_kill_in_the_middle_of_a_trial_leaves_its_checkpoint_as_it_was(write, workers):
    kill_when(Path("interrupt me").exists, write("training.py", TRAINING), workers)
    Path("go").touch()
    done = subprocess.run([sys.executable, "training.py", workers], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    trials = json.loads(Path("trials.json").read_text("utf-8"))
    assert any(trial["continues"] for trial in trials)
    assert [trial["trained"] for trial in trials] == [round(9 * trial["charge"]) for trial in trials]
    assert 4 < sum(trial["charge"] for trial in trials) <= 5 + 1e-6


def train(config, epochs, checkpoint):
    state = checkpoint / "epochs"
    done = int(state.read_text()) if state.exists() else 0
    state.write_text(str(epochs))
    return {"error": config["x"] + 1 / epochs, "trained": epochs - done}


def test_checkpoints_outlast_a_search_and_their_loss_is_told(caplog):
    def search(budget, out):
        modes = {"scores": ["error"], "fidelity": (1, 9), "resumes": True}
        return bench.minimize(train, LINE, "asha", budget=budget, out=out, **modes).trials

    search(3, "kept")
    assert not list(Path("kept").rglob("*.after-*"))
    shutil.copytree("kept", "bare", ignore=shutil.ignore_patterns("checkpoints"))
    whole = search(8, None)
    assert list(search(8, "kept")["trained"]) == list(whole["trained"]) == list((9 * whole["charge"]).round())
    assert not caplog.text
    assert search(8, "bare")["trained"].sum() > whole["trained"].sum()
    assert "began with an empty folder" in caplog.text


def test_a_trial_that_ended_but_was_not_stored_finds_its_folder_as_before():
    first, second, third = (
        Trial(trial=number, config={"x": 1}, fidelity=fidelity, continues=number - 1 or None)
        for number, fidelity in ((1, 1), (2, 3), (3, None))
    )

    def evaluate(checkpoints, trial):
        state = checkpoints.prepare(trial, seed=4) / "state"
        found = state.read_text() if state.exists() else ""
        state.write_text(f"{found}{trial.trial}")
        checkpoints.finish(trial.trial, Result(loss=1.0))
        return found

    killed = Checkpoints(Path("root"), True, [])
    assert [evaluate(killed, trial) for trial in (first, second, third)] == ["", "1", "12"]
    resumed = Checkpoints(Path("root"), True, [first])
    assert [evaluate(resumed, trial) for trial in (second, third, first)] == ["1", "12", ""]
    assert not resumed.lost


@pytest.mark.slow
def test_an_edit_to_a_file_that_parallel_trials_read_is_noticed(write):
    def search():
        objective = lambda config: float(Path("offset").read_text("utf-8"))  # noqa: E731
        return list(
            bench.minimize(objective, LINE, "random-search", 3, parallel=2, batch=True, out="kept").trials["loss"]
        )

    write("offset", "1")
    assert search() == search() == [1, 1, 1]
    write("offset", "2")
    assert search() == [2, 2, 2]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_an_interrupt_ends_every_process(request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))

    def objective(config):
        Path(f"{os.getpid()}.pid").touch()
        while len(list(Path().glob("*.pid"))) < 2:
            time.sleep(0.01)
        if config["x"] == 0.1:
            os.kill(os.getppid(), signal.SIGINT)
        time.sleep(600)

    with pytest.raises(KeyboardInterrupt):
        bench.minimize(objective, LINE, "random-search", 4, start=START, parallel=2)
    assert [psutil.pid_exists(int(file.stem)) for file in Path().glob("*.pid")] == [False, False]


@pytest.mark.slow
@pytest.mark.parametrize("out", ["kept", None])
def test_a_search_in_a_worker_process_leaves_no_spare_checkpoints(out):
    def objective(config, epochs, checkpoint):
        for number in range(300):  # so that clearing up takes longer than ending the process
            (checkpoint / str(number)).touch()
        return {"loss": config["x"], "folder": str(checkpoint)}

    modes = {"scores": ["loss"], "fidelity": (1, 9), "resumes": True, "budget": 2}
    trials = bench.minimize(objective, LINE, **modes, timeout=60, out=out).trials
    folders = set(map(Path, trials["folder"]))
    assert trials["continues"].notna().any()
    assert {path for path in min(folders).parent.glob("*") if path.is_dir()} == (folders if out else set())
