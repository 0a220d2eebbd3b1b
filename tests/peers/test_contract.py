"""What a user's own ask/tell class is given, and what it is refused."""

import math

import ConfigSpace as CS
import numpy as np
import pandas as pd
import pytest

import bench
import surrogates
from bench.core import EarlierTask, Exhausted
from bench.tasks.building import build_task
from surrogates.checks import examine
from surrogates.contract import ContractError


class Drawing:
    def __init__(self, space, seed):
        self.space = CS.ConfigurationSpace.from_serialized_dict(space.to_serialized_dict())
        self.space.seed(seed)

    def ask(self):
        return dict(self.space.sample_configuration())

    def tell(self, config, loss):
        pass


class Stubborn(Drawing):
    """Moves on only when it is told a result."""

    config = None

    def ask(self):
        self.config = self.config or super().ask()
        return self.config

    def tell(self, config, loss):
        self.config = None


def failed_checks(optimiser):
    return [finding.name for finding in examine(optimiser) if finding.problem]


def line_table():
    x = np.linspace(0, 1, 50)
    return build_task(
        {"table": pd.DataFrame({"x": x, "y": x, "seconds": 1 + 7 * x % 3}), "score": "y", "cost": "seconds"}
    )


def test_repeating_a_pending_proposal_is_an_error_in_a_run_and_in_the_checks(bowl, search):
    assert len(search(bowl, Stubborn, trials=5)) == 5
    for task in (bowl, line_table()):  # a table would move each repeat to another row
        with pytest.raises(ContractError, match=r"Stubborn.ask proposed .* already pending.*ask\(self, pending\)"):
            search(task, Stubborn, trials=5, workers=2)
    assert failed_checks(Stubborn) == ["pending trials"]


def test_a_repeat_by_chance_is_asked_for_again_until_the_space_is_all_pending():
    optimizer = bench.Optimizer(CS.ConfigurationSpace({"k": (1, 4)}), Drawing)
    assert sorted(optimizer.ask()["k"] for _ in range(4)) == [1, 2, 3, 4]
    with pytest.raises(Exhausted):
        optimizer.ask()


def test_tell_gets_back_what_was_asked_and_ask_gets_what_is_pending(search):
    answers, sizes = [], []

    class Tracking(Drawing):
        def ask(self, pending):
            sizes.append(len(pending))
            answers.append([super().ask(), None])
            return answers[-1][0]

        def tell(self, config, loss, asked):
            for answer in answers:
                if answer[0] is asked:
                    answer[1] = config

    options = {"start": [{"x": 0.0}], "design": "sobol", "initial": 2}
    trials = search(line_table(), Tracking, trials=12, workers=3, options=options)
    assert sorted(trials, key=lambda trial: trial.end) != trials
    assert [row for _, row in answers] == [trial.config for trial in trials[2:]]
    assert sizes[0] == max(sizes) == 2


def test_losses_and_violations_have_their_signs_set(square, search):
    told = []

    class Several(Drawing):
        supports = ("several objectives", "limits")

        def tell(self, config, loss, losses, violations):
            told.append((loss, losses, violations))

    results = iter([{"a": 1.0, "b": 2.0, "c": 5.0}, {"a": 1.0, "b": math.nan, "c": 5.0}])
    goals = {"scores": ["a", "b"], "maximize": ["a"], "at_most": {"c": 3}, "at_least": {"b": 1.5}}
    search(bench.Task("two", lambda config: next(results), square, **goals), Several, trials=2)
    assert told == [(-1, [-1, 2], [2, -0.5]), (math.inf, [math.inf] * 2, [math.inf] * 2)]


def test_a_second_argument_called_losses_is_still_the_loss(bowl, search):
    told = []

    class Plural(Drawing):
        def tell(self, configs, losses):
            told.append(losses)

    assert [trial.loss for trial in search(bowl, Plural, trials=2)] == told


def asking_for(*levels):
    class Scripted(Drawing):
        supports = ("fidelities",)
        told = []  # noqa: RUF012

        def ask(self):
            return {"x": 0.5, "y": 0.5}, levels[len(self.told)]

        def tell(self, config, loss, fidelity):
            self.told.append(fidelity)

    return Scripted


def test_a_configuration_that_is_asked_for_at_a_higher_fidelity_goes_on(square, search):
    task = bench.Task("epochs", lambda config, fidelity: 1 / fidelity, square, fidelity=(1, 9), resumes=True)
    scripted = asking_for(2.2, 4, 9, 3, 1, None)
    trials = search(task, scripted, trials=6, evaluations=9)
    assert [trial.continues for trial in trials] == [None, 1, 2, None, None, 5]
    assert scripted.told == [2, 4, 9, 3, 1, 9]
    for level in (0, 10, math.nan, "3"):
        with pytest.raises(ContractError, match=r"Scripted.ask proposed the fidelity .* from 1 to 9"):
            search(task, asking_for(level), evaluations=9)
    with pytest.raises(ContractError, match="no fidelities"):
        search(task, asking_for(3), trials=1)


def test_earlier_tasks_come_as_configurations_and_losses(bowl, search):
    given = []

    class Warm(Drawing):
        supports = requires = ("earlier tasks",)

        def __init__(self, space, seed, earlier):
            super().__init__(space, seed)
            given.append(earlier)

    old = EarlierTask(name="old", vectors=np.array([[0.25, 0.5], [1.0, 0.0]]), losses=np.array([3.0, math.inf]))
    search(bowl, Warm, trials=1, earlier=[old])
    assert given == [[[({"x": 0.25, "y": 0.5}, 3.0), ({"x": 1.0, "y": 0.0}, math.inf)]]]
    with pytest.raises(bench.InputError, match="Warm cannot run without earlier tasks"):
        search(bowl, Warm, trials=1)


class NeverFull(Drawing):
    supports = ("fidelities",)

    def __init__(self, space, seed, fidelity):
        super().__init__(space, seed)
        self.level = fidelity and fidelity.lowest

    def ask(self):
        return super().ask(), self.level


class OneLossOnly(Drawing):
    supports = ("several objectives", "limits")

    def tell(self, config, loss, losses):
        (self.loss,) = losses


class NoFailures(Drawing):
    supports = ("limits", "earlier tasks")

    def __init__(self, space, seed, earlier):
        super().__init__(space, seed)
        self.ranks = [round(loss) for trials in earlier for _, loss in trials]

    def tell(self, config, loss, violations):
        self.excess = list(map(round, violations))


@pytest.mark.parametrize(
    ("optimiser", "expected"),
    [
        (Drawing, []),
        (NeverFull, ["fidelities"]),
        (OneLossOnly, ["several objectives"]),
        (NoFailures, ["limits", "earlier tasks"]),
    ],
)
def test_each_mode_that_an_optimiser_claims_is_checked(optimiser, expected):
    assert failed_checks(optimiser) == expected


@pytest.mark.parametrize(
    ("name", "last"), [("random-search", "limits"), ("asha", "fidelities"), ("hyperband", "fidelities")]
)
def test_our_baselines_pass_the_checks_of_their_modes(name, last):
    assert surrogates.check(name)[-1] == last


def test_a_misspelt_feature_is_named():
    class Misspelt(Drawing):
        supports = ("fidelity",)

    with pytest.raises(bench.InputError, match=r"'fidelity'.*fidelities"):
        surrogates.check(Misspelt)
