"""Every whole optimiser with pending trials, fidelities, goals and earlier tasks."""

import math

import ConfigSpace as CS
import numpy as np
import pandas as pd
import pytest

import bench
import surrogates
from bench.core import EarlierTask
from bench.tasks.building import build_task


def real(*names):
    return [pytest.param(name, marks=[pytest.mark.peers, pytest.mark.slow]) for name in names]


def awkward_space():
    space = CS.ConfigurationSpace({"kind": ["a", "b", "c"], "depth": (1, 5), "fixed": 3, "x": (0.0, 1.0)})
    space.add(CS.OrdinalHyperparameter("size", ["s", "m", "l"]), CS.EqualsCondition(space["depth"], space["kind"], "a"))
    clauses = CS.ForbiddenEqualsClause(space["kind"], "b"), CS.ForbiddenEqualsClause(space["size"], "l")
    space.add(CS.ForbiddenAndConjunction(*clauses))
    return space


def awkward(config, fidelity=9):
    return math.nan if config["size"] == "m" and config["x"] > 0.5 else abs(config["x"] - 0.8) + 1 / fidelity


def table_task(**more):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(300), "z": rng.random(300)})
    frame = frame.assign(loss=abs(frame["x"] - 0.8), seconds=rng.uniform(1, 3, 300))
    if "fidelity" in more:
        frame = frame.merge(pd.DataFrame({"epoch": [1, 3, 9]}), how="cross")
        frame = frame.assign(loss=frame["loss"] + 1 / frame["epoch"], seconds=frame["seconds"] * frame["epoch"])
    return build_task({"table": frame, "score": "loss", "cost": "seconds"} | more)


def path(trials):
    return [(trial.config, trial.fidelity, trial.continues) for trial in trials]


@pytest.mark.parametrize(
    "peer",
    [
        "random-search",
        pytest.param("xgboost-greedy", marks=pytest.mark.slow),
        pytest.param("skopt-forest", marks=pytest.mark.slow),
        *real("optuna-tpe", "optuna-gp", "smac", "syne-tune-cqr"),
    ],
)
def test_pending_proposals_differ_and_results_come_in_any_order_or_never(peer, square):
    optimizer = bench.Optimizer(square, peer, **({} if peer == "random-search" else {"design": "sobol"}))
    design = [optimizer.ask() for _ in range(6)]  # one more than the design has
    for config in design[:0:-1]:
        optimizer.tell(config, math.dist(config.values(), (0.2, 0.7)))
    asked = [optimizer.ask() for _ in range(3)]
    for config in asked[:0:-1]:
        optimizer.tell(config, math.dist(config.values(), (0.2, 0.7)))
    assert len({repr(config) for config in [*design, *asked, optimizer.ask()]}) == 10


def test_skopt_lies_about_pending_points_as_its_own_batches_do(square):
    def started():
        peer = surrogates.resolve("skopt-gp")(square, seed=0, n_initial_points=4, acq_optimizer="sampling")
        for _ in range(4):
            config = peer.ask()
            peer.tell(config, (config["x"] - 0.3) ** 2 + config["y"])
        return peer

    peer = started()
    first, second = peer.ask(), peer.ask()
    assert len(peer.optimizer.yi) == 4  # the lie is not kept
    liar = (native := started().optimizer).copy(random_state=native.rng.randint(0, np.iinfo(np.int32).max))
    liar.tell(list(first.values()), min(native.yi))
    assert list(second.values()) == liar.ask()


@pytest.mark.parametrize("peer", real("optuna-tpe", "optuna-nsga2", "smac"))
def test_a_peer_learns_each_rows_own_loss_when_workers_finish_out_of_order(peer, search):
    made = []

    class Watched(surrogates.resolve(peer)):
        def ask(self):
            made[:] = [self]
            return super().ask()

    trials = search(table_task(), Watched, trials=16, workers=4, options={"design": "sobol"})
    assert sorted(trials, key=lambda trial: trial.end) != trials
    if peer == "smac":
        history = made[0].facade.runhistory
        assert history.running == 0
        known = {history.get_config(key.config_id)["x"]: value.cost for key, value in history.items()}
    else:
        assert "RUNNING" not in {trial.state.name for trial in made[0].study.trials}
        known = {trial.params["x"]: trial.value for trial in made[0].study.trials if trial.value is not None}
    for trial in trials:
        assert [loss for x, loss in known.items() if math.isclose(x, trial.config["x"])] == [trial.loss]


@pytest.mark.peers
def test_nsga2_breeds_from_a_tables_rows(search):
    trials = search(table_task(), "optuna-nsga2", trials=60, settings={"population_size": 10})
    assert np.median([trial.loss for trial in trials[30:]]) < 0.15  # a random row's median is 0.3


@pytest.mark.peers
@pytest.mark.slow
def test_smac_keeps_proposing_after_a_large_batch(bowl, search):
    assert len(search(bowl, "smac", trials=44, workers=40, batch=True)) == 44


@pytest.mark.parametrize("peer", real("optuna-tpe", "smac", "smac-multi-fidelity", "syne-tune-cqr"))
def test_more_workers_than_configurations_exhaust_the_space(peer, search):
    seen = set()

    def loss(config, fidelity):
        seen.add((config["k"], fidelity))
        return config["k"]

    task = bench.Task("small", loss, CS.ConfigurationSpace({"k": (1, 3)}), fidelity=(1, 9))
    with pytest.raises(bench.Exhausted):
        search(task, peer, evaluations=20, workers=12)
    assert seen >= {(1, 9), (2, 9), (3, 9)}


MULTI_FIDELITY = ["asha", "hyperband", *real("optuna-hyperband", "smac-multi-fidelity", "syne-tune-asha-cqr")]


@pytest.mark.parametrize("peer", MULTI_FIDELITY)
@pytest.mark.parametrize("on_a_table", [False, True])
def test_a_multi_fidelity_peer_goes_on_with_its_best_and_resumes(peer, on_a_table, search):
    task = (
        table_task(fidelity="epoch", resumes=True)
        if on_a_table
        else bench.Task("awkward", awkward, awkward_space(), fidelity=(1, 9), resumes=True)
    )
    short = search(task, peer, evaluations=3, workers=3)
    # With several workers, SMAC begins all its brackets before it finishes the first.
    trials = search(task, peer, evaluations=9 if peer.startswith("smac") else 6, workers=3, stored=short)
    full = [trial for trial in trials if trial.fidelity is None]
    assert any(trial.continues and not trial.error for trial in full)
    begun = [trial for trial in trials if trial.continues is None]
    assert len({repr(trial.config) for trial in begun}) == len(begun) > len(full)  # none was trained from scratch twice


@pytest.mark.parametrize("peer", MULTI_FIDELITY)
def test_a_multi_fidelity_peer_takes_shares_a_design_and_a_run_without_a_budget(peer, square, search):
    task = bench.Task("shares", lambda config, fidelity: config["x"] / fidelity, square, fidelity=(0.1, 0.9))
    assert {trial.fidelity for trial in search(task, peer, trials=4)} == {None}
    trials = search(task, peer, evaluations=3, options={"design": "sobol", "initial": 2})
    assert [trial.fidelity for trial in trials[:2]] == [None, None]
    assert min(trial.fidelity or 1 for trial in trials) < 0.9


def two_scores(config):
    gain = math.nan if int(1e4 * config["x"]) % 3 == 0 else config["x"]
    return {"loss": awkward(config), "gain": gain, "depth": config.get("depth", 6)}


@pytest.mark.parametrize("peer", ["random-search", *real("optuna-tpe", "optuna-gp", "optuna-nsga2", "smac-parego")])
def test_a_peer_with_several_objectives_survives_failures_and_resumes(peer, search):
    limit = {} if peer == "smac-parego" else {"at_most": {"depth": 3}}
    task = bench.Task("two", two_scores, awkward_space(), scores=["loss", "gain"], maximize=["gain"], **limit)
    settings = {"optuna-nsga2": {"population_size": 4}, "smac-parego": {"n_configs": 8}}.get(peer)
    short = search(task, peer, trials=12, workers=2, settings=settings)
    trials = search(task, peer, trials=14, workers=2, settings=settings, stored=short)
    assert {trial.status for trial in trials} == {"ok", "failed"}
    assert len(trials) == 14


@pytest.mark.peers
def test_constrained_tpe_moves_to_where_the_limit_holds(square, search):
    task = bench.Task("limited", lambda c: {"a": c["x"], "b": c["x"]}, square, scores=["a"], at_least={"b": 0.8})
    assert np.median([trial.config["x"] for trial in search(task, "optuna-tpe", trials=40)[20:]]) > 0.7


TRANSFER = real("syne-tune-quantiles", "syne-tune-bounding-box", "syne-tune-zero-shot")


@pytest.mark.parametrize("peer", TRANSFER)
def test_a_transfer_peer_starts_near_the_earlier_optima(peer, search, capsys):
    task = bench.Task("awkward", awkward, awkward_space())
    earlier = []
    for seed in range(4):
        vectors = task.encoding.sample(np.random.default_rng(seed), 60 + seed)
        losses = np.array([10**seed * awkward(task.encoding.decode(vector)) for vector in vectors])
        earlier.append(EarlierTask(name=str(seed), vectors=vectors, losses=np.nan_to_num(losses, nan=np.inf)))
    best = [np.argmin(earlier[-1].losses)]
    earlier.append(EarlierTask(name="one trial", vectors=vectors[best], losses=losses[best]))
    trials = search(task, peer, trials=6, workers=3, earlier=earlier)
    assert np.median([abs(trial.config["x"] - 0.8) for trial in trials]) < 0.1
    assert path(search(task, peer, trials=6, workers=3, earlier=earlier)) == path(trials)
    assert capsys.readouterr().out == ""
    with pytest.raises(bench.InputError, match="earlier tasks"):
        search(task, peer, trials=1)


@pytest.mark.peers
@pytest.mark.parametrize(
    ("peer", "setting"), [("optuna-hyperband", "min_resource"), ("syne-tune-asha-cqr", "grace_period")]
)
def test_the_first_rung_can_be_raised(peer, setting, square, search):
    task = bench.Task("epochs", lambda config, fidelity: config["x"], square, fidelity=(1, 20), resumes=True)
    trials = search(task, peer, trials=8, evaluations=9, settings={setting: 2})
    assert {2, 6} <= {trial.fidelity for trial in trials} <= {2, 6, 18, None}
    with pytest.raises(bench.InputError, match=f"{setting} must be a fidelity from 1 to 20, not 30"):
        search(task, peer, evaluations=9, settings={setting: 30})
