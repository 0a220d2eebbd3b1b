import math

import ConfigSpace as CS
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import bench
from bench.search import transforms
from bench.search.acquisition import log_expected_improvement
from surrogates.contract import LEVELS, Prediction
from surrogates.gp import GaussianProcess

MODELS = ["xgboost", "random-forest", "gaussian-process"]
ALL = [*MODELS, "random-search", "xgboost-greedy"]


def distance(config):
    return (config["x"] - 0.2) ** 2 + (config["y"] - 0.7) ** 2


@pytest.mark.parametrize("surrogate", ALL)
def test_twenty_integers_in_twenty_trials(surrogate):
    result = bench.minimize(lambda c: abs(c["n"] - 7), CS.ConfigurationSpace({"n": (1, 20)}), surrogate, 20)
    assert sorted(config["n"] for config in result.trials["config"]) == list(range(1, 21))


@pytest.mark.parametrize("surrogate", ALL)
def test_a_small_conditional_space_is_exhausted(surrogate):
    space = CS.ConfigurationSpace({"kind": ["flat", "deep"], "depth": (1, 3)})
    space.add(CS.EqualsCondition(space["depth"], space["kind"], "deep"))
    result = bench.minimize(lambda c: c.get("depth", 9), space, surrogate, 5)
    assert (len(result.trials), result.exhausted, result.best_config) == (4, True, {"kind": "deep", "depth": 1})
    assert {"kind": "flat"} in list(result.trials["config"])


@pytest.mark.parametrize("surrogate", MODELS)
@pytest.mark.parametrize("failure", [lambda: math.nan, lambda: -math.inf, lambda: 1 / 0, lambda: None])
def test_failures_spend_budget_never_win_and_are_avoided(square, surrogate, failure):
    result = bench.minimize(lambda c: failure() if c["x"] > 0.45 else distance(c), square, surrogate, 40)
    failed = result.trials[result.trials["status"] == "failed"]
    assert len(result.trials) == 40
    assert len(failed)
    assert (failed["error"] != "").all()
    assert 0 <= result.best_loss < 0.01
    assert (failed["trial"] > 20).sum() <= 5  # random search would fail 11 times


def test_when_every_trial_fails_the_first_error_is_shown(square):
    with pytest.raises(bench.SearchFailed, match="KeyError: 'z'") as raised:
        bench.minimize(lambda c: c["z"], square, trials=10)
    assert raised.value.trials["fallback"].iloc[-1] == "no trial has succeeded"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("surrogate", ALL)
def test_a_constant_objective_gives_no_warning(square, surrogate):
    result = bench.minimize(lambda c: 3.0, square, surrogate, 12)
    assert (result.best_loss, len(result.trajectory)) == (3.0, 1)


@pytest.mark.parametrize("surrogate", MODELS)
@pytest.mark.parametrize("scale", [lambda d: 10 ** (15 * math.sqrt(d) - 3), lambda d: d - 1e6])
def test_wild_or_negative_losses_still_beat_random_search(square, surrogate, scale):
    def closeness(name):
        searches = (bench.minimize(lambda c: scale(distance(c)), square, name, 30, seed) for seed in range(5))
        return np.median([distance(search.best_config) for search in searches])

    assert closeness(surrogate) < closeness("random-search") / 3


def test_the_best_configuration_gives_the_reported_loss():
    task = bench.build_task("boston-boosters")
    result = bench.minimize(task.objective, task.space, trials=8, maximize=True)
    assert task.objective(result.best_config) == result.best_score == -result.best_loss
    assert result.trajectory["loss"].is_monotonic_decreasing


def test_a_forecast_is_made_before_the_evaluation_and_shares_its_scale(square):
    fits = []

    class Watched(GaussianProcess):
        def fit(self, X, y):
            fits.append(y)
            super().fit(X, y)

    optimizer = bench.Optimizer(square, Watched, initial=5)
    for _ in range(5):
        optimizer.tell(config := optimizer.ask(), distance(config))
    assert all(math.isnan(trial.mean) for trial in optimizer.trials)
    trial = optimizer.tell(optimizer.ask(), optimizer.trials[2].loss, seconds=2.0)
    assert [len(y) for y in fits] == [5]
    assert trial.observed == pytest.approx(fits[0][2])
    assert trial.percentile == pytest.approx(stats.norm.cdf(trial.observed, trial.mean, trial.std))
    assert (trial.suggest_seconds > 0, trial.evaluate_seconds) == (True, 2.0)


@pytest.mark.parametrize("surrogate", ALL)
def test_it_learns_from_foreign_points_and_never_repeats_them_or_pending_ones(surrogate):
    optimizer = bench.Optimizer(CS.ConfigurationSpace({"n": (1, 12)}), surrogate)
    for n in np.arange(1, 9):
        optimizer.tell({"n": n}, n)
    assert sorted(optimizer.ask()["n"] for _ in range(4)) == [9, 10, 11, 12]
    with pytest.raises(bench.Exhausted):
        optimizer.ask()


def test_models_share_the_initial_design(square):
    starts = [list(bench.minimize(distance, square, name, 7, seed=3, initial=7).trials["config"]) for name in MODELS]
    assert starts[0] == starts[1] == starts[2]


def test_every_option_changes_the_search(square):
    options = [
        {},
        {"acquisition": "lcb"},
        {"acquisition": "greedy"},
        {"transform": "rank"},
        {"transform": "standard"},
        {"candidates": 1},
    ]
    paths = {repr(list(bench.minimize(distance, square, trials=20, **given).trials["config"])) for given in options}
    assert len(paths) == len(options)


@pytest.mark.parametrize(
    "options",
    [
        {"acquisition": "ei"},
        {"candidates": 0},
        {"seed": -1},
        {"inital": 3},
        {"surrogate": "random-search", "initial": 3},
    ],
)
def test_bad_options_are_refused(square, options):
    with pytest.raises(bench.InputError):
        bench.Optimizer(square, **options)


@pytest.mark.parametrize("acquisition", ["log-ei", "lcb"])
def test_quantiles_take_precedence(square, acquisition):
    class Quantiles(GaussianProcess):
        def predict(self, X):
            raise AssertionError("the quantiles should be used")

        def predict_quantiles(self, X, levels):
            mean, std = super().predict(X)
            return mean[:, None] + std[:, None] * stats.laplace.ppf(levels)

    result = bench.minimize(distance, square, Quantiles, 25, acquisition=acquisition)
    assert result.best_loss < 0.003
    assert result.trials["percentile"].iloc[10:].between(0, 1).all()


def test_a_model_that_answers_nan_is_never_replaced_by_random_search(square):
    class Broken(GaussianProcess):
        def predict(self, X):
            return np.full(len(X), np.nan), np.ones(len(X))

    with pytest.raises(bench.SearchFailed, match=r"Broken\.predict returned NaN"):
        bench.minimize(distance, square, Broken)


def test_expected_improvement_equals_its_integral_and_stays_ordered():
    mean, std = np.array([-1.0, 0.3, 2.0, 5.0]), np.array([0.5, 1.0, 1.5, 1.0])
    integrals = [
        integrate.quad(lambda y, m=m, s=s: -y * stats.norm.pdf(y, m, s), -30, 0, epsabs=0)[0]
        for m, s in zip(mean, std, strict=True)
    ]
    np.testing.assert_allclose(log_expected_improvement(Prediction(mean, std), 0.0), np.log(integrals), rtol=1e-6)
    quantiles = Prediction(mean, std, mean[:, None] + std[:, None] * stats.norm.ppf(LEVELS))
    np.testing.assert_allclose(np.exp(log_expected_improvement(quantiles, 0.0))[:3], integrals[:3], atol=0.01)
    far = log_expected_improvement(Prediction(np.geomspace(1, 1e9, 200), np.ones(200)), 0.0)
    assert (np.diff(far) < 0).all()


@pytest.mark.parametrize("transform", [transforms.log, transforms.rank, transforms.standard])
@given(
    st.lists(st.floats(-1e300, 1e300) | st.just(math.inf), min_size=2, max_size=30).filter(lambda v: len(set(v)) > 1)
)
def test_transforms_are_finite_and_keep_the_order(transform, values):
    losses = np.sort(values)
    targets, warp = transforms.fit_transform(transform, losses)
    assert np.isfinite(targets).all()
    assert (np.diff(targets) >= 0).all()
    np.testing.assert_allclose(warp(losses[np.isfinite(losses)]), targets[np.isfinite(losses)])


@pytest.mark.slow
@pytest.mark.parametrize("surrogate", ["gaussian-process", "random-forest"])
def test_the_bowl_turns_over_where_the_optimum_lies_in_a_corner(surrogate):
    corner = {"a": 0.0, "b": 1.0, "c": 1.0, "d": 0.0, "e": 0.0, "f": 1.0}

    def distance(config):
        return sum(abs(config[name] - end) for name, end in corner.items())

    space = dict.fromkeys(corner, (0.0, 1.0))
    assert np.median([bench.minimize(distance, space, surrogate, 25, seed).best_loss for seed in range(5)]) < 0.05
