"""Steps, bounds, choices and aliases in spaces."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.search.space import Space
from bench.tasks.spaces.files import make_space


def drawn(space, count=300):
    optimizer = bench.Optimizer(
        make_space({"x": space, "y": (0.0, 1.0)} if isinstance(space, dict) else space), "random-search"
    )
    return Counter(optimizer.ask()["x"] for _ in range(count))


def old_file(write, **entry):
    other = {"name": "y", "type": "uniform_float", "lower": 0.0, "upper": 1.0, "default": 0.5}
    return write("s.json", json.dumps({"hyperparameters": [{"name": "x"} | entry, other]}))


@pytest.mark.parametrize(
    ("kind", "low", "high", "step", "values"),
    [
        ("int", 16, 64, 16, [16, 32, 48, 64]),
        ("float", 0.0, 0.3, 0.1, [0.0, 0.1, 0.2, 0.3]),
        ("int", 1, 8, 3, [1, 4, 7]),
    ],
)
def test_steps_work_in_older_files_and_inline(write, kind, low, high, step, values):
    file = old_file(write, type=f"uniform_{kind}", lower=low, upper=high, q=step, default=low)
    for space in (file, {"low": low, "high": high, "step": step}):
        assert repr(sorted(drawn(space))) == repr(values)
    assert bench.build_task({"objective": len, "space": file}).misread_before == ["It dropped the step of x."]


def test_a_step_keeps_the_log_scale_and_the_prior(write):
    on_log_scale = drawn({"low": 8, "high": 800, "step": 8, "log": True})
    assert 0.45 < sum(count for value, count in on_log_scale.items() if value <= 80) / 300 < 0.65
    normal = drawn(old_file(write, type="normal_float", mu=2.0, sigma=0.5, lower=0.0, upper=10.0, q=0.5))
    assert sum(normal[value] for value in (1.5, 2.0, 2.5)) / 300 > 0.8


def test_an_older_files_probabilities_are_kept(write):
    assert drawn(old_file(write, type="categorical", choices=["a", "b"], probabilities=[0.9, 0.1]))["a"] > 250


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"low": 1e-15, "high": 1e-3, "log": True}, "would round to 0"),
        ({"low": 1.5e-13, "high": 1e-3}, "keeps 13 decimals"),
        ({"low": 0.0, "high": float("inf")}, "finite"),
        ({"low": 0.0, "high": 1e308}, "only up to"),
        ({"low": 0, "high": 2**64}, "only up to 2"),
        ({"low": 0.0, "high": 1.0, "step": 0}, "above 0"),
        ({"low": 0.0, "high": 1.0, "step": 1e-9}, "1,000,000,001 values"),
        ({"choices": [1, 2], "step": 1}, "either the choices or a range"),
        ([1, 1.0, "sqrt"], "cannot tell apart"),
    ],
)
def test_what_configspace_cannot_hold_is_refused_with_the_cause(entry, message):
    with pytest.raises(bench.InputError, match=message):
        make_space({"x": entry})


def test_bounds_are_checked_in_every_kind_of_file(write):
    json_file = old_file(write, type="uniform_float", lower=1e-15, upper=1.0)
    for file in (json_file, write("a.pcs", "x [1e-15, 1] [0.1]l"), write("b.pcs", "x real [1e-15, 1] [0.1] log")):
        with pytest.raises(bench.InputError, match="keeps 13 decimals"):
            make_space(file)
    with pytest.raises(bench.InputError, match="13 decimals"):
        make_space({"x": (1e-16, 1e-15)})


def test_aliases_work_until_they_expand_past_the_limit(write):
    def aliased(depth):
        lines = [f"a{n}: &a{n} [{','.join([f'*a{n - 1}' if n else '1'] * 9)}]" for n in range(depth + 1)]
        return write("s.yaml", "\n".join([*lines, f"hyperparameters: [{{type: constant, name: x, value: *a{depth}}}]"]))

    assert make_space(aliased(0))["x"].value == [1] * 9
    for file in (aliased(12), write("loop.yaml", "hyperparameters: &a [*a]")):
        with pytest.raises(bench.InputError, match="aliases expand"):
            make_space(file)


@pytest.mark.parametrize("out", [None, "stored"])
def test_dicts_lists_and_tuples_are_choices(out):
    choices, seen = [{0: 1, 1: 5}, [1, 2], ((3, 4), 5), "balanced"], []

    def loss(config):
        seen.append(repr(config["w"]))
        return choices.index(config["w"])

    for trials in (3, 4):
        found = bench.minimize(loss, {"w": choices}, "random-search", trials, out=out)
    assert (found.best_config, set(seen)) == ({"w": {0: 1, 1: 5}}, set(map(repr, choices)))
    assert found.trials["loss"].notna().all()


def test_changing_a_proposed_list_leaves_the_space_as_it_was():
    space = make_space({"layers": {"choices": [[8], [8, 4]]}})
    bench.Optimizer(space, "random-search").ask()["layers"].append(1)
    assert list(space["layers"].choices) == [[8], [8, 4]]


@pytest.mark.parametrize(("kind", "active"), [("GT", {48, 64}), ("LT", {16, 32})])
def test_a_condition_may_compare_a_stepped_parent_with_any_number(kind, active):
    parent = {"name": "a", "type": "uniform_int", "log": False, "lower": 16, "upper": 64, "default": 32, "q": 16}
    child = {"name": "b", "type": "constant", "value": 1}
    condition = {"child": "b", "parent": "a", "type": kind, "value": 40}
    Path("s.json").write_text(json.dumps({"hyperparameters": [parent, child], "conditions": [condition]}))
    space = Space(make_space("s.json"))
    assert {config["a"] for config in map(space.decode, space.listing) if "b" in config} == active


@pytest.mark.parametrize("entry", [range(1, 10, 4), {"low": np.int64(1), "high": np.int64(9), "step": np.int64(4)}])
def test_a_step_may_come_from_python(entry):
    assert list(make_space({"a": entry})["a"].sequence) == [1, 5, 9]


@pytest.mark.parametrize(
    ("entry", "cause"), [({"low": 1, "high": 9, "log": "false"}, "without quotes"), ({"choices": "a,b"}, "a list")]
)
def test_text_is_no_truth_value_and_no_list(entry, cause):
    with pytest.raises(bench.InputError, match=cause):
        make_space({"a": entry})


def test_the_end_of_a_pcs_line_is_never_ignored():
    Path("s.pcs").write_text("a real [1, 100] [10] LOG\n")
    with pytest.raises(bench.InputError, match="ends with 'LOG'"):
        make_space("s.pcs")


def test_nan_as_a_choice_is_found_again():
    space = Space(make_space({"a": {"choices": [1.0, float("nan")]}}))
    assert space.encode(json.loads('{"a": NaN}')).tolist() == [1]
