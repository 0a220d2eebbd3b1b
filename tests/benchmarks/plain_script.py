"""The quick study as one would write it without surrobench: scikit-optimize and `cross_val_score`."""

from types import SimpleNamespace

import joblib
import skopt
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier, XGBRegressor

import bench
from bench.peers.skopt import dimension


def random_minimize(score, dimensions, n_calls, random_state):
    """In place of `dummy_minimize`, which fails on today's scikit-learn."""
    fun, x = min((score(point), point) for point in skopt.Space(dimensions).rvs(n_calls, random_state))
    return SimpleNamespace(fun=fun, x=x)


def one_run(method, name, seed, trials):
    task = bench.build_task(name)  # for the same rows, folds and space
    data, split, scorer = task.objective.data, task.objective.split, task.objective.metric.scorer

    def score(point, folds=split.folds):
        settings = dict(zip(task.space, point, strict=True)) | task.objective.fixed
        model = (XGBClassifier if data.classes else XGBRegressor)(**settings, n_jobs=1)
        return -cross_val_score(model, data.X, data.y, cv=folds, scoring=scorer).mean()

    found = method(score, [dimension(p) for p in task.encoding.parameters], n_calls=trials, random_state=seed)
    return found.fun, score(found.x, [(split.train, split.test)])


def study(seeds, trials, jobs):
    methods = skopt.gp_minimize, skopt.forest_minimize, random_minimize
    runs = [(method, task, seed, trials) for seed in range(seeds) for task in ("boston", "blobs") for method in methods]
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        return joblib.Parallel(jobs)(joblib.delayed(one_run)(*run) for run in runs)
