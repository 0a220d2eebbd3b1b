"""The gate where most of the space diverges, and against baselines of format 1."""

import json
from pathlib import Path

import numpy as np
import pytest
from ConfigSpace import ConfigurationSpace

import bench
from bench.gate.baselines import STAGES
from bench.tasks.anchors import anchors_that_differ

SPACE = ConfigurationSpace({"x": (-5.0, 5.0), "y": (-5.0, 5.0)})
GRID = {"seeds": 16, "trials": 20, "jobs": 1}
SOUND, BROKEN = ({"surrogate": model, "name": "mine"} for model in ("gaussian-process", "no-model"))


def distance(config):
    return (config["x"] - 1.3) ** 2 + (config["y"] + 0.7) ** 2


def blows_up(config):
    return 0.05 + distance(config) ** 4 + 0.2 * distance(config)


def overflows(config):
    return distance(config) if distance(config) < 6 else 3e38


def collapses(config):
    return 0.99 - 0.002 * distance(config) if distance(config) < 9 else 0.1


def as_format_1(results, file, median):
    """As release 0.1 wrote it: with the plain median as the anchor, and five decimals."""
    content = json.loads(bench.baseline(results, file).read_text("utf-8"))
    (task,) = content["tasks"]
    floor, top = task["anchors"]
    task["anchors"] = [floor, median or top]
    del task["misread_before"]
    shrink = (top - floor) / (task["anchors"][1] - floor)
    for run in content["runs"]:
        run[3 : 3 + len(STAGES)] = [round(value * shrink, 5) for value in run[3 : 3 + len(STAGES)]]
    Path(file).write_text(json.dumps(content | {"format": 1}), "utf-8")
    return file


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "company"),
    [
        (bench.Task("t", blows_up, SPACE), ["random-search"]),
        (bench.Task("t", overflows, SPACE, anchors=(0, 3e38)), []),
        (bench.Task("t", collapses, SPACE, maximize=True), ["random-search"]),
    ],
    ids=["blows up", "overflows", "collapses"],
)
def test_a_model_that_learns_nothing_is_seen_where_most_of_the_space_diverges(task, company):
    grid = GRID | {"tasks": [task], "trials": 30}
    sound = bench.run(surrogates=[SOUND, *company], **grid, out="sound")
    broken = bench.run(surrogates=[BROKEN], **grid, out="broken")
    assert sound.table()["area"].min() > 0.05
    assert "most configurations are so bad" in " ".join(str(sound).split())
    file = bench.baseline(sound, "b.json")
    assert bench.compare(file, broken, surrogates="mine", time_margin=None).status == "regression"
    assert bench.compare(file, sound, time_margin=None)


@pytest.mark.slow
def test_a_blind_baseline_of_format_1_is_judged_if_its_digits_allow_and_else_is_to_be_remade():
    task = bench.Task("t", blows_up, SPACE)
    sound, broken = (bench.run(tasks=[task], surrogates=[s], **GRID, out=s["surrogate"]) for s in (SOUND, BROKEN))
    coarse = as_format_1(sound, "coarse.json", 62768.0)
    for candidate in (sound, broken, as_format_1(broken, "broken.json", 62768.0)):
        verdict = bench.compare(coarse, candidate, time_margin=None)
        assert verdict.status == "inconclusive"
        assert "Remake it" in " ".join(verdict.surrogates["mine"].reasons)
    floor, top = sound.findings.curves.anchors[0]
    fine = as_format_1(sound, "fine.json", floor + 50 * (top - floor))
    assert [bench.compare(fine, new, time_margin=None).status for new in (sound, broken)] == ["pass", "regression"]


@pytest.mark.slow
def test_no_built_in_task_counts_as_diverging():
    results = bench.run(suite="gate", surrogates="random-search", seeds=5, jobs=1)
    shipped = [task["anchors"] for task in results.records.tasks.values()]
    np.testing.assert_array_equal(results.findings.curves.anchors, shipped)


def test_a_task_that_the_baselines_release_misread_is_named_with_the_cause():
    grid = {"surrogates": "random-search", "seeds": 2, "trials": 3, "jobs": 1}
    before = bench.run(tasks=[bench.Task("t", distance, SPACE)], **grid, out="before")
    task = bench.Task("t", blows_up, SPACE, misread_before=["It took the column time for a parameter."])
    after, old = bench.run(tasks=[task], **grid, out="after"), as_format_1(before, "old.json", None)
    verdict = bench.compare(old, after)
    assert verdict.status == "incomparable"
    assert "column time for a parameter" in verdict.surrogates["random-search"].reasons[0]
    with pytest.raises(bench.InputError, match="column time for a parameter"):
        bench.run(like=old, tasks=[task])
    assert "has changed" in bench.compare(before, after).surrogates["random-search"].reasons[0]


def test_versions_that_differ_are_named_and_each_is_measured_on_its_own_anchors():
    results = bench.run(tasks="boston", surrogates="random-search", seeds=10, trials=1, jobs=1)
    content = json.loads(bench.baseline(results, "b.json").read_text("utf-8"))
    versions = ("3.2.0", "3.5.0")
    by_version = anchors_that_differ("boston", content["tasks"][0]["anchors"], versions)
    assert by_version[0] != by_version[1]
    for version, anchors in zip(versions, by_version, strict=True):  # the same regrets, and so other losses
        side = content | {"versions": {"xgboost": version}, "tasks": [content["tasks"][0] | {"anchors": anchors}]}
        Path(f"{version}.json").write_text(json.dumps(side), "utf-8")
    verdict = bench.compare("3.2.0.json", "3.5.0.json")
    assert verdict.status == "pass"
    assert verdict.surrogates["random-search"].regret.estimate == pytest.approx(0, abs=1e-9)
    assert "xgboost 3.2.0 in the baseline and 3.5.0 in the candidate" in verdict.to_markdown()
    assert not bench.compare("3.2.0.json", "3.2.0.json").notes


def test_a_baseline_cannot_name_code_as_a_part(write):
    results = bench.run(tasks="branin", surrogates="xgboost", seeds=1, trials=1, jobs=1)
    text = bench.baseline(results, "b.json").read_text("utf-8")
    with pytest.raises(bench.InputError, match="runs no code"):
        bench.run(like=write("b.json", text.replace('"options":{}', '"options":{"acquisition":"mine.py:Mine"}')))


@pytest.mark.parametrize("repeated", ["log-ei,{}", "{}"])
def test_a_varied_baseline_with_a_part_of_ones_own_is_run_again(write, repeated):
    part = write("part.py", "def low(mean):\n    return -mean\n") + ":low"
    model = write("model.py", "from surrogates.control import NoModel\nclass Mine(NoModel): ...\n") + ":Mine"
    grid = {"surrogates": [model, "random-search"], "jobs": 1}
    first = bench.run(tasks="branin", vary=[f"acquisition=log-ei,{part}", "initial=2,3"], seeds=1, trials=5, **grid)
    bench.baseline(first, "b.json")
    with pytest.raises(bench.InputError, match=r"--surrogate FILE.py:Mine\.$"):
        bench.run(like="b.json")
    with pytest.raises(bench.InputError, match=r"--vary acquisition=FILE.py:low\.$"):
        bench.run(like="b.json", **grid)
    again = bench.run(like="b.json", vary=[f"acquisition={repeated.format(part)}", "initial=2,3"], **grid)
    assert again.trials[["surrogate", "loss"]].equals(first.trials[["surrogate", "loss"]])
