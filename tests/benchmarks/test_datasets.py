"""Evaluating, tuning and sweeping, each beside its floor or its peer."""

import subprocess
import sys

import numpy as np
import pytest
import xgboost
from sklearn.model_selection import cross_val_score

import bench
from bench.core import Proposal
from bench.tuning.search import TuningTask

TUTORIAL = {"task": "boston-original", "folds": 5, "fixed": {"tree_method": "exact", "base_score": 0.5}}


def test_memory_for_a_million_rows(ratios, customers):
    customers(1_000_000).to_csv("a.csv", index=False)

    def peak(work):
        script = f"import bench.tasks.building as b, pandas; {work}; print(open('/proc/self/status').read())"
        status = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    _, ours = ratios.ours(lambda: peak("b.build_task(dict(data='a.csv', target='left'))"))
    floor = peak("pandas.read_csv('a.csv')")
    assert floor > 160  # the table's own numbers
    ratios.note("peak memory, 1,000,000 rows", f"{ours:.0f} MB; pandas.read_csv {floor:.0f} MB")


@pytest.mark.parametrize("rows", [500, 50_000])
def test_evaluation(ratios, customers, rows):
    cv = bench.build_task({"data": customers(rows), "target": "left"}).objective
    cv({"n_estimators": 1})

    def train_alone():
        settings = {"objective": "binary:logistic", "nthread": 1}
        return [xgboost.train(settings, cv.fold_matrices({}, fold)[0], 100) for fold in cv.folds]

    (ours, score), (floor, _) = ratios.ours(lambda: cv({}), 3), ratios.other(train_alone, 3)
    assert score > 0.3
    ratios.above(f"one evaluation on {rows:,} rows", ours, "xgboost.train alone", floor)


@pytest.mark.parametrize("name", ["blobs", "boston", "breast-cancer"])
def test_evaluation_in_a_worker(ratios, name):
    """A worker's OpenMP knows its cores, and this process's does not."""
    cv = bench.build_task(name).objective
    _, results = ratios.ours(lambda: bench.run(tasks=name, surrogates="random-search", seeds=1, trials=300, jobs=2))
    trials, kind = results.trials, "binary:logistic" if cv.data.classes else "reg:squarederror"

    def train_alone():
        for settings in map(cv.settings, trials["config"]):
            rounds = settings.pop("n_estimators")
            for fold in cv.folds:
                xgboost.train(settings | {"objective": kind, "nthread": 1}, cv.fold_matrices(settings, fold)[0], rounds)

    assert [cv(config) for config in trials["config"][:20]] == list(trials["score"][:20])
    ours = trials["evaluate_seconds"].mean()
    ratios.above(
        f"an evaluation of {name} in a worker", ours, "xgboost.train alone", ratios.other(train_alone)[0] / 300
    )


@pytest.mark.parametrize("metric", ["average_precision", "roc_auc", "matthews_corrcoef"])
def test_a_trial_of_tune(ratios, metric):
    task = TuningTask.of(bench.build_task({"task": "blobs", "metric": metric}))
    cv, config = task.objective, task.starts[1]
    settings = cv.settings(config) | {"objective": "binary:logistic", "nthread": 1}
    rounds = settings.pop("n_estimators")
    ours, outcome = ratios.ours(lambda: task.evaluate(Proposal(config=config), 0), rounds=5)
    floor, _ = ratios.other(
        lambda: [xgboost.train(settings, cv.fold_matrices(settings, f)[0], rounds) for f in cv.folds], 5
    )
    assert outcome.loss < -0.3
    ratios.above(f"a trial of tune on blobs, by {metric}", ours, "xgboost.train alone", floor)


@pytest.mark.parametrize("other", [{}, {"max_depth": [3, 6]}])
def test_a_sweep_of_rounds(ratios, other):
    cv = bench.build_task(TUTORIAL).objective
    params = {"n_estimators": range(10, 1000, 50)} | other
    ours, swept = ratios.ours(lambda: bench.sweep(**TUTORIAL, params=params, jobs=1), rounds=3)
    models = [
        xgboost.XGBRegressor(**point, **cv.fixed, n_jobs=1) for point in swept.table[list(params)].to_dict("records")
    ]
    theirs, means = ratios.other(
        lambda: [cross_val_score(m, cv.data.X, cv.data.y, cv=cv.split.folds).mean() for m in models]
    )
    np.testing.assert_allclose(swept.table["mean"], means, rtol=1e-6)
    ratios.faster(f"a sweep of {' and '.join(params)}", ours, "a loop of cross_val_score", theirs, 10)


def test_tuning_beside_the_tutorials_grid(ratios):
    _, tuned = ratios.ours(lambda: [bench.tune(**TUTORIAL, trials=37, seed=seed, out=str(seed)) for seed in range(10)])
    needed = [np.append(t.trials["score"] > 0.8433, True).argmax() + 1 for t in tuned]
    assert all(len(t.trials) == 37 for t in tuned)
    best = np.median([t.best_score for t in tuned])
    ratios.within(
        "tune passes R² 0.8433",
        f"after {np.median(needed):g} trials (target 37), and ends at {best:.4f}, in the median",
        np.median(needed),
        37,
    )


def test_tuning_50_000_rows_for_120_seconds(ratios, surrobench, customers):
    customers(50_000).to_csv("a.csv", index=False)
    seconds, _ = ratios.ours(
        lambda: surrobench("tune", "--data", "a.csv", "--target", "left", "--seconds", 120, "--out", "m")
    )
    trials = len(bench.load("m").trials)
    assert trials > 5
    ratios.within("tune --seconds 120 on 50,000 rows", f"{seconds:.0f} s (target 132), {trials} trials", seconds, 132)
