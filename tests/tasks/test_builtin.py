import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier, XGBRegressor

import bench
from bench.data.direct_metrics import DIRECT
from bench.data.metrics import Metric
from bench.tasks.anchors import xgboost_anchors
from bench.tasks.learners import builtin
from bench.tasks.registry import SUITES

STANDARD = SUITES.resolve("standard").tasks


@pytest.mark.parametrize("name", [*STANDARD, "boston-original", *SUITES.resolve("synthetic").tasks])
def test_shipped_anchors_belong_to_the_task(name):
    task = bench.build_task(name)
    best, median = map(task.to_loss, task.anchors)
    losses = bench.minimize(task.objective, task.space, "random-search", 21, maximize=task.maximize).trials["loss"]
    assert losses.notna().all()
    assert best <= losses.min()
    assert 4 <= (losses <= median).sum() <= 17


@pytest.mark.parametrize("name", ["boston", "housing", "blobs", "wine"])
def test_scores_equal_scikit_learns(name):
    task = bench.build_task(name)
    cv, config = task.objective, bench.Optimizer(task.space, "random-search", 1).ask()
    data, split = cv.data, cv.split
    kind = XGBClassifier if data.classes else XGBRegressor
    model = kind(**config, max_bin=64, n_jobs=1, feature_types=data.feature_types, enable_categorical=True)
    for folds, ours in ((split.folds, cv(config)), ([(split.train, split.test)], cv.test(config))):
        theirs = cross_val_score(model, data.X, data.y, cv=folds, scoring=cv.metric.scorer).mean()
        assert task.to_loss(ours) == pytest.approx(-theirs, rel=1e-5)


@pytest.mark.parametrize("name", STANDARD)
def test_the_search_never_sees_the_test_split(name):
    split = bench.build_task(name).objective.split
    assert len(split.folds) == 3
    for fit, validate in split.folds:
        assert sorted([*fit, *validate]) == sorted(split.train)
    assert not set(split.train) & set(split.test)


def test_only_the_original_boston_has_column_b():
    columns = {name: bench.build_task(name).objective.data.columns for name in ("boston", "boston-original")}
    assert set(columns["boston-original"]) - set(columns["boston"]) == {"B"}


def test_a_changed_task_loses_its_anchors_and_refuses_unknown_parameters():
    assert bench.build_task({"task": "boston", "folds": 5}).anchors is None
    with pytest.raises(bench.InputError, match="Did you mean 'max_depth'"):
        bench.build_task({"task": "boston", "space": {"max_dept": (1, 5)}})
    with pytest.raises(bench.InputError, match="another name"):
        bench.build_task({"task": "boston", "space": {"eta": (0.1, 0.5), "learning_rate": (0.1, 0.5)}})


@pytest.mark.parametrize(
    ("name", "optimum", "value"),
    [
        ("branin", [np.pi, 2.275], 0.397887),
        ("hartmann-6", [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573], -3.32237),
        ("ackley-5", [4.3, -6.1, 2.2, 7.4, -3.7], 0),
        ("rosenbrock-4", [0.7, -0.9, 1.2, -0.4], 0),
    ],
)
def test_functions_have_their_known_optima(name, optimum, value):
    task = bench.build_task(name)
    assert task.objective(dict(zip(task.space, optimum, strict=True))) == pytest.approx(value, abs=1e-5)
    assert task.anchors[0] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize(("scorer", "classes"), list(DIRECT))
@given(seed=st.integers(0, 10**6))
def test_direct_metrics_equal_scikit_learns(scorer, classes, seed):
    rng, metric = np.random.default_rng(seed), Metric(scorer, classes)
    y = np.r_[:3, rng.integers(30, size=27) ** 2] % (classes or 30) * 1.0  # every class, in uneven shares
    predictions = rng.dirichlet([1] * 3, 30) if classes == 3 else rng.random(30).round(1)
    assert metric(y, predictions, 0.35) == pytest.approx(metric.by_scikit_learn(y, predictions, 0.35), rel=1e-12)


@pytest.mark.parametrize("name", ["wine", "boston-boosters"])
def test_on_an_unknown_xgboost_the_anchors_hold_only_if_its_scores_do(name, monkeypatch):
    shipped = bench.build_task(name).anchors
    monkeypatch.setattr(xgboost, "__version__", "9.9.0")
    assert bench.build_task(name).anchors == shipped
    monkeypatch.setattr(builtin, "BINS", 32)  # it cuts bins elsewhere, as a new version may
    task = bench.build_task(name)
    assert task.anchors is None
    assert "XGBoost 9.9.0" in task.notes[0]


def test_every_supported_xgboost_has_anchors_for_every_task():
    for name in [*STANDARD, "boston-original"]:
        task = bench.build_task(name)
        task.objective = None  # so that no probe can stand in
        assert all(xgboost_anchors(task, version) for version in ("3.2.0", "3.3.0", "3.4.0", "3.4.1", "3.5.0"))


def test_without_the_linear_booster_only_the_task_that_needs_it_fails(monkeypatch):
    class WithoutLinear(xgboost.Booster):
        def __init__(self, settings, *rest):
            super().__init__({key: "gone" if value == "gblinear" else value for key, value in settings.items()}, *rest)

    monkeypatch.setattr(xgboost, "Booster", WithoutLinear)
    tasks = ["boston-boosters", "boston", "replay-boston-boosters"]
    results = bench.run(tasks=tasks, surrogates="random-search", seeds=1, trials=4, jobs=1)
    assert results.runs["failed_trials"].tolist() == [4, 0, 0]
    (problem,) = results.problems
    assert "boston-boosters" in problem
    assert "(gblinear), which XGBoost" in problem
