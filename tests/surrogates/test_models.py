import numpy as np
import pytest
import xgboost
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

import surrogates
from surrogates.aided import Aids
from surrogates.building import build_model
from surrogates.contract import LEVELS, predict
from surrogates.gp import JITTER, Posterior, negative_log_likelihood
from surrogates.priors import NONE, Prior
from surrogates.rounds import add_rounds
from surrogates.spreads import OWN

MODELS = ["xgboost", "random-forest", "gaussian-process"]
X = np.random.default_rng(0).random((25, 3))
Y = np.sin(5 * X[:, 0]) + X[:, 1]
THETA = np.log([4.0, 0.7, 2.0, 1.3, 0.02])


def reference():
    kernel = ConstantKernel(1.3) * Matern(np.exp(-THETA[:3] / 2), nu=2.5)
    return GaussianProcessRegressor(kernel, alpha=0.02 + JITTER, optimizer=None).fit(X, Y)


def test_the_posterior_equals_scikit_learns():
    unseen = np.random.default_rng(1).random((40, 3))
    np.testing.assert_allclose(
        Posterior(THETA, X, Y).predict(unseen), reference().predict(unseen, return_std=True), atol=1e-7
    )


def test_the_likelihood_equals_scikit_learns():
    constant = len(Y) / 2 * np.log(2 * np.pi)
    assert -negative_log_likelihood(THETA, X, Y)[0] - constant == pytest.approx(reference().log_marginal_likelihood())


def test_the_gradient_equals_finite_differences():
    numeric = approx_fprime(THETA, lambda theta: negative_log_likelihood(theta, X, Y)[0], 1e-6)
    np.testing.assert_allclose(negative_log_likelihood(THETA, X, Y)[1], numeric, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_spread_is_positive_and_grows_away_from_the_data(name):
    model = surrogates.resolve(name)(np.random.default_rng(0))
    model.fit(0.3 * X, Y)
    at_data, near, far = (model.predict(points)[1].mean() for points in (0.3 * X, 0.3 * X + 0.15, 0.3 * X + 0.7))
    assert 0 < at_data < near < far


@pytest.mark.parametrize("name", MODELS)
def test_a_model_fitted_to_other_data_forgets_the_first(name):
    model = surrogates.resolve(name)(np.random.default_rng(0))
    for y in (Y, -Y):
        model.fit(X, y)
        assert np.corrcoef(model.predict(X)[0], y)[0, 1] > 0.8


@pytest.mark.parametrize("name", MODELS)
def test_another_processors_rounding_gives_the_same_model(name):
    rng = np.random.default_rng(1)
    unseen = rng.random((200, 3))
    predictions = []
    for y in (Y, Y + rng.normal(0, 1e-15, len(Y))):
        model = surrogates.resolve(name)(np.random.default_rng(0))
        model.fit(X, y)
        predictions.append(model.predict(unseen))
    np.testing.assert_allclose(*predictions, atol=1e-6)


def test_the_tree_models_are_what_their_names_say():
    boosted, forest = (surrogates.resolve(name)() for name in MODELS[:2])
    boosted.fit(X, Y)
    forest.fit(X, Y)
    assert isinstance(boosted.booster, xgboost.Booster)
    assert boosted.booster.num_boosted_rounds() > 5
    assert len({tuple(tree.threshold) for tree in forest.trees}) > 5


@pytest.mark.parametrize("name", MODELS)
def test_a_long_history_is_learnt_too(name):
    points = np.random.default_rng(0).random((1500, 3))
    truth = np.sin(5 * points[:, 0]) + points[:, 1]
    model = surrogates.resolve(name)(np.random.default_rng(0))
    model.fit(points[:1200], truth[:1200])
    assert np.corrcoef(model.predict(points[1200:])[0], truth[1200:])[0, 1] > 0.95


def test_a_prior_moves_a_models_quantiles_and_keeps_their_shape():
    class Skewed:
        def fit(self, X, y):
            pass

        def predict_quantiles(self, X, levels):
            return np.tile(-np.log1p(-levels), (len(X), 1))

    model = build_model(Skewed, {}, 0, (), Aids(Prior(bowl=2.0)))
    model.fit(X, (Y - Y.mean()) / Y.std())
    centre, corner = predict(model, np.array([[0.5] * 3, [1.0] * 3])).quantiles
    np.testing.assert_allclose(corner - centre, 2.0)
    np.testing.assert_allclose(np.diff(centre), np.diff(-np.log1p(-LEVELS)))


@pytest.mark.parametrize("name", MODELS)
def test_a_plain_models_own_spread_is_wider_between_the_data(name):
    model = build_model(surrogates.resolve(name), {}, 0, (), Aids(NONE, OWN))
    model.fit(X, Y)
    at_data, between = (model.predict(points)[1] for points in (X, np.random.default_rng(1).random((300, 3))))
    assert at_data.min() > 0
    assert between.mean() > 1.3 * at_data.mean()


@pytest.mark.parametrize("renamed", [False, True])
def test_the_shortcut_in_the_training_loop_changes_no_model(renamed):
    class Renamed(xgboost.Booster):
        """As after a release in which the private method has another name, so that nothing calls the shortcut."""

        def update(self, matrix, step):
            vars(self).pop("_assign_dmatrix_features", None)
            super().update(matrix, step)

    matrix = xgboost.DMatrix(X, Y)
    booster = (Renamed if renamed else xgboost.Booster)({"nthread": 1}, [matrix])
    add_rounds(booster, matrix, 5)
    np.testing.assert_array_equal(booster.predict(matrix), xgboost.train({"nthread": 1}, matrix, 5).predict(matrix))
    assert "_assign_dmatrix_features" not in vars(booster)
