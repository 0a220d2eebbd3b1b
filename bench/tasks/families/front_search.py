"""Finds the anchors of a task with several scores by a long search, the same ones every time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.search.objectives.fronts import on_front
from bench.search.space import Space
from bench.tasks.families.anchor_search import first_points, moved
from bench.tasks.front_anchors import FrontAnchors, front_anchors_of
from surrogates.contract import Array


class FrontEffort(NamedTuple):
    random_points: int
    generations: int
    children: int  # in each generation


THOROUGH = FrontEffort(20_000, 100, 500)
_SCALARISED = 32  # directions in which the best points are parents too, though they are dominated


def find_front_anchors(
    space: Space, losses_of: Callable[[Array], Array], effort: FrontEffort = THOROUGH
) -> FrontAnchors | None:
    """`losses_of` turns vectors into (rows, scores), infinite where a limit is broken. None if all points break one."""
    random = np.random.RandomState(0)  # its stream is the same in every version of numpy

    def feasible(points: Array) -> tuple[Array, Array]:
        losses = losses_of(space.legal(space.from_levels(points)))
        kept = np.isfinite(losses).all(axis=1)
        return points[kept], losses[kept]

    (points, draws), (on_bounds, losses) = map(feasible, first_points(effort.random_points, len(space), random))
    if not len(points):
        return None
    points, losses, spans = np.vstack([points, on_bounds]), np.vstack([draws, losses]), draws.std(axis=0)
    for generation in range(effort.generations):
        # Runners-up keep other basins alive. Their number falls to 1, so that the end only refines the front.
        runners_up = 1 + 16 * (effort.generations - 1 - generation) // effort.generations
        leaders = _leaders((losses - losses.min(axis=0)) / np.where(spans > 0, spans, 1), runners_up, random)
        front = np.flatnonzero(on_front(losses))
        parents = np.append(random.choice(front, effort.children // 2), random.choice(leaders, effort.children // 2))
        new_points, new_losses = feasible(moved(points[parents], 1, random)[:, 0])
        kept = np.union1d(front, leaders)
        points, losses = np.vstack([points[kept], new_points]), np.vstack([losses[kept], new_losses])
    anchors = front_anchors_of(losses[on_front(losses)], draws)
    return {
        "best": [*map(_rounded, anchors["best"])],
        "reference": [*map(_rounded, anchors["reference"])],
        "volume": _rounded(anchors["volume"]),
    }


def _leaders(scaled: Array, count: int, random: np.random.RandomState) -> NDArray[np.integer]:
    """The rows that are best in each score alone, and under random weights."""
    scores = scaled.shape[1]
    weights = np.vstack([np.tile(np.eye(scores), (4, 1)), random.dirichlet(np.ones(scores), _SCALARISED)])
    return np.argsort((weights[:, None] * scaled).max(axis=2), axis=1, kind="stable")[:, :count].ravel()


def _rounded(number: float) -> float:
    return float(f"{number:.7g}")
