"""Time a suggestion with several objectives and with a limit, through ask and tell, on one thread."""

from functools import cache

import ConfigSpace as CS
import numpy as np
import pytest

import bench

MODELS = ["gaussian-process", "random-forest", "xgboost"]
SPACE = CS.ConfigurationSpace({f"x{i}": (0.0, 1.0) for i in range(8)})
NAMES = "abcdef"


def distances(config):
    """To six points, each of which is the optimum of one objective."""
    x = np.array(list(config.values()))
    return {name: float(np.sum((x - 0.3 - 0.5 * np.eye(8)[i]) ** 2 / np.arange(1, 9))) for i, name in enumerate(NAMES)}


def per_suggestion(name, objectives, limited=False, trials=100):
    """Mean seconds in ask and tell over a whole run."""
    limits = {"at_most": {"f": 0.1}} if limited else {}
    optimizer = bench.Optimizer(SPACE, name, scores=list(NAMES[:objectives]), **limits)
    for _ in range(trials):
        optimizer.tell(config := optimizer.ask(), distances(config))
    return np.mean([trial.suggest_seconds for trial in optimizer.trials])


@cache
def optuna_per_suggestion():
    per_suggestion("optuna-gp", 2, trials=12)  # its first suggestions load and warm up torch
    return per_suggestion("optuna-gp", 2)


def ours(ratios, *case):
    found = []
    ratios.ours(lambda: found.append(per_suggestion(*case)), 3)
    return np.median(found)


@pytest.mark.parametrize("model", MODELS)
def test_two_objectives(ratios, model):
    case = f"{model}, two objectives, 8 dimensions, 100 trials"
    ratios.faster(case, ours(ratios, model, 2), "optuna-gp", optuna_per_suggestion(), target=20)


@pytest.mark.parametrize(("objectives", "limited"), [(1, True), (4, False), (6, False)])
def test_growth(ratios, objectives, limited):
    case = f"gaussian-process, {objectives} objectives{', a limit' if limited else ''}"
    seconds = ours(ratios, "gaussian-process", objectives, limited)
    ratios.above(case, seconds, "one objective", per_suggestion("gaussian-process", 1))
