import numpy as np
import pytest

from bench.search.objectives.fronts import hypervolume, hypervolume_curve, on_front


@pytest.mark.parametrize("objectives", [1, 2, 3, 4, 6])
def test_the_front_is_the_rows_that_no_other_dominates(objectives):
    losses = np.random.default_rng(0).integers(0, 4, (60, objectives))
    expected = [not any((other <= row).all() and (other < row).any() for other in losses) for row in losses]
    assert on_front(losses, duplicates=True).tolist() == expected
    rows = losses.tolist()
    assert on_front(losses).tolist() == [kept and rows.index(rows[i]) == i for i, kept in enumerate(expected)]


def test_failures_are_on_no_front_and_add_no_volume():
    losses = [[np.nan, 0], [0.5, 0.5], [-np.inf, 0], [np.inf, np.inf]]
    assert on_front(losses).tolist() == [False, True, False, False]
    assert hypervolume_curve(losses, [0, 0], [1, 1]).tolist() == [0, 0.25, 0.25, 0.25]
    assert on_front(losses[:1]).tolist() == [False]
    assert on_front([]).tolist() == []
    assert hypervolume([], [0, 0], [1, 1]) == 0


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_hypervolume_is_the_dominated_share_of_the_box_in_any_units(objectives):
    rng = np.random.default_rng(1)
    losses, probes = rng.uniform(0, 1.2, (20, objectives)), rng.random((20_000, objectives))
    share = (losses[:, None] <= probes).all(axis=2).any(axis=0).mean()
    units = 1e4 ** rng.normal(size=objectives)
    assert hypervolume((losses + 3) * units, 3 * units, 4 * units) == pytest.approx(share, abs=0.015)


def test_the_curve_is_the_hypervolume_of_each_prefix():
    losses, box = np.random.default_rng(2).integers(0, 9, (40, 3)), ([0, 0, 0], [8, 8, 8])
    assert hypervolume_curve(losses, *box) == pytest.approx([hypervolume(losses[:n], *box) for n in range(1, 41)])


def test_a_constant_objective_leaves_the_others_to_decide():
    assert hypervolume_curve([[0.75, 7], [0.25, 7], [0, 8]], [0, 7], [1, 7]).tolist() == [0.25, 0.75, 0.75]
