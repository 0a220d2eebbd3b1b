import numpy as np
import pytest
from ConfigSpace import ConfigurationSpace
from scipy import stats

import bench
from bench.analysis.accuracy import score_prediction
from bench.analysis.comparison import compare_all, separates
from bench.analysis.curves import regret
from bench.analysis.statistics import estimate, holm, sign_flip_test
from surrogates.contract import Prediction

NAMES = list("abcd")


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """The areas of real runs of one surrogate, as (tasks, seeds)."""
    grid = {"tasks": ["branin", "ackley-5", "replay-boston", "replay-blobs"], "surrogates": "random-forest"}
    curves = bench.run(**grid, seeds=120, trials=20, jobs=1, out=tmp_path_factory.mktemp("pool")).findings.curves
    return curves.measure("area").reshape(4, 120)


def test_a_surrogate_is_called_different_from_itself_at_no_more_than_the_stated_rate(pool):
    rng, task_of = np.random.default_rng(0), np.repeat(range(4), 10)
    draws = (rng.permuted(pool, axis=1)[:, :40].reshape(40, 4) for _ in range(600))
    rate = np.mean([(compare_all(values, task_of, NAMES, NAMES).pairs["p"] <= 0.05).any() for values in draws])
    assert 0.01 < rate <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 600)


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
