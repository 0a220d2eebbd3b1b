"""The names of families, the tabular benchmarks and BBOB."""

import pickle
import tomllib

import hpo_benchmarks
import ioh
import numpy as np
import pytest

import bench
from bench.cli.main import app
from bench.study.members import identity
from bench.tasks.families import anchors, members, tabular, yahpo_files
from bench.tasks.families.datasets import LCBENCH_DATASETS, openml_dataset
from bench.tasks.families.scenarios import SCENARIOS
from bench.tasks.registry import SUITES, TASKS
from surrogates import catalogue


@pytest.mark.parametrize(
    ("name", "source", "best"),
    [
        pytest.param("fcnet/protein_structure", hpo_benchmarks.HPOLib, 0.22138, marks=pytest.mark.slow),
        ("hpobench/kc1", hpo_benchmarks.HPOBench, 0.85244),
        ("nasbench-201/cifar10", hpo_benchmarks.NASBench201, 91.60667),
    ],
)
def test_a_tabular_score_is_the_mean_of_the_repeats_that_the_package_draws(name, source, best):
    task, theirs = bench.build_task(name), source(name.partition("/")[2], seed=0)
    for vector in task.encoding.sample(np.random.default_rng(0), 3):
        config = task.encoding.decode(vector)
        draws = [theirs(config)[task.metric] for _ in range(400)]
        assert task.objective(config) == pytest.approx(np.mean(draws), abs=4 * np.std(draws) / 20 + 1e-9)
    assert task.maximize == (theirs.directions[task.metric] == "maximize")
    assert task.anchors[0] == pytest.approx(best, abs=1e-5)
    assert len(pickle.dumps(task.objective)) < 300
    assert task.credit


def test_the_tabular_suite_has_every_dataset():
    everything = [f"{name}/{d}" for name, b in tabular.BENCHMARKS.items() for d in b.source.available_dataset_names]
    assert sorted(SUITES.resolve("tabular").tasks) == sorted(everything)


@pytest.mark.parametrize(("function", "dimensions"), [(1, 2), (8, 5), (24, 12)])
def test_bbob_reaches_its_floor_at_the_known_optimum(function, dimensions):
    task, optimum = bench.build_task(f"bbob/{function}/{dimensions}"), ioh.get_problem(function, 1, dimensions).optimum
    objective = pickle.loads(pickle.dumps(task.objective))
    assert objective(dict(zip(task.space, optimum.x, strict=True))) == pytest.approx(task.anchors[0])
    assert task.anchors[0] == optimum.y < task.anchors[1]


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("bbob/8/5", "4f53cda18c99a916876fad3a"),
        ("nasbench-201/cifar100", "4f53cda18c63f4dff9f3d221"),
        ("svm/housing", "4f53cda18c4feff79fb50f4d"),
    ],
)
def test_identities_stay_so_that_published_runs_and_baselines_hold(name, known):
    assert identity(bench.build_task(name)) == known


@pytest.mark.parametrize(
    ("name", "message"),
    [
        *((f"bbob/{wrong}", "bbob/FUNCTION/DIMENSIONS") for wrong in ("8", "25/5", "8/1", "8/101", "08/5", "8/5/1")),
        ("lcbench", "such as lcbench/3945"),
        ("lcbnch/3945", "Did you mean 'lcbench'"),
        ("fcnet/protein", "Did you mean 'protein_structure'"),
        ("svm/iris", "--data and --learner svm"),
    ],
)
def test_a_wrong_name_says_what_to_write(name, message):
    with pytest.raises(bench.InputError, match=message):
        bench.build_task(name)


@pytest.mark.parametrize(
    ("name", "extra"), [("lcbench/3945", "yahpo"), ("bbob/1/2", "bbob"), ("hpobench/car", "tabular")]
)
def test_a_missing_extra_gives_its_install_command(name, extra, monkeypatch):
    monkeypatch.setattr(catalogue, "find_spec", lambda module: None)
    with pytest.raises(bench.InputError, match=rf'pip install "\S+\[{extra}\]"'):
        bench.build_task(name)


def test_a_registered_name_may_hold_a_slash(bowl, monkeypatch):
    monkeypatch.setattr(TASKS, "_registered", {})
    for name in ("svm/wine", "team/bowl", "bbob"):
        bench.register_task(name)(bowl)
        assert bench.build_task(name).objective is bowl.objective


def test_list_shows_each_family_on_one_line(capsys):
    app(["list"], standalone_mode=False)
    shown = capsys.readouterr().out
    assert all(shown.count(f"  {family}/") == 1 for family in members.FAMILIES)
    assert len(shown.splitlines()) < 130
    app(["list", "--family", "lcbench"], standalone_mode=False)
    assert capsys.readouterr().out.split() == SUITES.resolve("lcbench").tasks


def test_each_scenario_s_space_and_codes_have_a_checksum():
    assert {f"{name}/{file}" for name in SCENARIOS for file in yahpo_files.FILES[:2]} < yahpo_files.checksums().keys()


def test_the_shipped_anchors_belong_to_the_pinned_models():
    model = yahpo_files.checksums()["lcbench/model.onnx"]
    assert {*members.LEARNERS, *(f"{name}-{model[:12]}" for name in members.LCBENCH)} < anchors.shipped().keys()


def dataset_of(name):
    family, _, member = name.partition("/")
    if family not in SCENARIOS:
        return bench.build_task(name).dataset or name
    return (
        member
        if family == "nb301"
        else openml_dataset(LCBENCH_DATASETS[int(member)] if family == "lcbench" else int(member))
    )


@pytest.mark.slow
def test_no_development_task_shares_a_dataset_with_a_held_out_one(root):
    claimed, developed = (
        tomllib.loads((root / f"results/field/{file}.toml").read_text("utf-8"))["tasks"]
        for file in ("study", "development")
    )
    assert not set(map(dataset_of, developed)) & set(map(dataset_of, [*claimed, *members.YAHPO_SO]))
