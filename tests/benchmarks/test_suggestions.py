"""Time a suggestion, through ask and tell, on one thread."""

import tracemalloc
from functools import cache, partial
from unittest.mock import patch

import ConfigSpace as CS
import numpy as np
import pytest

import bench

MODELS = ["gaussian-process", "random-forest", "xgboost"]
RIVAL = {"gaussian-process": ["optuna-gp"], "random-forest": ["smac", "skopt-forest"], "xgboost": ["syne-tune-cqr"]}
TARGETS = {
    "gaussian-process": {"skopt-gp": 100, "optuna-gp": 20},
    "random-forest": {"skopt-forest": 75, "smac": 75},
    "xgboost": {"skopt-forest": 70, "syne-tune-cqr": 75},
}


@cache
def space_of(size):
    """A cube, or for 138 a pipeline: 6 stages that each choose 1 of 11 steps with 2 parameters, and 77 clashes."""
    if size != 138:
        return CS.ConfigurationSpace({f"x{i:02}": (0.0, 1.0) for i in range(size)})
    space, stages = CS.ConfigurationSpace(), [CS.Categorical(f"stage{i}", list(range(11))) for i in range(6)]
    space.add(stages)
    for stage in stages:
        for step in range(11):
            own = (
                CS.Float(f"{stage.name}:{step}:a", (1e-4, 1.0), log=True),
                CS.Integer(f"{stage.name}:{step}:b", (1, 20)),
            )
            space.add(own, [CS.EqualsCondition(parameter, stage, step) for parameter in own])
    for clash in range(77):
        pair = (stages[clash % 5], 1 + clash % 10), (stages[5], 1 + clash // 10)
        space.add(CS.ForbiddenAndConjunction(*(CS.ForbiddenEqualsClause(*part) for part in pair)))
    return space


def loss(config):
    x = np.array(list(config.values()), float)
    return float(np.sum((x - 0.3) ** 2 / np.arange(1, len(x) + 1)) + 0.1 * np.sin(9 * x).mean())


def per_suggestion(name, size, known, steps, pending=0):
    """Mean seconds in ask and tell over `steps` trials, after `known` random ones, with so many `pending`."""
    space = space_of(size)
    # With a history given, SMAC is to start modelling at once, as the others do.
    optimizer = bench.Optimizer(space, name, settings={"planned_trials": 4} if name == "smac" and known else {})
    random = bench.Optimizer(space, "random-search")
    history = [random.ask() for _ in range(known)]
    if name.startswith("skopt") and known:  # it would refit after each one
        adapter = optimizer._search._contestant._conversation.optimiser
        with patch.object(adapter.optimizer, "tell", partial(adapter.optimizer.tell, fit=False)):
            for config in history[:-1]:
                optimizer.tell(config, loss(config))
        optimizer.tell(history[-1], loss(history[-1]))
    else:
        for config in history:
            optimizer.tell(config, loss(config))
    warm_up = 2 if known else 0
    running = [optimizer.ask() for _ in range(pending)]
    for _ in range(warm_up + steps):
        running.append(optimizer.ask())
        optimizer.tell(config := running.pop(0), loss(config))
    return np.mean([trial.suggest_seconds for trial in optimizer.trials[-steps:]])


peer_per_suggestion = cache(per_suggestion)


def ours(ratios, *case, rounds=5):
    found = []
    ratios.ours(lambda: found.append(per_suggestion(*case)), rounds)
    assert min(found) > 0
    return np.median(found)


def require_targets(ratios, case, targets, model, *grid, rounds=1):
    """Notes each ratio, and then fails if one is below its target."""
    seconds, missed = ours(ratios, model, *grid, rounds=rounds), []
    for peer, target in targets.items():
        theirs = peer_per_suggestion(peer, *grid)
        ratios.faster(f"{model}, {case}", seconds, peer, theirs)
        if theirs / seconds < target:
            missed.append(f"{theirs / seconds:.1f}× faster than {peer}, but the target is {target}×")
    assert not missed


@pytest.mark.parametrize("model", MODELS)
def test_8_dimensions_100_trials(ratios, model):
    require_targets(ratios, "8 dimensions", TARGETS[model], model, 8, 0, 100, rounds=5)


def test_8_pending(ratios):
    require_targets(ratios, "8 pending", {"optuna-gp": 20}, "gaussian-process", 8, 0, 100, 8, rounds=5)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("size", "known"), [(8, 1000), (40, 100)])
def test_large(ratios, model, size, known):
    case = f"{size} parameters, {known} observations"
    require_targets(ratios, case, dict.fromkeys(RIVAL[model], 10), model, size, known, 8)


@pytest.mark.parametrize("model", MODELS)
def test_138_conditional_parameters(ratios, model):
    require_targets(ratios, "138 parameters", {"smac": 10}, model, 138, 50, 8)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("known", [100, 1000, 5000])
def test_growth(ratios, model, known):
    seconds = ours(ratios, model, 8, known, 4, rounds=1)
    tracemalloc.start()
    per_suggestion(model, 8, known, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ratios.note(f"{model}, {known} observations", f"{1e3 * seconds:.3g} ms, {peak / 2**20:.0f} MB in Python and numpy")
