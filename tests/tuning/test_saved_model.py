"""What `tune` saves and says of a user's dataset."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

import bench
from bench.core import Proposal
from bench.data.rescaling import Rescaling
from bench.tasks.learners.boosting import boost, make_matrix
from bench.tuning.early_stopping import EarlyStoppingTask
from bench.tuning.own_unit import in_own_unit

QUICK = {"target": "y", "folds": 2, "jobs": 1}


def table(rows=200):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)), columns=list("aby"))
    return frame.assign(y=frame["a"] + 0.3 * frame["y"])


def words(tuned):
    return " ".join(str(tuned).split())


@pytest.mark.slow
def test_early_stopping_gives_settings_that_repeat_its_score_and_a_model_of_all_rows():
    frame = table().assign(w=np.arange(200) % 3 + 1)
    tuned, X = bench.tune(data=frame, weight="w", trials=2, average=1, **QUICK), frame[["a", "b"]]
    cv = bench.build_task({"data": frame, "target": "y", "weight": "w", "folds": 2}).objective
    assert cv(tuned.params) == pytest.approx(tuned.best_score)
    assert cv.test(tuned.params) == pytest.approx(tuned.scores.loc[("tuned XGBoost", "test"), "r2"])
    pasted = xgboost.XGBRegressor(**tuned.params, n_jobs=1).fit(X, frame["y"], sample_weight=frame["w"])
    np.testing.assert_array_equal(bench.load_model(tuned.folder).predict(X), pasted.predict(X))


def test_a_hopeless_trial_is_dropped_alike_in_a_resumed_search():
    def fresh():
        return EarlyStoppingTask.sized(bench.build_task({"data": table(), "target": "y"}), 1, all_folds=False)

    task = fresh()
    first = task.evaluate(Proposal(config=task.starts[0]), 0)
    hopeless = Proposal(config=task.starts[0] | {"min_child_weight": 50.0})
    dropped = task.evaluate(hopeless, 0)
    assert dropped.details["dropped"]
    assert dropped.loss > first.loss
    assert fresh().evaluate(hopeless, 0).loss == dropped.loss
    pasted, cv = xgboost.XGBRegressor(**first.details, n_jobs=1), task.objective
    assert cross_val_score(pasted, cv.data.X, cv.data.y, cv=cv.split.folds).mean() == pytest.approx(-first.loss)


@pytest.mark.parametrize(("rows", "rare", "folds"), [(1000, 0, 5), (15_000, 0, 2), (30_000, 0, 1), (30_000, 300, 3)])
def test_large_data_needs_fewer_folds_unless_a_class_is_rare(rows, rare, folds):
    frame = table(rows).assign(y=np.arange(rows) < rare) if rare else table(rows)
    task = EarlyStoppingTask.sized(bench.build_task({"data": frame, "target": "y"}), 1, all_folds=False)
    assert len(task.objective.folds) == folds


@pytest.mark.slow
@pytest.mark.parametrize(("unit", "offset", "left_over"), [(6e-5, 0, 0), (100, 1.7e9, 1.7e9)])
def test_the_saved_model_predicts_in_the_targets_own_unit(unit, offset, left_over):
    frame = table().assign(y=table()["y"] * unit + offset)
    tuned = bench.tune(data=frame, trials=1, **QUICK)
    plain = xgboost.Booster(model_file=tuned.folder / "model.json")
    stated = json.loads(plain.attr("surrobench"))["offset"]
    predictions = plain.predict(xgboost.DMatrix(frame[["a", "b"]])).astype(float) + stated
    assert stated == pytest.approx(left_over)
    assert ("add the offset" in words(tuned)) == bool(left_over)
    assert r2_score(frame["y"], predictions) > 0.9
    assert tuned.scores["r2"].min() > 0.75
    for found in (
        bench.predict(tuned.folder, frame)["prediction"],
        clone(tuned.model).fit(frame, frame["y"]).predict(frame),
    ):
        np.testing.assert_allclose(found, predictions, rtol=0, atol=1e-4 * unit)


@pytest.mark.parametrize(
    "settings", [{}, {"booster": "gblinear"}, {"booster": "dart", "rate_drop": 0.5}, {"objective": "reg:gamma"}]
)
def test_every_booster_is_rewritten_to_the_targets_unit(settings):
    X, rescaling = table()[["a", "b"]].to_numpy(), Rescaling(0 if "objective" in settings else 0.5, 1e-3)
    matrix = make_matrix(X, np.exp(X[:, 0]), [])
    booster = boost(settings | {"n_estimators": 8}, 0, matrix)
    expected = rescaling.undo(booster.predict(make_matrix(X, None, [])))
    np.testing.assert_allclose(in_own_unit(booster, rescaling, 0).predict(matrix), expected, rtol=0, atol=2e-7)


@pytest.mark.slow
def test_the_score_on_unseen_ids_stands_beside_the_other():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"patient_id": rng.permutation(60), "age": rng.normal(size=60), "y": rng.normal(size=60)})
    visits = people.loc[people.index.repeat(8)]
    tuned = bench.tune(data=visits.assign(y=visits["y"] + rng.normal(0, 0.2, 480)), trials=1, **QUICK)
    unseen = float(words(tuned).partition("On unseen values of patient_id, R² is ")[2].split(",")[0].replace("−", "-"))
    assert unseen < 0.1 < 0.7 < tuned.scores.loc[("tuned XGBoost", "test"), "r2"]


@pytest.mark.slow
def test_about_half_of_a_balanced_set_is_called_positive():
    frame = table(800).assign(y=lambda rows: 0.5 * rows["a"] + np.random.default_rng(1).normal(size=800) > 0)
    assert bench.tune(data=frame, trials=1, **QUICK).model.predict(frame).mean() == pytest.approx(0.5, abs=0.1)


def test_a_sweep_names_no_best_value_for_a_setting_without_effect():
    few = {"data": table(), "target": "y", "folds": 2, "fixed": {"n_estimators": 5}}
    with pytest.raises(bench.InputError, match="scale_pos_weight would have no effect"):
        bench.sweep(**few, params={"scale_pos_weight": [1, 5]})
    swept = bench.sweep(**few, params={"seed": [1, 2], "max_depth": [1, 3]})
    assert swept.best.loc["mean", ["seed", "max_depth"]].tolist() == [None, 3]
    assert "no effect" in words(swept)
    dropout = bench.sweep(**few | {"fixed": {"n_estimators": 5, "rate_drop": 0.5}}, params={"booster": ["dart"]})
    assert dropout.table["mean"].notna().all()


@pytest.mark.slow
def test_a_search_begun_on_the_tasks_own_space_goes_on_there(caplog):
    """Release 0.1 searched that space, as a user who gives it still does."""
    space = bench.build_task({"data": table(), "target": "y"}).space
    begun = bench.tune(data=table(), space=space, trials=1, out="m", **QUICK).trials
    extended = bench.tune(data=table(), trials=2, out="m", **QUICK).trials
    assert extended["evaluate_seconds"][0] == begun["evaluate_seconds"][0]
    assert "gamma" in extended["config"][1]
    assert "smaller space of an earlier release" in caplog.text
