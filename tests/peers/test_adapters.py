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
