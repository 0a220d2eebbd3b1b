"""Each adapter must propose what its library proposes when a user drives it directly."""

import logging
import math
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pandas as pd
import pytest

import surrogates
from bench.core import Fidelity, Goals

pytestmark = pytest.mark.peers
EPOCHS = Fidelity(lowest=1, full=10, whole=True, resumes=True)
TRADE_OFF = Goals(scores=("near", "far"), at_most={"y": 0.4})


def loss_at(x, y, epoch=10):
    return (x - 0.3) ** 2 + y + math.sin(40 * x * epoch) / epoch / 4


def through_the_adapter(peer, steps, **arguments):
    """Each evaluation as (x, y, epoch)."""
    optimiser, evaluations = surrogates.resolve(peer)(seed=1, **arguments), []
    for _ in range(steps):
        answer = optimiser.ask()
        config, epoch = answer if isinstance(answer, tuple) else (answer, 10)
        evaluations.append((config["x"], config["y"], round(epoch)))
        optimiser.tell(config, loss_at(*evaluations[-1]))
    return evaluations


def last_epochs(evaluations):
    """How far each configuration got, in the order in which they began. The last may be unfinished."""
    return list({(x, y): epoch for x, y, epoch in evaluations}.items())[:-1]


def test_optuna_hyperband_stops_each_trial_where_its_pruner_would(square):
    import optuna

    ours = last_epochs(through_the_adapter("optuna-hyperband", 90, space=square, fidelity=EPOCHS))
    theirs = {}

    def train(trial):
        point = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        for epoch in range(1, 11):
            theirs[point] = epoch
            trial.report(loss_at(*point, epoch), epoch)
            if epoch < 10 and trial.should_prune():
                raise optuna.TrialPruned
        return loss_at(*point)

    pruner = optuna.pruners.HyperbandPruner(max_resource=10)
    study = optuna.create_study(study_name="seed-1", sampler=optuna.samplers.TPESampler(seed=1), pruner=pruner)
    study.optimize(train, len(ours))
    assert ours == list(theirs.items())
    assert {epoch for _, epoch in ours} == {1, 3, 9, 10}


@pytest.mark.parametrize(
    ("peer", "sampler", "trials"),
    [
        ("optuna-tpe", "TPESampler", 20),
        ("optuna-nsga2", "NSGAIISampler", 64),
        pytest.param("optuna-gp", "GPSampler", 14, marks=pytest.mark.slow),
    ],
)
def test_optuna_with_two_objectives_a_limit_and_two_workers(peer, sampler, trials, square):
    import optuna

    adapter = surrogates.resolve(peer)(square, seed=1, goals=TRADE_OFF)
    study = optuna.create_study(directions=["minimize"] * 2, sampler=getattr(optuna.samplers, sampler)(seed=1))
    distributions = dict.fromkeys("xy", optuna.distributions.FloatDistribution(0, 1))
    for _ in range(trials // 2):
        for config, trial in reversed([(adapter.ask(), study.ask(distributions)) for _ in range(2)]):
            assert config == trial.params
            losses = [loss_at(**config), 1 - config["x"]]
            adapter.tell(config, losses[0], losses=losses, violations=[config["y"] - 0.4])
            trial.set_constraint("y", config["y"] - 0.4)
            study.tell(trial, losses)


@pytest.fixture
def smac_on_one_thread(monkeypatch):
    from smac.facade import hyperparameter_optimization_facade as facade

    monkeypatch.setattr(facade, "RandomForest", partial(facade.RandomForest, n_jobs=1))


def native_smac(facade, target, square, trials, make_more=lambda scenario: {}, **scenario):
    from smac import Scenario

    scenario = Scenario(square, deterministic=True, seed=1, **scenario)
    smac = facade(scenario, target, logging_level=False, overwrite=True, **make_more(scenario))
    for _ in range(trials):
        yield smac, smac.ask()


@pytest.mark.slow
def test_smac_multi_fidelity_is_its_own_facade(square, smac_on_one_thread):
    from smac import MultiFidelityFacade
    from smac.runhistory import TrialValue

    ours = through_the_adapter("smac-multi-fidelity", 30, space=square, fidelity=EPOCHS, n_configs=4)
    theirs = []

    def design(scenario):
        return {"initial_design": MultiFidelityFacade.get_initial_design(scenario, n_configs=4)}

    for smac, info in native_smac(
        MultiFidelityFacade, lambda config, seed, budget: 0, square, 30, design, min_budget=1, max_budget=10
    ):
        theirs.append((info.config["x"], info.config["y"], round(info.budget)))
        smac.tell(info, TrialValue(loss_at(*theirs[-1])))
    assert ours == theirs
    assert {epoch for _, _, epoch in ours} == {1, 3, 10}


@pytest.mark.slow
def test_smac_parego_is_its_own_facade(square, smac_on_one_thread):
    from smac import HyperparameterOptimizationFacade
    from smac.multi_objective.parego import ParEGO
    from smac.runhistory import TrialValue

    adapter = surrogates.resolve("smac-parego")(square, seed=1, goals=Goals(scores=("near", "far")))
    for smac, info in native_smac(
        HyperparameterOptimizationFacade,
        lambda config, seed: 0,
        square,
        30,
        lambda scenario: {"multi_objective_algorithm": ParEGO(scenario)},
        objectives=["near", "far"],
    ):
        config = adapter.ask()
        assert config == dict(info.config)
        losses = [loss_at(**config), 1 - config["x"]]
        adapter.tell(config, losses[0], losses=losses)
        smac.tell(info, TrialValue(losses))


def unit_square():
    from syne_tune.config_space import uniform

    return {"x": uniform(0.0, 1.0), "y": uniform(0.0, 1.0)}


@pytest.mark.slow
def test_syne_tune_asha_stops_each_trial_where_its_scheduler_would(square):
    from syne_tune.backend.trial_status import Trial
    from syne_tune.optimizer.baselines import ASHACQR

    ours = last_epochs(through_the_adapter("syne-tune-asha-cqr", 24, space=square, fidelity=EPOCHS))
    np.random.seed(1)  # noqa: NPY002
    scheduler, theirs = ASHACQR(unit_square(), "loss", "epoch", max_t=10, random_seed=1), []
    for number in range(len(ours)):
        trial = Trial(number, scheduler.suggest().config, datetime.now(UTC))
        scheduler.on_trial_add(trial)
        for epoch in range(1, 11):
            result = {"loss": loss_at(**trial.config, epoch=epoch), "epoch": epoch}
            if scheduler.on_trial_result(trial, result) == "STOP":
                break
        theirs.append(((trial.config["x"], trial.config["y"]), epoch))
    assert ours == theirs
    assert len(ours) > 5  # so its model chose some


def earlier_tasks(share_points):
    tasks = []
    for number in range(3):
        points = np.random.default_rng(0 if share_points else number).random((40, 2)).tolist()
        tasks.append([({"x": x, "y": y}, (x - 0.2 - number / 10) ** 2 + (y - 0.7) ** 2) for x, y in points])
    return tasks


def evaluations_of(tasks):
    from syne_tune.optimizer.schedulers.transfer_learning.transfer_learning_task_evaluation import (
        TransferLearningTaskEvaluations,
    )

    return {
        str(number): TransferLearningTaskEvaluations(
            unit_square(),
            pd.DataFrame([config for config, _ in trials]),
            ["loss"],
            np.reshape([loss for _, loss in trials], (-1, 1, 1, 1)),
        )
        for number, trials in enumerate(tasks)
    }


def proposed_by(peer, square, tasks):
    return [{"x": x, "y": y} for x, y, _ in through_the_adapter(peer, 6, space=square, earlier=tasks)]


@pytest.mark.slow
def test_syne_tune_quantiles_is_its_own_searcher(square):
    from syne_tune.optimizer.schedulers.transfer_learning.quantile_based.quantile_based_searcher import (
        QuantileBasedSurrogateSearcher,
    )

    tasks = earlier_tasks(share_points=False)
    searcher = QuantileBasedSurrogateSearcher(unit_square(), evaluations_of(tasks), random_seed=1)
    assert proposed_by("syne-tune-quantiles", square, tasks) == [searcher.suggest() for _ in range(6)]


def test_syne_tune_bounding_box_is_its_own_scheduler(square, capsys):
    from syne_tune.optimizer.baselines import RandomSearch
    from syne_tune.optimizer.schedulers.transfer_learning.bounding_box import BoundingBox

    tasks = earlier_tasks(share_points=False)
    ours = proposed_by("syne-tune-bounding-box", square, tasks)
    assert capsys.readouterr().out == ""
    np.random.seed(1)  # noqa: NPY002
    box = BoundingBox(
        lambda space, metric, do_minimize, seed: RandomSearch(space, [metric], do_minimize, seed),
        unit_square(),
        "loss",
        evaluations_of(tasks),
        random_seed=1,
    )
    assert ours == [box.suggest().config for _ in range(6)]


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_syne_tune_zero_shot_is_its_own_portfolio_where_the_tasks_share_their_points(square, caplog):
    from syne_tune.optimizer.schedulers.transfer_learning.zero_shot import ZeroShotTransfer

    tasks = earlier_tasks(share_points=True)
    with caplog.at_level(logging.WARNING):
        ours = proposed_by("syne-tune-zero-shot", square, tasks)
    assert not caplog.records
    portfolio = ZeroShotTransfer(unit_square(), "loss", evaluations_of(tasks), random_seed=1)
    assert ours == [portfolio.get_config() for _ in range(6)]


def test_syne_tune_zero_shot_compares_like_with_like_where_they_do_not(square):
    # With candidates of its own for each task, the first proposal would be a good one for the last task alone.
    tasks = earlier_tasks(share_points=False)
    tasks.append([(config, -loss) for config, loss in tasks[0]])
    first = proposed_by("syne-tune-zero-shot", square, tasks)[0]
    assert math.dist(first.values(), (0.3, 0.7)) < 0.3
