import numpy as np
import pytest
from scipy.spatial.distance import pdist

import bench
from bench.search.pending import discounted
from surrogates.contract import LEVELS, Prediction


def loss(config):
    return (config["x"] - 0.2) ** 2 + (config["y"] - 0.7) ** 2


@pytest.mark.parametrize("told", [6, 25])
@pytest.mark.parametrize(
    "surrogate", ["gaussian-process", "random-forest", "xgboost", "sklearn.linear_model:BayesianRidge"]
)
def test_trials_that_are_asked_for_together_lie_apart(square, surrogate, told):
    for seed in range(3):
        optimizer = bench.Optimizer(square, surrogate, seed)
        for _ in range(told):
            optimizer.tell(config := optimizer.ask(), loss(config))
        assert pdist([list(optimizer.ask().values()) for _ in range(4)]).min() > 0.02


def test_only_what_lies_beside_a_pending_trial_is_discounted():
    quantiles = np.tile(LEVELS - 2.5, (2, 1))
    prediction = Prediction(np.full(2, -2.0), np.ones(2), quantiles)
    result = discounted(prediction, np.array([[0.1, 0.1], [0.9, 0.9]]), np.array([[0.1, 0.1]]), best=-1.0)
    np.testing.assert_allclose(result.mean, [-1, -2])
    np.testing.assert_allclose(result.std, [0, 1], atol=1e-6)
    np.testing.assert_allclose(result.quantiles, [np.full(len(LEVELS), -1), quantiles[1]], atol=1e-6)


@pytest.mark.parametrize("surrogate", ["gaussian-process", "xgboost"])
def test_a_pending_start_is_not_proposed_again(square, surrogate):
    centre = bench.Optimizer(square, surrogate).ask()
    optimizer = bench.Optimizer(square, surrogate, start=[centre])
    assert [optimizer.ask() for _ in range(4)].count(centre) == 1
