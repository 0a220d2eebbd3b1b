import math
from collections import Counter

import ConfigSpace as CS
import pandas as pd
import pytest

import bench
from bench.core import Exhausted, Fidelity
from bench.peers.halving import Asha, rung_fidelities
from bench.tasks.building import build_task


def epochs(square, full, loss=lambda config, fidelity: config["x"], **more):
    return bench.Task("epochs", loss, square, fidelity=(1, full), resumes=True, **more)


@pytest.mark.parametrize(
    ("lowest", "full", "whole", "expected"),
    [
        (1, 52, True, [2, 6, 17]),
        (1, 243, True, [1, 3, 9, 27, 81]),  # log(243, 3) falls just short of 5
        (0.1, 0.9, False, [0.1, 0.3]),
        (5, 10, True, []),
    ],
)
def test_rungs_count_down_from_the_full_fidelity(lowest, full, whole, expected):
    *lower, top = rung_fidelities(Fidelity(lowest=lowest, full=full, whole=whole), 3)
    assert (lower, top) == (pytest.approx(expected), None)


def test_hyperband_runs_the_brackets_of_its_algorithm(square, search):
    # ceil(5 / (s + 1) * 3**s) configurations begin bracket s, and a third of each rung goes on.
    brackets = [[81, 27, 9, 3, 1], [34, 11, 3, 1], [15, 5, 1], [8, 2], [5]]
    expected = [
        level
        for sizes in brackets
        for level, size in zip([1, 3, 9, 27, None][-len(sizes) :], sizes, strict=True)
        for _ in range(size)
    ]
    trials = search(epochs(square, 81), "hyperband", trials=len(expected) + 1, evaluations=100)
    assert [trial.fidelity for trial in trials] == [*expected, 1]
    assert [trial.loss for trial in trials[81:108]] == sorted(trial.loss for trial in trials[:81])[:27]


@pytest.mark.parametrize("batch", [False, True])
def test_hyperbands_workers_never_wait_and_promote_what_one_worker_would(batch, square, search):
    task = epochs(square, 9)
    trials = search(task, "hyperband", evaluations=40, workers=8, batch=batch)
    if batch:
        assert set(list(Counter(trial.start for trial in trials).values())[:-1]) == {8}
    else:
        for trial in trials[8:]:
            assert (
                sum(other.start <= trial.start < other.end for other in trials) == 8 or trial.start == trials[-1].start
            )
    assert {trial.continues for trial in trials if trial.continues and trial.continues <= 9} == {
        trial.trial for trial in sorted(trials[:9], key=lambda trial: trial.loss)[:3]
    }


def test_a_bracket_goes_on_when_too_few_trials_succeed_to_fill_a_rung(square, search):
    task = epochs(square, 9, lambda config, fidelity: config["x"] if config["x"] < 0.2 else math.nan)
    trials = search(task, "hyperband", evaluations=5)
    successes = [trial for trial in trials[:9] if not trial.error]
    assert 0 < len(successes) < 3
    assert [trial.fidelity for trial in trials[9 : 10 + len(successes)]] == [*[3] * len(successes), None]


def test_asha_promotes_as_soon_as_a_trial_is_in_the_best_third(square):
    asha = Asha(square, seed=0, fidelity=Fidelity(lowest=1, full=9, whole=True))
    configs = [asha.ask()[0] for _ in range(6)]
    for config, loss in zip(configs[:2], (5.0, 4.0), strict=True):
        asha.tell(config, loss)
    assert asha.ask()[1] == 1
    asha.tell(configs[2], math.inf)
    assert asha.ask() == (configs[1], 3)
    assert asha.ask()[1] == 1
    asha.tell(configs[5], 3.0)
    assert asha.ask() == (configs[5], 3)


@pytest.mark.parametrize("baseline", ["asha", "hyperband"])
def test_a_small_space_is_evaluated_in_full_before_it_is_exhausted(baseline, search):
    seen = []

    def loss(config, fidelity):
        seen.append((config["k"], fidelity))
        return config["k"]

    task = bench.Task("small", loss, CS.ConfigurationSpace({"k": (1, 2)}), fidelity=(1, 27))
    with pytest.raises(Exhausted):
        search(task, baseline, evaluations=50, workers=4)
    assert sorted(seen) == [(k, fidelity) for k in (1, 2) for fidelity in (1, 3, 9, 27)]


def test_a_rung_that_a_table_lacks_costs_nothing_more(search):
    rows = [{"x": x / 100, "epoch": epoch, "loss": x / 100} for x in range(100) for epoch in (1, 10, 27)]
    task = build_task({"table": pd.DataFrame(rows), "score": "loss", "fidelity": "epoch", "resumes": True})
    trials = search(task, "hyperband", trials=37, evaluations=20)  # its rungs are 1, 3, 9 and 27
    assert [trial.fidelity for trial in trials] == [*[1] * 27, *[10] * 9, None]
    assert all(trial.continues for trial in trials[27:])


@pytest.mark.parametrize("baseline", ["asha", "hyperband"])
def test_a_pending_start_is_not_drawn_again_at_a_low_fidelity(baseline, search):
    task = epochs(CS.ConfigurationSpace({"x": [1, 2, 3, 4, 5]}), 9)
    start = [{"x": x} for x in (1, 2, 3, 4)]
    trials = search(task, baseline, options={"start": start}, trials=7, evaluations=9, workers=8)
    assert [trial.config["x"] for trial in trials] == [1, 2, 3, 4, 5, 5, 5]
