"""Copies, IDs, leaks, weights, units and settings without effect, at the level of a task."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import metrics
from sklearn.model_selection import KFold

import bench
from bench.data.direct_metrics import DIRECT
from bench.data.metrics import Metric


def table(rows=200, seed=0):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), columns=list("abcy"))
    return frame.assign(y=frame["a"] + 0.3 * frame["y"])


def task_of(frame, **options):
    return bench.build_task({"data": frame, "target": "y"} | options)


def notes_of(frame, **options):
    return " ".join(task_of(frame, **options).notes)


@pytest.mark.parametrize("options", [{}, {"folds": KFold(3)}, {"group": "g"}, {"time": "g"}])
def test_copies_never_lie_on_both_sides_of_a_split(options):
    frame = pd.concat([table(), table()[:80], table()[:40]], ignore_index=True)
    if "folds" not in options and options:
        frame["g"] = np.random.default_rng(0).integers(40, size=len(frame))
    task = task_of(frame, **options)
    split, a = task.objective.split, frame["a"].to_numpy()
    for fit, scored in [*split.folds, (split.train, split.test)]:
        assert not set(a[fit]) & set(a[scored])
    assert "120 rows are duplicates" in " ".join(task.notes)
    assert "copies of one row" in task.misread_before[0]


def test_an_oversampled_rare_class_is_found_and_stays_stratified():
    frame = table(4000).assign(y=np.arange(4000) < 20)
    cv = task_of(pd.concat([frame, frame[:20]])).objective
    assert cv.data.class_counts(cv.split.test)[1] == 12


def test_rows_that_repeat_by_chance_are_left_alone():
    rng = np.random.default_rng(0)
    free = pd.DataFrame(rng.integers(4, size=(2000, 3)), columns=list("abc")).assign(y=rng.integers(2, size=2000))
    related = free.assign(**{f"{name}{power}": free[name] ** power for name in "abc" for power in (2, 3)})
    zeros = table(400).mul(np.arange(400) % 3 > 0, axis=0)
    for frame in (free, related, zeros, pd.concat([table(), table()[:2]])):
        task = task_of(frame)
        assert task.objective.data.originals is None
        assert not task.misread_before


@pytest.mark.parametrize(
    ("name", "spelling", "options"),
    [("patient_id", int, {}), ("subject", int, {}), ("who", "P{:04}".format, {}), ("userId", int, {"drop": "userId"})],
)
def test_a_repeated_id_is_pointed_out(name, spelling, options):
    frame = table().assign(**{name: [spelling(n) for n in np.arange(200) // 4 * 7]})
    assert f"--group {name!r}" in notes_of(frame, **options)
    assert "looks like an ID" not in notes_of(frame, group=name)


def test_ordinary_categories_and_counts_are_no_ids():
    rng = np.random.default_rng(0)
    towns = rng.choice([f"{first}{second}ton" for first in "ABCDEFGH" for second in "aeiouy"], 200)
    assert "looks like an ID" not in notes_of(table().assign(town=towns, users=rng.integers(30, size=200)))


def test_a_category_or_a_blank_that_gives_the_target_away_is_pointed_out():
    rng = np.random.default_rng(0)
    frame = table(1000).assign(y=rng.integers(2, size=1000))
    nearly = (frame["y"] == 1) ^ (rng.random(1000) < 0.02)
    assert "alone nearly" not in notes_of(frame)
    assert "Whether b is missing alone nearly predicts y" in notes_of(frame.assign(b=frame["b"].where(nearly)))
    codes = np.where(nearly, rng.choice(["A", "C"], 1000), rng.choice(["B", "D"], 1000))
    assert "code alone nearly predicts y" in notes_of(frame.assign(code=codes))


def test_blanks_that_mark_one_of_three_classes_are_pointed_out():
    frame = table(300).assign(y=np.random.default_rng(0).choice(list("xyz"), 300))
    assert "alone nearly" not in notes_of(frame.assign(b=frame["b"].where(frame["c"] > 0.4)))
    for known in (frame["y"] == "z", frame["y"] != "z"):
        assert "Whether b is missing alone" in notes_of(frame.assign(b=frame["b"].where(known)))


@pytest.mark.parametrize(("unit", "offset"), [(6e-5, 0), (1e-12, 0), (100, 1.7e9), (1e-4, -50), (1e20, 0)])
def test_a_score_does_not_depend_on_the_targets_unit(unit, offset):
    frame, settings = table(), {"n_estimators": 20, "max_depth": 2}
    task = task_of(frame.assign(y=frame["y"] * unit + offset))
    assert task.objective(settings) == pytest.approx(task_of(frame).objective(settings), abs=2e-3)
    assert "lost precision" in task.misread_before[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": {"scale_pos_weight": 3}}, "scale_pos_weight would have no effect here: it needs two classes"),
        ({"space": {"scale_pos_weight": (1.0, 3.0)}}, "it needs two classes"),
        ({"fixed": {"booster": "gblinear", "max_depth": 3}}, "max_depth would have no effect"),
        ({"fixed": {"huber_slope": 2}}, "objective=reg:pseudohubererror"),
        ({"fixed": {"max_cat_to_onehot": 8}}, "a categorical column"),
        ({"metric": "r2"}, "does not suit 3 classes"),
        ({"metric": "adjusted_rand_score"}, "clusterings"),
        ({"metric": "rand_score", "kind": "regression"}, "clusterings"),
        ({"fixed": {"monotone_constraints": [1, 0, 0]}}, "a number or two classes"),
    ],
)
def test_what_does_not_suit_three_classes_is_refused(options, message):
    with pytest.raises(bench.InputError, match=message):
        task_of(table().assign(y=np.arange(200) % 3), **options)


def test_a_setting_that_some_configurations_use_is_accepted():
    task = task_of(table(), space={"booster": ["gbtree", "dart"]}, fixed={"rate_drop": 0.5, "n_estimators": 5})
    assert task.objective({"booster": "dart"}) < task.objective({"rate_drop": 0.0})


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("y", [[0, 1, 1, 0], [0, 1, 0, 1]])
def test_log_loss_is_scikit_learns_on_saturated_predictions(y, precision):
    y, predictions = np.array(y, float), np.array([0, 1, 1e-30, 1], precision)
    assert Metric("neg_log_loss", 2)(y, predictions) == pytest.approx(metrics.log_loss(y, predictions), rel=1e-5)


@pytest.mark.parametrize(("scorer", "classes"), DIRECT)
def test_weighted_metrics_are_scikit_learns(scorer, classes):
    rng = np.random.default_rng(0)
    y = rng.integers(classes or 9, size=60).astype(float)
    predictions = rng.dirichlet([1] * 3, 60) if classes == 3 else rng.uniform(0.1, 0.9, 60).round(1)
    metric, weights = Metric(scorer, classes), rng.uniform(0.1, 5, 60)
    assert metric(y, predictions, 0.4, weights) == pytest.approx(metric.by_scikit_learn(y, predictions, 0.4, weights))
    assert metric(y, predictions, 0.4, weights) != pytest.approx(metric(y, predictions, 0.4))


def test_weights_count_in_training_and_in_scores():
    frame = table().assign(w=np.random.default_rng(1).uniform(0.1, 3, 200))
    cv, (X, y, w) = task_of(frame, weight="w").objective, (frame[list("abc")], frame["y"], frame["w"])
    fit, test = cv.split.train, cv.split.test
    model = xgboost.XGBRegressor(n_estimators=5, n_jobs=1).fit(X.iloc[fit], y[fit], sample_weight=w[fit])
    expected = metrics.r2_score(y[test], model.predict(X.iloc[test]), sample_weight=w[test])
    assert cv.data.columns == ("a", "b", "c")
    assert cv.test({"n_estimators": 5}) == pytest.approx(expected)
    shares = task_of(frame.assign(w=w / w.sum()), weight="w").objective
    assert shares.test({"n_estimators": 5}) == pytest.approx(expected, abs=0.03)
    assert "Left out 10 rows whose w is 0" in notes_of(frame.assign(w=w.where(frame.index >= 10, 0)), weight="w")


@pytest.mark.parametrize(
    ("weight", "options", "message"),
    [(-1, {}, "Row 4 has the weight -1"), (np.nan, {}, "Row 4 has no weight"), (2, {"learner": "knn"}, "XGBoost only")],
)
def test_unusable_weights_are_refused(weight, options, message):
    with pytest.raises(bench.InputError, match=message):
        task_of(table().assign(w=np.where(np.arange(200) == 3, weight, 1.0)), weight="w", **options)


@pytest.mark.parametrize(
    ("options", "power"),
    [
        ({"metric": "mean_poisson_deviance"}, 1),
        (
            {"metric": "mean_tweedie_deviance", "fixed": {"objective": "reg:tweedie", "tweedie_variance_power": 1.2}},
            1.2,
        ),
    ],
)
def test_counts_are_scored_by_their_deviance(options, power):
    frame = table().assign(y=np.random.default_rng(0).poisson(1.0, 200))
    cv, settings = task_of(frame, **options).objective, {"n_estimators": 5}
    predictions = cv.predict(settings, cv.train(settings, cv.split.train), cv.split.test)
    expected = metrics.mean_tweedie_deviance(frame["y"][cv.split.test], predictions, power=power)
    assert cv.test(settings) == pytest.approx(expected, rel=1e-5)
    assert not task_of(frame, fixed={"objective": "count:poisson"}).objective.data.classes
    with pytest.raises(bench.InputError, match="needs a target of 0 or above"):
        task_of(table(), fixed={"objective": "count:poisson"})


@pytest.mark.parametrize("given", [[0, -1, 0], (0, -1, 0), "[0, -1, 0]", "(0,-1,0)", {"B": -1}, "b:-1", '{"b": -1}'])
def test_monotone_constraints_hold_however_they_are_written(given):
    cv = task_of(table(), fixed={"monotone_constraints": given}).objective
    line = xgboost.DMatrix(np.c_[np.zeros(50), np.linspace(-2, 2, 50), np.zeros(50)])
    steps = np.diff(cv.train({"n_estimators": 30}, cv.split.train).predict(line))
    assert steps.min() < 0
    assert steps.max() <= 0


@pytest.mark.parametrize(
    ("given", "message"), [([1, 0], "2 entries for the 3 features a, b, c"), ("d:1", "'d'"), ("a:2", "not '2'")]
)
def test_a_bad_monotone_constraint_names_its_cause(given, message):
    with pytest.raises(bench.InputError, match=message):
        task_of(table(), fixed={"monotone_constraints": given})
