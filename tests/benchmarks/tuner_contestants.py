"""`tune` and its peers. Each takes the same rows, seconds and cores, and returns a function that predicts.

Predictions are values, or a probability for each class. All aim at the error that is scored: RMSE or log loss.
"""

import tempfile
import time

import numpy as np
import optuna
import xgboost
from flaml import AutoML
from sklearn.model_selection import train_test_split

import bench


def _xgboost(classes, cores, **settings):
    kind = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
    return kind(enable_categorical=True, n_jobs=cores, **settings)


def _predictor(model, classes):
    return model.predict_proba if classes else model.predict


def untuned(X, y, classes, seconds, cores):
    return _predictor(_xgboost(classes, cores).fit(X, y), classes)


def ours(X, y, classes, seconds, cores):
    problem = {"kind": "classification", "metric": "log_loss"} if classes else {"kind": "regression"}
    with tempfile.TemporaryDirectory() as folder:
        return _predictor(
            bench.tune(data=X, target=y, seconds=seconds, jobs=cores, out=folder, **problem).model, classes
        )


def flaml(X, y, classes, seconds, cores):
    """Its defaults, which refit on all rows after the budget, with both of its XGBoost learners."""
    model = AutoML()
    problem = {"task": "classification", "metric": "log_loss"} if classes else {"task": "regression", "metric": "rmse"}
    model.fit(
        X, y, time_budget=seconds, estimator_list=["xgboost", "xgb_limitdepth"], n_jobs=cores, verbose=0, **problem
    )
    return _predictor(model, classes)


class _Pruning(xgboost.callback.TrainingCallback):
    """Reports every tenth round, since a report costs as much as a round on small data."""

    def __init__(self, trial, deadline):
        self.trial, self.deadline = trial, deadline

    def after_iteration(self, model, epoch, evals_log):
        if epoch % 10 == 0:
            [losses] = evals_log["validation_0"].values()
            self.trial.report(losses[-1], epoch)
            if self.trial.should_prune():
                raise optuna.TrialPruned
        return time.monotonic() > self.deadline


def optuna_tpe(X, y, classes, seconds, cores):
    """TPE with the median pruner and early stopping on a fifth of the rows. It refits on all after the budget."""
    deadline = time.monotonic() + seconds
    fit, validate = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0, stratify=y if classes else None)

    def objective(trial):
        settings = {
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "max_depth": trial.suggest_int("max_depth", 2, 12),
            "min_child_weight": trial.suggest_float("min_child_weight", 0.1, 20, log=True),
            "subsample": trial.suggest_float("subsample", 0.5, 1),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.5, 1),
            "reg_lambda": trial.suggest_float("reg_lambda", 1e-3, 10, log=True),
            "reg_alpha": trial.suggest_float("reg_alpha", 1e-3, 10, log=True),
        }
        stopping = {"n_estimators": 5000, "early_stopping_rounds": 50, "callbacks": [_Pruning(trial, deadline)]}
        model = _xgboost(classes, cores, **settings, **stopping)
        model.fit(X.iloc[fit], y[fit], eval_set=[(X.iloc[validate], y[validate])], verbose=False)
        [losses] = model.evals_result()["validation_0"].values()
        trial.set_user_attr("rounds", int(np.argmin(losses)) + 1)
        return min(losses)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    pruner = optuna.pruners.MedianPruner(n_warmup_steps=50)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), pruner=pruner)
    study.optimize(objective, timeout=seconds)
    model = _xgboost(classes, cores, **study.best_params, n_estimators=study.best_trial.user_attrs["rounds"])
    return _predictor(model.fit(X, y), classes)


# By name: the function and its seconds.
CONTESTANTS = {
    "untuned": (untuned, None),
    "tune-15": (ours, 15),
    "tune-60": (ours, 60),
    "flaml-60": (flaml, 60),
    "optuna-60": (optuna_tpe, 60),
}
