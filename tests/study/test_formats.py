"""What a release stored must open, whole, in every later one. Never regenerate these fixtures."""

import json
import shutil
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
