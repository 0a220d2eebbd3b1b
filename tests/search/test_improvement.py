import numpy as np
import pytest

from bench.search.objectives.fronts import hypervolume, on_front
from bench.search.objectives.improvement import HypervolumeImprovement
from bench.search.objectives.regions import MOST_BOXES, open_boxes
from surrogates.contract import Prediction


def random_front(objectives, count):
    points = np.abs(np.random.default_rng(0).normal(size=(count, objectives)))
    points = (0.9 * points / np.linalg.norm(points, axis=1, keepdims=True)).round(2)  # so that some values tie
    return points[on_front(points)]


def volume(boxes):
    return (boxes.upper - boxes.lower).prod(axis=1).sum()


@pytest.mark.parametrize("objectives", [2, 3, 4, 6])
def test_the_boxes_fill_what_the_front_leaves_open(objectives):
    front, box = random_front(objectives, 15), (np.zeros(objectives), np.ones(objectives))
    assert volume(open_boxes(front, *box, most=10**6)) == pytest.approx(1 - hypervolume(front, *box))


def test_a_large_front_keeps_most_of_the_open_volume_and_claims_none_that_is_dominated():
    front, box = random_front(6, 60), (np.zeros(6), np.ones(6))
    boxes = open_boxes(front, *box)
    assert len(boxes.lower) == MOST_BOXES
    assert 0.5 < volume(boxes) / (1 - hypervolume(front, *box)) < 1
    assert not (front[:, None] < boxes.upper).all(axis=2).any()


@pytest.mark.parametrize("by_quantiles", [False, True])
@pytest.mark.parametrize("objectives", [2, 3])
def test_the_improvement_is_the_mean_gain_in_hypervolume_on_the_unwarped_scale(objectives, by_quantiles):
    front, box = random_front(objectives, 8), (np.full(objectives, -0.3), np.ones(objectives))
    means, stds = np.log([1.4, 1.6, 1.3][:objectives]), np.array([0.1, 0.2, 0.15][:objectives])
    draws = np.expm1(np.random.default_rng(1).normal(means, stds, (1500, objectives)))
    gains = [hypervolume([*front, draw], *box) - hypervolume(front, *box) for draw in draws]

    predictions = [Prediction(np.array([mean]), np.array([std])) for mean, std in zip(means, stds, strict=True)]
    if by_quantiles:  # with a wrong mean beside them, which must hardly count
        predictions = [Prediction(p.mean + 1, p.std, p.at_levels()) for p in predictions]
    found = HypervolumeImprovement(open_boxes(front, *box), [np.log1p] * objectives).log_expected(predictions)
    assert np.exp(found[0]) == pytest.approx(np.mean(gains) * 1.3**objectives, rel=0.1)


@pytest.mark.filterwarnings("error")
def test_a_certain_forecast_gains_its_own_volume_and_a_dominated_one_none():
    boxes = open_boxes(np.array([[0.5, 0.5]]), np.zeros(2), np.ones(2))
    predictions = [Prediction(np.array(means), np.zeros(2)) for means in ([0.2, 0.6], [0.7, 0.6])]
    found = HypervolumeImprovement(boxes, [np.asarray] * 2).log_expected(predictions)
    assert np.exp(found) == pytest.approx([0.3 * 0.3, 0])
