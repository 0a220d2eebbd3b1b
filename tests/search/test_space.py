import ConfigSpace as CS
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bench
from bench.search.candidates import LocalCandidates
from bench.search.space import Space


def everything():
    space = CS.ConfigurationSpace()
    kind, depth = (CS.Categorical("kind", ["a", "b", "c"], weights=[6, 3, 1]), CS.Integer("depth", (1, 9), log=True))
    size, inner = CS.OrdinalHyperparameter("size", ["s", "m", "l"]), CS.Categorical("inner", [True, False])
    rate, leaf, either = (
        CS.Float("rate", (1e-6, 10), log=True),
        CS.Float("leaf", (-3, 3)),
        CS.Integer("either", (-2, 2)),
    )
    normal = CS.Float("normal", (0, 10), distribution=CS.Normal(7, 1))
    beta = CS.Integer("beta", (0, 100), distribution=CS.Beta(2, 8))
    space.add(kind, depth, size, inner, rate, leaf, either, normal, beta, CS.Constant("fixed", "yes"))
    space.add(CS.InCondition(inner, kind, ["a", "b"]), CS.NotEqualsCondition(leaf, inner, True))
    space.add(CS.OrConjunction(CS.EqualsCondition(either, depth, 3), CS.GreaterThanCondition(either, size, "m")))
    space.add(CS.ForbiddenAndConjunction(CS.ForbiddenEqualsClause(kind, "b"), CS.ForbiddenEqualsClause(size, "l")))
    return space


@given(st.integers(0, 10**6))
def test_samples_and_neighbours_are_legal_and_round_trip(seed):
    source, rng = everything(), np.random.default_rng(seed)
    space = Space(source)
    samples = space.sample(rng, 15)
    for vector in [*samples, *LocalCandidates(space.source).around(samples, rng, 15)]:
        config = space.decode(vector)
        assert {type(value) for value in config.values()} <= {int, float, str, bool}
        assert ("inner" in config) == (config["kind"] != "c")
        assert ("leaf" in config) == (config.get("inner") is False)
        assert ("either" in config) == (config["depth"] == 3 or config["size"] == "l")
        assert (config["kind"], config["size"]) != ("b", "l")
        assert space.clean(config) == config
        np.testing.assert_allclose(space.encode(config), vector, atol=1e-6)
        if "inner" in config:  # ConfigSpace itself disagrees between its vectors and its values otherwise
            np.testing.assert_allclose(CS.Configuration(source, config).get_array(), vector, atol=1e-6)
    features = space.features(samples)
    assert ((features >= 0) & (features <= 1)).all()


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e9), st.floats(0, 1))
def test_any_float_range_round_trips(low, width, position):
    space = Space(CS.ConfigurationSpace({"x": (low, low + width)}))
    config = space.decode(np.array([position]))
    assert space.clean(config) == config
    assert space.encode(config)[0] == pytest.approx(position, abs=1e-3)


def test_draws_follow_priors_and_weights():
    space = Space(everything())
    configs = [space.decode(vector) for vector in space.sample(np.random.default_rng(0), 3000)]
    assert np.mean([c["normal"] for c in configs]) == pytest.approx(7, abs=0.1)
    assert np.mean([c["beta"] for c in configs]) == pytest.approx(20, abs=1.5)
    assert np.mean([c["kind"] == "a" for c in configs]) == pytest.approx(0.6 / 0.9, abs=0.03)
    assert np.median([c["rate"] for c in configs]) == pytest.approx(10**-2.5, rel=0.5)


def test_the_ends_of_an_integer_range_are_as_likely_as_its_middle():
    space = Space(CS.ConfigurationSpace({"n": (1, 4)}))
    counts = np.unique(space.sample(np.random.default_rng(0), 4000), return_counts=True)[1]
    np.testing.assert_allclose(counts, 1000, rtol=0.1)


def test_inactive_parameters_have_one_encoding():
    space = Space(everything())
    config = space.decode(space.defaults) | {"kind": "c"}
    assert space.clean(config | {"inner": True, "leaf": 1.0}) == space.clean(config | {"inner": False, "leaf": -2.0})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate": 11}, "from 1e-06 to 10"),
        ({"depth": 2.5}, "whole number"),
        ({"kind": "z"}, "one of"),
        ({"raet": 1}, "'rate'"),
        ({"kind": "b", "size": "l"}, "forbids"),
    ],
)
def test_illegal_configurations_are_named(change, message):
    space = Space(everything())
    with pytest.raises(bench.InputError, match=message):
        space.clean(space.decode(space.defaults) | change)
