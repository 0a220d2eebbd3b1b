import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

import surrogates
from surrogates.checks import examine


class Linear:
    def fit(self, X, y):
        self.model = LinearRegression().fit(X, y)

    def predict(self, X):
        return self.model.predict(X), np.ones(len(X))


class Column(Linear):
    def predict(self, X):
        return self.model.predict(X)[:, None], np.ones(len(X))


class SeedsOnly:
    def fit(self, X, y):
        self.members = [LinearRegression().fit(X, y) for _ in range(5)]

    def predict(self, X):
        votes = np.array([member.predict(X) for member in self.members])
        return votes.mean(axis=0), votes.std(axis=0)


def fitting(change):
    class Faulty(Linear):
        def fit(self, X, y):
            with np.errstate(all="ignore"):
                super().fit(*change(X, y))

    return Faulty


@pytest.mark.parametrize(
    "surrogate",
    [
        *("xgboost", "random-forest", "gaussian-process", "random-search", "xgboost-greedy", "skopt-gp-model"),
        *("sklearn.neighbors:KNeighborsRegressor", ExtraTreesRegressor(10), Linear),
    ],
)
def test_sound_surrogates_pass(surrogate):
    assert "repeatability" in surrogates.check(surrogate)


@pytest.mark.parametrize(
    ("name", "faulty"),
    [
        ("shapes", Column),
        ("finite output", fitting(lambda X, y: (X / X.std(axis=0), y))),
        ("positive spread", SeedsOnly),
        ("one point", fitting(lambda X, y: (X[1:], y[1:]))),
        ("duplicate points", fitting(lambda X, y: (np.unique(X, axis=0), y))),
        ("constant losses", fitting(lambda X, y: (X, y / y.std()))),
        ("repeatability", fitting(lambda X, y: (X, y + np.random.default_rng().normal(0, 0.01, len(y))))),
        ("inputs left unchanged", fitting(lambda X, y: (X, np.subtract(y, 1, out=y)))),
        ("learns an easy function", fitting(lambda X, y: (X, -y))),
    ],
)
def test_each_check_catches_its_fault(name, faulty):
    assert name in [finding.name for finding in examine(faulty) if finding.problem]
    with pytest.raises(AssertionError, match=f"{name}: .*\n?.*"):
        surrogates.check(faulty)


def test_an_optimiser_that_leaves_the_space_fails():
    class Outside:
        def ask(self):
            return {"x": 2.0, "count": 1, "colour": "red"}

        def tell(self, config, loss):
            pass

    with pytest.raises(AssertionError, match="legal proposals"):
        surrogates.check(Outside)


@pytest.mark.parametrize(
    "name", ["near_the_ends", "root_of_the_gap", "low_is_good", "nearest_trial", "round_the_best", "optimist"]
)
def test_sound_parts_pass(root, name):
    assert "repeatability" in surrogates.check(f"{root}/examples/parts.py:{name}")


@pytest.mark.parametrize("name", ["thompson", "pi", "log", "local", "centre-sobol", "design=random"])
def test_our_parts_pass(name):
    assert "repeatability" in surrogates.check(name)


@pytest.mark.parametrize(
    ("name", "faulty"),
    [
        ("shapes and values", lambda X: X),
        ("shapes and values", lambda count, dimensions, rng: rng.normal(size=(count, dimensions))),
        ("repeatability", lambda mean: np.random.default_rng().normal(-mean)),
        ("inputs left unchanged", lambda mean: np.negative(mean, out=mean)),
        ("distinct points", lambda count, leaders: leaders[[0] * count]),
        ("keeps the order", lambda losses: losses**2),
        ("positive spread", lambda X, seen: np.zeros(len(X))),
        ("prefers low losses", lambda mean, std: mean - std),
    ],
)
def test_each_check_of_a_part_catches_its_fault(name, faulty):
    assert name in [finding.name for finding in examine(faulty) if finding.problem]


def test_a_part_whose_kind_is_unclear_must_state_it():
    with pytest.raises(surrogates.InputError, match="Put its kind first"):
        surrogates.check(lambda y: y)
    assert "keeps the order" in surrogates.check(np.arcsinh, kind="transform")
    assert surrogates.check("prior=sklearn.linear_model:Ridge")
