"""Reading, evaluating, tuning, sweeping and predicting, each beside its floor or its peer."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.datasets import make_classification
from sklearn.model_selection import cross_val_score

import bench
from bench.tasks.reading.files import read_sheet
from bench.tasks.reading.options import ReadOptions

TUTORIAL = {"task": "boston-original", "folds": 5, "fixed": {"tree_method": "exact", "base_score": 0.5}}


def customers(rows):
    X, y = make_classification(rows, 18, n_informative=10, weights=[0.85], flip_y=0.05, random_state=0)
    rng = np.random.default_rng(0)
    texts = {"region": rng.choice(list("ABCDEFGH"), rows), "plan": rng.choice(["basic", "plus", "max"], rows)}
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(**texts, left=np.where(y, "yes", "no"))


@pytest.mark.parametrize("rows", [5_000, 1_000_000])
def test_reading(ratios, rows):
    customers(rows).to_csv("a.csv", index=False)
    ours, task = ratios.ours(lambda: bench.build_task({"data": "a.csv", "target": "left"}), rounds=3)
    floor, frame = ratios.other(lambda: pd.read_csv("a.csv"), rounds=3)
    reading, sheet = ratios.other(lambda: read_sheet("a.csv", ReadOptions()), rounds=3)
    assert len(task.objective.data.y) == len(sheet.frame) == len(frame)
    ratios.above(f"reading {rows:,} rows", reading, "pandas.read_csv", floor)
    ratios.above(f"reading, typing, checking and splitting {rows:,} rows", ours, "pandas.read_csv", floor)


def test_memory_for_a_million_rows(ratios):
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
def test_evaluation(ratios, rows):
    cv = bench.build_task({"data": customers(rows), "target": "left"}).objective
    cv({"n_estimators": 1})

    def train_alone():
        settings = {"objective": "binary:logistic", "nthread": 1}
        return [xgboost.train(settings, cv.fold_matrices({}, fold)[0], 100) for fold in cv.folds]

    (ours, score), (floor, _) = ratios.ours(lambda: cv({}), 3), ratios.other(train_alone, 3)
    assert score > 0.3
    ratios.above(f"one evaluation on {rows:,} rows", ours, "xgboost.train alone", floor)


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
    ratios.note(
        "tune passes R² 0.8433",
        f"after {np.median(needed):g} trials (target 37), and ends at {best:.4f}, in the median",
    )


def test_tuning_50_000_rows_for_120_seconds(ratios, surrobench):
    customers(50_000).to_csv("a.csv", index=False)
    seconds, _ = ratios.ours(
        lambda: surrobench("tune", "--data", "a.csv", "--target", "left", "--seconds", 120, "--out", "m")
    )
    trials = len(bench.load("m").trials)
    assert trials > 5
    ratios.note("tune --seconds 120 on 50,000 rows", f"{seconds:.0f} s (target 150), {trials} trials")


@pytest.mark.parametrize("rows", [5_000, 1_000_000])
def test_predicting(ratios, rows):
    model = bench.tune(data=customers(2000), target="left", trials=1, fixed={"n_estimators": 100}, out="m").model
    customers(rows).to_csv("a.csv", index=False)

    def by_hand():
        frame = pd.read_csv("a.csv", dtype={"region": "category", "plan": "category"}).drop(columns="left")
        raw = model.booster_.predict(xgboost.DMatrix(frame, enable_categorical=True), validate_features=False)
        pd.DataFrame({"prediction": np.where(raw > 0.5, "yes", "no"), "p": raw}).to_csv("c.csv", index=False)
        return raw

    (ours, found), (floor, raw) = ratios.ours(lambda: bench.predict("m", "a.csv", out="b.csv")), ratios.other(by_hand)
    np.testing.assert_allclose(found["probability_yes"], raw, rtol=1e-5)
    ratios.above(f"predicting {rows:,} rows", ours, "pandas and XGBoost by hand", floor)
