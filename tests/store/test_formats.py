"""What a release stored must open, whole, in every later one. Never regenerate these fixtures."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bench

FORMAT_1 = Path(__file__).parent.parent / "fixtures" / "format-1"


def test_a_store_of_format_1_opens_reports_and_takes_more_runs():
    shutil.copytree(FORMAT_1 / "study", "study")
    results, expected = bench.load("study"), pd.read_csv(FORMAT_1 / "study" / "table.csv")
    pd.testing.assert_frame_equal(results.table()[expected.columns], expected, check_dtype=False)
    assert len(results.trials) == 2 * 2 * 5 * 8
    assert len(results.records.diagnoses)
    assert results.report("md").exists()
    assert bench.run(tasks="ackley-5", seeds=1, trials=2, jobs=1, out="study").records.others["runs"].sum() == 20


@pytest.mark.slow
def test_a_baseline_of_format_1_compares_with_its_study_and_with_todays_tasks():
    assert bench.compare(FORMAT_1 / "baseline.json", FORMAT_1 / "study")
    assert (
        bench.compare(FORMAT_1 / "baseline.json", bench.run(like=FORMAT_1 / "baseline.json", jobs=1)).status
        != "incomparable"
    )


def test_a_model_of_format_1_predicts_what_it_did():
    expected = pd.read_csv(FORMAT_1 / "predictions.csv")
    pd.testing.assert_frame_equal(
        bench.predict(FORMAT_1, FORMAT_1 / "rows.csv"), expected, check_dtype=False, atol=1e-6
    )


def test_a_packed_study_holds_the_same_trials(bowl):
    results = bench.run(tasks=[bowl], seeds=2, trials=8, jobs=1)
    pd.testing.assert_frame_equal(bench.load(results.export("sent/study.sqlite.xz")).trials, results.trials)
    Path("cut.xz").write_bytes(Path("sent/study.sqlite.xz").read_bytes()[:200])
    with pytest.raises(bench.InputError, match="damaged"):
        bench.load("cut.xz")


def test_a_model_that_this_xgboost_would_misread_is_refused(write):
    content = json.loads((FORMAT_1 / "model.json").read_text("utf-8"))
    content["learner"]["learner_model_param"]["base_score"] = "[9E-1]"
    with pytest.raises(bench.InputError, match="misreads"):
        bench.load_model(write("model.json", json.dumps(content)))


GOAL = """
    import bench
    from ConfigSpace import ConfigurationSpace
    from bench.study.members import identity

    class Scaled:
        def __init__(self, by):
            self.by = by

        def __call__(self, config):
            return float(f"{self.by * config['x']:.{3}f}")

    def named(config):
        return sum([config[key] for key in config])

    def shifted(by):
        return lambda config: config["x"] + by

    space = ConfigurationSpace({"x": (0.0, 1.0)})
    objectives = Scaled(2), named, shifted(1), shifted(2)
    objectives += (lambda config: config["x"] + 1,)
    objectives += (lambda config: config["x"] - 1,)
    print(*(identity(bench.Task("t", objective, space)) for objective in objectives))
"""


@pytest.mark.parametrize("how", ["script", "module"])
def test_a_baseline_knows_a_users_objective_in_every_release_and_every_python(write, how):
    write("goal.py", GOAL)
    command = [sys.executable, *(["goal.py"] if how == "script" else ["-c", "import goal"])]
    identities = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert identities == json.loads((FORMAT_1 / "identities.json").read_text("utf-8"))[how]
    assert len(set(identities)) == 6
