"""A result is never a parameter, an unfinished row is never a score, and settings that differ stay different."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench

RNG = np.random.default_rng(0)
RATE, DEPTH = 10 ** RNG.uniform(-4, 0, 30), RNG.integers(2, 6, 30)
LOSS, OTHER = np.r_[0.0, 1 + RNG.random(29)], RNG.random(30)  # the first row did not finish
NAMES = [f"run-{number}" for number in range(30)]


def states(bad, good):
    return [bad] + [good] * 29


def task_of(table, score, saved=True, **given):
    if saved:
        pd.DataFrame(table).to_csv("t.csv", index=False)
    return bench.build_task({"table": "t.csv" if saved else pd.DataFrame(table), "score": score} | given)


EXPORTS = {
    "MLflow": {"run_id": NAMES, "status": states("FAILED", "FINISHED"), "metrics.loss": LOSS, "metrics.q": OTHER}
    | {"params.rate": RATE.astype(str), "params.depth": DEPTH.astype(str), "params.data": "iris", "tags.x": DEPTH},
    "MLflow's page": {"Duration": "1.5min", "Run ID": NAMES, "Source Type": "LOCAL", "User": ["a", "b"] * 15}
    | {"Status": states("KILLED", "FINISHED"), "rate": RATE, "depth": DEPTH, "loss": LOSS, "q": OTHER},
    "Ray Tune": {"loss": LOSS, "q": OTHER, "done": False, "training_iteration": states(1, 8), "trial_id": NAMES}
    | {"time_total_s": 90, "config/rate": RATE, "config/depth": DEPTH},
    "Ray Tune, with epochs": {"loss": LOSS, "done": True, "training_iteration": np.r_[1, DEPTH[1:]]}
    | {"config/rate": RATE, "config/depth": DEPTH},
    "Ray Tune's last results": {"loss": LOSS, "done": states(False, True), "training_iteration": 1}
    | {"config/rate": RATE, "config/depth": DEPTH},
    "Ax": {"trial_index": range(30), "arm_name": NAMES, "trial_status": states("EARLY_STOPPED", "COMPLETED")}
    | {"generation_node": ["Sobol", "MBM"] * 15, "q": OTHER, "loss": LOSS, "rate": RATE, "depth": DEPTH},
    "Weights & Biases' page": {"Name": NAMES, "State": states("crashed", "finished"), "User": ["a", "b"] * 15}
    | {"Created": "2024-01-31", "Runtime": 90, "rate": RATE, "depth": DEPTH, "_step": DEPTH * 9, "loss": LOSS},
    "Weights & Biases": {
        "summary": [{"q": 1.0}] + [{"loss": float(loss), "q": np.nan, "_runtime": 90} for loss in LOSS[1:]],
        "config": [{"rate": float(rate), "depth": int(depth)} for rate, depth in zip(RATE, DEPTH, strict=True)],
        "name": NAMES,
    },
    "Optuna": {"number": range(30), "values_loss": LOSS, "values_q": OTHER, "params_rate": RATE}
    | {"params_depth": DEPTH, "user_attrs_x": OTHER, "state": states("TrialState.PRUNED", "TrialState.COMPLETE")},
    "successive halving": {"iter": states(0, 1), "n_resources": states(20, 60), "param_rate": RATE}
    | {"param_depth": DEPTH, "loss": LOSS},
    "prefixes": {"hp_rate": RATE, "hp_depth": DEPTH, "metric_loss": states(np.nan, 0) + LOSS, "metric_q": OTHER},
    "by hand": {"rate": RATE, "depth": DEPTH, "loss": ["crashed", *LOSS[1:]], "run status": states("oom", "ok")},
}


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("writer", EXPORTS)
def test_an_export_gives_its_parameters_and_its_finished_rows(writer, saved):
    task = task_of(EXPORTS[writer], "loss", saved)
    rate, depth = (next(p for name, p in task.space.items() if name.endswith(end)) for end in ("rate", "depth"))
    assert (len(task.space), rate.log, depth.upper) == (2, True, 5)
    assert task.anchors[0] == pytest.approx(LOSS[1:].min())
    assert np.isnan(task.objective.scores).tolist() == states(True, False)
    assert set(task.objective.costs[1:]) <= {0, 90}


@pytest.mark.parametrize(
    ("name", "cells"), [("f1", OTHER), ("valRMSE", OTHER), ("fit time", OTHER), ("param_count", OTHER), ("q", LOSS**2)]
)
def test_what_looks_measured_stops_a_table_without_marks(name, cells):
    table = {"rate": RATE, "depth": DEPTH, name: cells, "loss": LOSS}
    with pytest.raises(bench.InputError, match=f"{name} may be measured.*--parameter rate --parameter depth$"):
        task_of(table, "loss")
    named = task_of(table, "loss", parameters=["rate", "depth"])
    assert (set(named.space), name in named.misread_before[0]) == ({"rate", "depth"}, True)


def test_what_varies_beside_a_full_grid_is_measured():
    with pytest.raises(bench.InputError, match="q may be measured"):
        task_of({"a": np.arange(30) % 5, "b": np.arange(30) % 6, "q": OTHER, "loss": LOSS}, "loss")


def test_settings_with_the_names_of_results_do_not_stop_it():
    table = {"loss_weight": RATE, "train_batch_size": DEPTH, "precision": [16, 32] * 15, "metric": ["l1", "l2"] * 15}
    task = task_of(table | {"error": LOSS}, "error")
    assert (set(task.space), list(task.misread_before)) == (set(table), [])


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("settings", [[1, 1.0, "sqrt"], [1, 1.0, 0.5], ["3.1", "3.10", "3.9"], ["01", "1", "2"]])
def test_settings_that_differ_stay_different(settings, saved):
    table = {"x": pd.Series(settings * 2, dtype=object), "depth": [2, 2, 2, 4, 4, 4], "loss": np.arange(6.0)}
    task = task_of(table, "loss", saved)
    assert (set(task.space["x"].choices), len(task.objective.scores)) == (set(map(str, settings)), 6)
    assert task.misread_before


def test_scikit_learns_dicts_tell_1_from_1_point_0_where_its_column_does_not():
    params = [{"max_features": value} for value in (1, 1.0, 0.5)]
    table = {"param_max_features": [1.0, 1.0, 0.5], "params": params, "mean_test_score": [0.6, 0.9, 0.8]}
    assert task_of(table, "mean_test_score", maximize=True).anchors[0] == 0.9


def test_a_number_that_two_programs_wrote_differently_is_one_setting():
    task = task_of({"x": ["2", "2.0", "0.001", "1e-3"], "loss": [1, 3, 5, 7]}, "loss")
    assert task.objective.scores.tolist() == [2, 6]


def test_settings_below_configspaces_precision_stay_apart():
    assert len(task_of({"eps": [1e-16, 1e-15, 1e-8], "loss": [1, 2, 3]}, "loss").objective.scores) == 3


@pytest.mark.parametrize("cells", [DEPTH, RATE])
def test_a_stray_word_among_a_parameters_numbers_is_named(cells):
    table = {"x": [*cells[:7], "oops", *cells[8:]], "kind": ["a", "b"] * 15, "loss": LOSS}
    with pytest.raises(bench.InputError, match="row 9 has 'oops'"):
        task_of(table, "loss")
    assert "oops" in task_of(table, "loss", categorical="x").space["x"].choices


def test_a_frames_index_holds_parameters():
    frame = pd.DataFrame({"rate": RATE, "depth": DEPTH, "loss": LOSS}).set_index("rate")
    assert set(task_of(frame, "loss", saved=False).space) == {"rate", "depth"}


def test_a_stated_space_finds_its_choices_by_spelling_value_or_json():
    space = {"code": ["1", "01"], "share": {"choices": [0.5, 1.0]}, "layers": {"choices": [(8,), (8, 4)]}}
    table = {"code": ["01", "1"], "share": ["0.50", "1"], "layers": ["[8, 4]", "(8,)"], "loss": [1, 2]}
    replay = task_of(table, "loss", space=space).objective
    assert replay.config(0) == {"code": "01", "share": 0.5, "layers": (8, 4)}
    assert replay.config(1) == {"code": "1", "share": 1.0, "layers": (8,)}


def test_a_parameter_without_the_others_prefix_is_never_averaged_away():
    table = {"hp_a": np.arange(30) % 5, "hp_b": np.arange(30) % 3, "kind": ["x", "y"] * 15, "metric_loss": LOSS}
    with pytest.raises(bench.InputError, match=r"kind has no prefix.*--parameter kind"):
        task_of(table, "metric_loss")
    assert set(task_of({"config_type": DEPTH, "rate": RATE, "loss": LOSS}, "loss").space) == {"config_type", "rate"}


def test_optunas_two_levels_of_names_are_read():
    table = {("value", ""): LOSS, ("params", "rate"): RATE, ("user_attrs", "q"): OTHER}
    assert list(task_of(table, "value", saved=False).space) == ["params_rate"]


def test_a_line_of_spaces_is_no_configuration():
    Path("t.csv").write_text("x,loss\n0.5,1\n   \n0.7,2\n")
    assert bench.build_task({"table": "t.csv", "score": "loss"}).objective.scores.tolist() == [1, 2]


ENDINGS = {
    "exit_code": states(137, 0),
    "error": states("out of memory", None),
    "result": states("failed", "ok"),
    "diverged": states(True, False),
}


@pytest.mark.parametrize("prefix", ["", "hp_"])
@pytest.mark.parametrize("name", ENDINGS)
def test_any_column_that_says_how_a_trial_ended_is_heeded(name, prefix):
    task = task_of({f"{prefix}rate": RATE, f"{prefix}depth": DEPTH, name: ENDINGS[name], "loss": LOSS}, "loss")
    assert (len(task.space), np.isnan(task.objective.scores).tolist()) == (2, states(True, False))


def test_a_state_in_codes_is_not_guessed():
    with pytest.raises(bench.InputError, match="status holds codes such as 2 and 1"):
        task_of({"params_rate": RATE, "status": states(2, 1), "loss": LOSS}, "loss")


@pytest.mark.parametrize(
    "table",
    [
        {"arm_name": NAMES, "depth": DEPTH, "loss": LOSS, "rate": RATE, "trial_index": range(30)},
        {"Value": OTHER, "Param rate": RATE, "Param depth": DEPTH, "loss": LOSS},
        {"p:rate": RATE, "p:depth": DEPTH, "m:size": OTHER, "loss": LOSS},
        {"param_rate": RATE, "param_m": DEPTH, "loss": LOSS},
        {"rate": RATE, "depth": DEPTH, "_step": DEPTH * 9, "_timestamp": OTHER, "loss": LOSS},
        {"loss": LOSS, "q": OTHER, "training_iteration": 1, "config": [{"a": i, "b": i % 3} for i in range(30)]},
    ],
    ids=["Ax, sorted", "Optuna's dashboard", "DeepHyper", "a short name", "a W&B summary", "Ray Tune's dicts"],
)
def test_other_shapes_of_exports_give_their_two_parameters(table):
    assert len(task_of(table, "loss").space) == 2


def test_rows_of_several_metrics_are_not_averaged():
    table = {"metric_name": ["loss", "size"] * 15, "mean": LOSS, "rate": RATE[:15].repeat(2)}
    with pytest.raises(bench.InputError, match="several metrics, such as loss and size"):
        task_of(table, "mean")


BOWL = (np.log10(RATE) + 2) ** 2


@pytest.mark.parametrize(
    "table",
    [
        {"rate": RATE, "depth": DEPTH, "loss": LOSS, "q": OTHER},
        {"lr": RATE, "depth": DEPTH, "q": BOWL + 0.5 * OTHER, "loss": BOWL + 0.5 * OTHER[::-1]},
        {"lr": RATE, "depth": DEPTH, "q": DEPTH + 0.5 * OTHER, "loss": LOSS},
    ],
    ids=["after the score", "follows the score", "follows a parameter"],
)
def test_a_result_with_a_neutral_name_stops_a_table_without_marks(table):
    with pytest.raises(bench.InputError, match=": q may be measured"):
        task_of(table, "loss")


@pytest.mark.parametrize("order", ["p q loss", "loss p q", "a loss p q"])
def test_a_parameter_that_nearly_decides_the_score_does_not_stop_it(order):
    table = {"a": DEPTH, "p": RATE, "q": OTHER, "loss": OTHER + 0.5 * LOSS}
    assert len(task_of({name: table[name] for name in order.split()}, "loss").space) == order.count(" ")


def test_a_usual_parameter_beside_prefixed_ones_is_not_dropped():
    with pytest.raises(bench.InputError, match="--parameter hp_b --parameter learning_rate"):
        task_of({"hp_a": OTHER, "hp_b": DEPTH, "learning_rate": RATE, "loss": LOSS}, "loss")


@pytest.mark.parametrize("kind", [float, str])
def test_a_stray_word_in_a_frames_first_column_is_named(kind):
    table = {"rate": ["oops", *map(kind, RATE[1:])], "depth": DEPTH, "loss": LOSS}
    with pytest.raises(bench.InputError, match="row 1 has 'oops'"):
        task_of(table, "loss", saved=False)


def test_a_range_that_parquet_holds_as_text_is_not_dropped():
    pd.DataFrame({"rate": RATE.astype(str), "depth": DEPTH, "loss": LOSS}).to_parquet("t.parquet")
    assert bench.build_task({"table": "t.parquet", "score": "loss"}).space["rate"].log


@pytest.mark.parametrize("prefix", ["", "hp_", "params_"])
def test_versions_that_could_be_dates_are_settings(prefix):
    table = {f"{prefix}python": ["3.10.12", "3.11.10"] * 2, f"{prefix}depth": [2, 2, 4, 4], "loss": [1, 2, 3, 4]}
    assert task_of(table, "loss").space[f"{prefix}python"].choices == ("3.10.12", "3.11.10")
