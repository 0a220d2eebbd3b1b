import numpy as np
import pytest
from ConfigSpace import ConfigurationSpace
from scipy import stats

import bench
from bench.analysis.accuracy import score_prediction
from bench.analysis.comparison import compare_all, separates, tasks_behind_a_lead
from bench.analysis.effects import effects
from bench.analysis.scales import regret
from bench.analysis.statistics import estimate, holm, level_of_each, paired_tests, seeds_for_t_test, sign_flip_test
from surrogates.contract import Prediction

NAMES = list("abcd")


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """The areas of real runs of one surrogate, as (tasks, seeds)."""
    grid = {"tasks": ["branin", "ackley-5", "replay-boston", "replay-blobs"], "surrogates": "random-forest"}
    curves = bench.run(**grid, seeds=120, trials=20, jobs=1, out=tmp_path_factory.mktemp("pool")).findings.curves
    return curves.measure("area").reshape(4, 120)


@pytest.mark.slow
def test_a_surrogate_is_called_different_from_itself_at_no_more_than_the_stated_rate(pool):
    rng, task_of = np.random.default_rng(0), np.repeat(range(4), 10)
    draws = (rng.permuted(pool, axis=1)[:, :40].reshape(40, 4) for _ in range(600))
    rate = np.mean([(compare_all(values, task_of, NAMES, NAMES).pairs["p"] <= 0.05).any() for values in draws])
    assert 0.01 < rate <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 600)


@pytest.mark.slow
def test_intervals_cover_about_95_percent_at_ten_seeds(pool):
    def coverage(tasks):
        rng = np.random.default_rng(0)
        found = estimate(np.vstack([rng.choice(pool[task], (10, 4000)) for task in tasks]), np.repeat(tasks, 10))
        return np.mean(np.abs(found.mean - pool[tasks].mean()) <= found.margin())

    assert 0.93 <= coverage([0, 1, 2, 3]) <= 0.97
    # A task on which a rare run ends far from the rest falls short of this, as docs/statistics.md says.
    assert 0.92 <= np.median([coverage([task]) for task in range(4)]) <= 0.97


def test_one_task_gives_scipys_interval_and_p_value():
    values, task_of = np.random.default_rng(0).normal(0.5, 1, 11), np.zeros(11, int)
    assert values.mean() + estimate(values, task_of).margin() == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval().high
    )
    exact = stats.permutation_test((values,), np.mean, permutation_type="samples").pvalue
    assert sign_flip_test(values[:, None], task_of)[0] == pytest.approx(exact)


@pytest.mark.parametrize("count", [200, 3000])
def test_many_pairs_agree_with_the_t_test(count):
    values = np.random.default_rng(1).normal(2 / np.sqrt(count), 1, count)
    assert sign_flip_test(values[:, None], np.zeros(count, int))[0] == pytest.approx(
        stats.ttest_1samp(values, 0).pvalue, abs=0.01
    )


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02])


def test_tasks_weigh_the_same_however_many_seeds_they_have():
    assert estimate(np.array([0.0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 0, 1, 1])).mean == 0.5


def test_groups_follow_the_tests_and_tasks_of_one_dataset_count_once():
    task_of = np.repeat(range(8), 6)
    values = np.random.default_rng(0).normal([0, 0.01, 3, 3.01], 0.5, (48, 4))
    separate = compare_all(values, task_of, NAMES, list("stuvwxyz"))
    assert [sorted(group) for group in separate.groups()] == [["a", "b"], ["c", "d"]]
    assert separate.pairs["holds_on_new_tasks"].sum() == 4
    assert (separate.pairs["seeds_needed"].dropna() > 6).tolist() == [True, True]
    assert compare_all(values, task_of, NAMES, list("ssuvwxyz")).pairs["p_new_tasks"].isna().all()
    assert separates(values[:8])
    assert not separates(values[:8, :2])


def test_regret():
    np.testing.assert_allclose(regret(np.array([np.nan, 9, 3, 1, 0.5, -50]), 1.0, 5.0), [1, 1, 0.5, 0, -0.125, -1])
    np.testing.assert_array_equal(regret(np.array([np.nan, 2.0]), 2.0, 2.0), [1, 0])


def test_the_table_of_a_scripted_study():
    def scripted(name, order):
        def start(self):
            self.values = iter(order)

        return type(
            name, (), {"__init__": start, "ask": lambda self: {"n": next(self.values)}, "tell": lambda *_: None}
        )

    task = bench.Task(
        "t",
        lambda c: c["n"] or 1 / 0,
        ConfigurationSpace({"n": (0, 10)}),
        maximize=True,
        anchors=(10, 5),
        test=lambda c: c["n"] - 1,
    )
    surrogates = [scripted("late", [0, 6, 5, 10]), scripted("poor", [1, 1, 1, 1]), "random-search"]
    table = (
        bench.run(tasks=[task], surrogates=surrogates, seeds=3, trials=4, jobs=1)
        .table()
        .set_index(["task", "surrogate"])
    )
    late = table.loc["t", "late"]
    assert np.isnan(late["best_quarter"])
    assert late[["best_half", "best_final", "regret", "test_score", "failed_trials"]].tolist() == pytest.approx(
        [6, 10, 0, 9, 3]
    )
    assert late["area"] == pytest.approx((1 + 0.8 + 0.8 + 0) / 4)
    assert late["trials_to_match_random"] == 4
    assert np.isnan(table.loc[("t", "poor"), "trials_to_match_random"])


def test_crps_and_coverage_of_a_calibrated_model():
    rng = np.random.default_rng(0)
    mean = rng.normal(size=20_000)
    scores = score_prediction(Prediction(mean, np.full(20_000, 2.0)), rng.normal(mean, 2))
    assert scores["crps"] == pytest.approx(2 / np.sqrt(np.pi), rel=0.02)
    assert scores["coverage_0.9"] == pytest.approx(0.9, abs=0.01)
    assert scores["spearman"] == pytest.approx(0.43, abs=0.02)


@pytest.mark.parametrize("contestants", [2, 8, 30])
def test_a_clear_lead_on_one_task_and_ten_seeds_is_found_among_many(contestants):
    values = np.random.default_rng(0).normal([0] + [0.46] * (contestants - 1), 0.06, (10, contestants))
    names = list(map(str, range(contestants)))
    compared = compare_all(values, np.zeros(10, int), names, ["t"])
    assert (compared.of("0")["p"] < 0.01).all()
    assert (compared.pairs["p"] <= 0.05).sum() == contestants - 1


@pytest.mark.parametrize(("tasks", "seeds"), [(1, 10), (3, 4), (12, 1), (1, 5)])
def test_an_interval_excludes_0_exactly_where_the_test_says_so(tasks, seeds):
    values = np.random.default_rng(0).normal(np.linspace(0, 5, 12), 1, (tasks * seeds, 12))
    pairs = compare_all(
        values, np.repeat(range(tasks), seeds), list("abcdefghijkl"), list(map(str, range(tasks)))
    ).pairs
    assert ((pairs["difference"] > pairs["difference_ci"]) == (pairs["p"] <= 0.05)).all()
    assert 10 < (pairs["p"] <= 0.05).sum() < 56 if tasks * seeds >= 6 else (pairs["p"] == 1).all()


def test_pairs_give_scipys_t_test_with_sidaks_correction_which_is_smaller_against_a_control():
    values = np.random.default_rng(0).normal([0, 1, 1.2, 1.4], 1, (10, 4))
    alone = stats.ttest_rel(values[:, 0], values[:, 1]).pvalue
    for against, tests in ((None, 6), ("a", 3)):
        compared = compare_all(values, np.zeros(10, int), NAMES, ["t"], against)
        assert len(compared.pairs) == tests
        assert compared.of("a").set_index("rival").loc["b", "p"] == pytest.approx(1 - (1 - alone) ** tests)


def test_seeds_to_decide_find_a_true_gap_about_four_times_in_five():
    rng = np.random.default_rng(0)
    seeds = int(seeds_for_t_test(1.0, 1 / np.sqrt(6), 6, 1, level_of_each(28)))
    assert 0.78 < np.mean(paired_tests(rng.normal(1, 1, (seeds, 4000)), np.zeros(seeds, int), 28).p <= 0.05) < 0.88


def test_ranks_across_datasets_count_each_dataset_once():
    values = np.array([[0.0, 1]] * 5 + [[1.0, 0]] * 2)
    compared = compare_all(values, np.arange(7), ["a", "b"], list("sssssuv"))
    assert (compared.ranks.idxmin(), compared.dataset_ranks.idxmin(), compared.datasets) == ("a", "b", 3)


def test_the_few_tasks_behind_a_lead():
    assert tasks_behind_a_lead(np.array([0.1, 0.1, 0.1, 0.7]), np.arange(4)) == (
        [3],
        pytest.approx(0.7),
        pytest.approx(0.1),
    )
    assert tasks_behind_a_lead(np.array([0.2, 0.3, 0.2, 0.3]), np.arange(4)) is None


def test_each_factors_effect_is_recovered_also_where_a_combination_is_missing():
    grid = [{"model": model, "design": design} for model in "abc" for design in "xy"]
    truth = [{"a": 0, "b": 0.1, "c": 0.2}[c["model"]] + 0.5 * (c["design"] == "x") for c in grid]
    values = np.random.default_rng(0).normal([*truth, 9], 0.02, (20, 7))
    for kept in (range(7), [0, 1, 2, 3, 5, 6]):
        found = effects(values[:, kept], np.repeat([0, 1], 10), [[*grid, {}][i] for i in kept])
        assert found.factors[["factor", "best", "worst"]].to_numpy().tolist() == [
            ["design", "y", "x"],
            ["model", "a", "c"],
        ]
        assert (np.abs(found.factors["effect"] - [0.5, 0.2]) < found.factors["effect_ci"]).all()
        assert found.first_stands_out
