import math

import ConfigSpace as CS
import numpy as np
import pandas as pd
import pytest

import bench
import surrogates
from bench.provenance.fingerprint import Fingerprint

EXTRAS = [pytest.param(name, marks=pytest.mark.peers) for name in ("optuna-tpe", "optuna-gp", "smac", "syne-tune-cqr")]
PEERS = ["skopt-gp", "skopt-forest", *EXTRAS]


def awkward_task():
    space = CS.ConfigurationSpace({"kind": ["a", "b", "c"], "depth": (1, 5), "flag": [True, False], "fixed": 3})
    space.add(CS.Float("rate", (1e-8, 1.0), log=True), CS.OrdinalHyperparameter("size", ["s", "m", "l"]))
    space.add(CS.EqualsCondition(space["depth"], space["kind"], "a"))
    space.add(
        CS.ForbiddenAndConjunction(
            CS.ForbiddenEqualsClause(space["kind"], "b"), CS.ForbiddenEqualsClause(space["size"], "l")
        )
    )

    def objective(config):
        assert ("depth" in config) == (config["kind"] == "a")
        return math.nan if config["size"] == "m" else abs(math.log10(config["rate"]) + 5)

    return bench.Task("awkward", objective, space)


@pytest.mark.slow
@pytest.mark.parametrize("peer", PEERS)
def test_a_peer_keeps_to_the_space_survives_failures_and_resumes(peer, path_of):
    grid = {"tasks": [awkward_task()], "surrogates": peer, "seeds": 1, "jobs": 1}
    bench.run(**grid, trials=11, out="grown")
    grown, at_once = (bench.run(**grid, trials=13, out=out) for out in ("grown", "once"))
    assert not grown.problems
    assert path_of(grown) == path_of(at_once)
    assert set(grown.trials["error"]) == {"", "The objective returned nan."}
    assert np.median([config["rate"] for config in grown.trials["config"]]) < 0.02  # 0.5 on a linear scale


@pytest.mark.parametrize("peer", PEERS)
def test_a_peer_minimises_and_learns_from_a_tables_rows(peer):
    x = np.random.default_rng(0).random(300)
    results = bench.run(
        table=pd.DataFrame({"x": x, "y": abs(x - 0.8)}), score="y", surrogates=peer, seeds=1, trials=24, jobs=1
    )
    assert not results.problems
    assert results.trials["loss"][-10:].median() < 0.15  # a random row's median is 0.3


def test_skopt_gp_is_set_up_as_its_own_function_does_it(square):
    from skopt import gp_minimize

    theirs = gp_minimize(lambda p: (p[0] - 0.3) ** 2 + p[1], [(0.0, 1.0)] * 2, n_calls=10, random_state=0)
    ours = surrogates.resolve("skopt-gp")(square, seed=0).optimizer
    assert ours.acq_func == theirs.specs["args"]["acq_func"]
    assert ours.n_initial_points_ == theirs.specs["args"]["n_initial_points"]
    assert ours.base_estimator_.kernel == theirs.specs["args"]["base_estimator"].kernel


@pytest.mark.peers
def test_torch_weights_count_by_their_values():
    import torch

    def digest(seed):
        torch.manual_seed(seed)
        return Fingerprint(torch.nn.Linear(3, 2).to(torch.bfloat16), torch.tensor(1.0)).digest

    assert digest(0) == digest(0) != digest(1)


def told_losses(peer):
    """The losses that the library itself holds."""
    if hasattr(peer, "optimizer"):
        return list(peer.optimizer.yi)
    if hasattr(peer, "searcher"):
        return list(peer.searcher.make_input_target()[1])
    if hasattr(peer, "study"):
        return [trial.value for trial in peer.study.trials if trial.value is not None]
    return [value.cost for value in peer.facade.runhistory.values() if value.status.name != "RUNNING"]


@pytest.mark.parametrize("peer", PEERS)
def test_failures_rank_last_whenever_they_come(peer, square):
    optimiser = surrogates.resolve(peer)(square, seed=0)
    for loss in (math.inf, math.inf):
        optimiser.tell(optimiser.ask(), loss)
    assert told_losses(optimiser) == []
    for loss in (100.0, math.inf, 300.0):
        optimiser.tell(optimiser.ask(), loss)
    told = sorted(told_losses(optimiser))
    assert told[:2] == [100.0, 300.0]
    assert len(told) == 5
    assert told[2] > 300


@pytest.mark.slow
@pytest.mark.parametrize("peer", ["skopt-forest", *EXTRAS])
def test_a_peer_survives_an_optimum_that_is_forbidden(peer):
    space = CS.ConfigurationSpace({"a": ["z", "y", "x"], "b": ["z", "y", "x"], "c": (0.0, 1.0)})
    space.add(CS.ForbiddenAndConjunction(*(CS.ForbiddenEqualsClause(space[name], "x") for name in "ab")))
    optimizer = bench.Optimizer(space, peer)
    for _ in range(12 if peer == "skopt-forest" else 25):
        config = optimizer.ask()
        optimizer.tell(config, (config["a"] != "x") + (config["b"] != "x") + 0.1 * config["c"])
    assert min(trial.loss for trial in optimizer.trials) < 1.1


@pytest.mark.parametrize(
    ("peer", "settings", "read"),
    [
        ("skopt-gp", {"acq_func": "LCB"}, lambda peer: peer.optimizer.acq_func),
        pytest.param(
            "optuna-tpe", {"multivariate": True}, lambda p: p.study.sampler._multivariate, marks=pytest.mark.peers
        ),
        pytest.param("smac", {"n_trees": 3}, lambda p: p.facade.meta["model"]["n_estimators"], marks=pytest.mark.peers),
        pytest.param(
            "syne-tune-cqr", {"update_frequency": 2}, lambda p: p.searcher.update_frequency, marks=pytest.mark.peers
        ),
    ],
)
def test_a_peer_takes_its_own_settings(peer, settings, read, square):
    assert [read(surrogates.resolve(peer)(square, seed=0, **settings))] == list(settings.values())
    with pytest.raises(bench.InputError, match=f"Unknown setting .*'nonsense'.*{next(iter(settings))}"):
        bench.Optimizer(square, peer, settings={"nonsense": 1})


@pytest.mark.peers
def test_smac_is_its_own_facade_on_one_thread(square):
    from smac import HyperparameterOptimizationFacade

    ours = surrogates.resolve("smac")(square, seed=0).facade
    theirs = HyperparameterOptimizationFacade(
        ours.scenario, lambda config, seed=0: 0.0, logging_level=False, overwrite=True
    )
    assert ours.meta["model"] == theirs.meta["model"] | {"n_jobs": 1}
    for name in ("acquisition_function", "initial_design", "random_design", "runhistory_encoder"):
        assert ours.meta[name] == theirs.meta[name]
