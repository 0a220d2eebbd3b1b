"""The gate under a budget, in parallel, from earlier tasks and with several scores; and across loops."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ConfigSpace import ConfigurationSpace

import bench

SQUARE = ConfigurationSpace({"x": (0.0, 1.0), "y": (0.0, 1.0)})
GRID = {"seeds": 10, "jobs": 1}
SOURCE = pd.DataFrame({"x": np.linspace(0, 1, 20), "y": 0.5, "loss": np.linspace(0, 1, 20)})


def learning(config, fidelity):
    return config["x"] + 1 / fidelity


def two_scores(config):
    return {"a": config["x"] + config["y"], "b": 1 - config["x"] + config["y"], "seconds": 1 + config["x"]}


class Draws:
    supports = ("several objectives", "limits", "earlier tasks")

    def __init__(self, seed, low=0.0):
        self.rng, self.low = np.random.default_rng(seed), low

    def ask(self):
        return dict(zip("xy", self.rng.uniform(self.low, 1, 2), strict=True))

    def tell(self, config, loss):
        pass


EPOCHS = bench.Task("t", learning, SQUARE, fidelity=(1, 9))
FRONT = bench.Task("t", two_scores, SQUARE, scores=["a", "b"], cost="seconds")
MODES = {
    "trials": {"tasks": EPOCHS, "trials": 8},
    "budget": {"tasks": EPOCHS, "budget": 8},
    "parallel": {"tasks": EPOCHS, "trials": 8, "parallel": 2},
    "batch": {"tasks": EPOCHS, "trials": 8, "parallel": 2, "batch": True},
    "warm": {"tasks": EPOCHS, "trials": 8, "earlier": SOURCE},
    "front": {"tasks": FRONT, "trials": 8, "parallel": 2},
    "limit": {"tasks": bench.Task("t", two_scores, SQUARE, scores=["a"], at_most={"b": 1.8}), "trials": 8},
}


def run(mode, low=0.0, **options):
    surrogate = {"surrogate": Draws, "name": "mine", "settings": {"low": low}}
    return bench.run(**MODES[mode] | GRID | options, surrogates=surrogate)


def said(verdict):
    return " ".join(str(verdict).split())


@pytest.mark.parametrize("mode", ["budget", "batch", "warm", "front", "limit"])
def test_each_mode_passes_itself_and_catches_a_worse_search(mode):
    study = run(mode, seeds=20)
    file = bench.baseline(study, "b.json")
    assert bench.compare(file, study, time_margin=None).surrogates["mine"].regret.estimate == pytest.approx(0)
    assert bench.compare(file, run(mode, low=0.7, seeds=20), time_margin=None).status == "regression"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("trials", "budget", "8 trials in the baseline, 8 full evaluations in the candidate"),
        ("parallel", "trials", "with 2 workers in the baseline, and with no parallel workers in the candidate"),
        ("parallel", "batch", "with 2 workers in batches in the candidate"),
        ("trials", "warm", "from a cold start in the baseline, and from earlier tasks (frame)"),
    ],
)
def test_two_modes_are_incomparable(old, new, reason):
    verdict = bench.compare(bench.baseline(run(old, seeds=2), "b.json"), run(new, seeds=2))
    assert verdict.status == "incomparable"
    assert reason in said(verdict)


def test_a_source_that_has_grown_is_incomparable():
    verdict = bench.compare(run("warm", seeds=2, earlier=SOURCE[:12], out="fewer"), run("warm", seeds=2))
    assert verdict.status == "incomparable"
    assert "12 in the baseline and 20 in the candidate" in said(verdict)


def test_a_source_with_other_scores_is_incomparable():
    file = bench.baseline(run("warm", seeds=2, out="first"), "b.json")
    verdict = bench.compare(file, run("warm", seeds=2, earlier={"table": SOURCE, "score": "loss", "maximize": True}))
    assert verdict.status == "incomparable"
    assert "their scores or the direction differ" in said(verdict)


def test_fronts_without_anchors_are_measured_in_one_box():
    good, poor = run("front"), run("front", low=0.7)
    files = bench.baseline(good, "good.json"), bench.baseline(poor, "poor.json")
    assert bench.compare(files[0], poor, time_margin=None).status == "regression"
    for baseline in (files[0], good):
        verdict = bench.compare(baseline, files[1])
        assert verdict.status == "incomparable"
        assert "measured the hypervolume of t from different points" in said(verdict)


def test_a_candidate_stuck_on_one_point_is_not_judged_in_its_own_box():
    stuck = bench.baseline(run("front", low=0.999999, seeds=20, out="stuck"), "stuck.json")
    assert bench.compare(run("front", seeds=20), stuck, time_margin=None).status == "incomparable"


def test_a_candidate_that_never_keeps_the_limit_is_judged_by_its_regret():
    task = bench.Task("t", two_scores, SQUARE, scores=["a"], at_most={"seconds": 1.02})
    verdict = bench.compare(run("limit", tasks=task, out="some"), run("limit", tasks=task, low=0.5), time_margin=None)
    assert verdict.status == "inconclusive"
    assert "No trial of the candidate succeeded" in said(verdict)


@pytest.mark.parametrize(
    ("mode", "again"),
    [
        ({"budget": 3, "parallel": [1, 2]}, {}),
        ({"trials": 3, "parallel": [1, 2]}, {"parallel": [1, 2]}),
        ({"trials": 3, "earlier": SOURCE}, {"earlier": SOURCE}),
    ],
)
def test_like_repeats_the_mode(path_of, mode, again):
    first = bench.run(tasks=EPOCHS, surrogates="no-model", seeds=1, jobs=1, **mode)
    second = bench.run(like=bench.baseline(first, "b.json"), tasks=EPOCHS, jobs=1, out="again", **again)
    assert path_of(first) == path_of(second)
    assert bench.compare("b.json", second).status == "inconclusive", str(bench.compare("b.json", second))


def test_compare_says_when_a_side_predates_the_loop():
    study = bench.run(tasks="branin", surrogates=["no-model", "random-search"], trials=2, **GRID)
    content = json.loads(bench.baseline(study, "b.json").read_text("utf-8"))
    for version, file in ((2, "new.json"), (1, "old.json")):
        content["surrogates"][0]["loop_version"] = version
        Path(file).write_text(json.dumps(content), "utf-8")
    (note,) = bench.compare("old.json", "new.json").notes
    assert "The baseline predates" in note and "results of no-model by" in note and "Remake the baseline" in note
    assert "The candidate predates" in bench.compare("new.json", "old.json").notes[0]
    assert bench.compare("new.json", "new.json").notes == []
    assert bench.compare("old.json", "new.json", surrogates="random-search").notes == []


def test_like_asks_for_the_sources_that_a_baseline_only_names():
    study = bench.run(tasks=EPOCHS, surrogates="no-model", earlier=SOURCE, trials=2, seeds=1, jobs=1)
    with pytest.raises(bench.InputError, match=r"from frame.*--earlier"):
        bench.run(like=bench.baseline(study, "b.json"), tasks=EPOCHS)


def test_a_baseline_of_format_1_predates_the_loop(root):
    old = root / "tests/fixtures/format-1/baseline.json"
    today = bench.run(
        tasks="branin", surrogates=[{"surrogate": "no-model", "name": "gaussian-process"}], trials=2, **GRID
    )
    assert "moves the results of gaussian-process" in bench.compare(old, today).notes[0]
    assert "and so does the candidate" in bench.compare(old, old).notes[0]
    assert bench.compare(today, today).notes == []
