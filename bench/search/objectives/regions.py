"""The region that a front does not dominate, as disjoint boxes. A new point gains the part of it that it dominates."""

from typing import NamedTuple

import numpy as np

from surrogates.contract import Array

MOST_BOXES = 256  # two objectives need one box more than the front has points, but six may need thousands


class Boxes(NamedTuple):
    lower: Array  # (boxes, objectives)
    upper: Array


def open_boxes(front: Array, lowest: Array, reference: Array, most: int = MOST_BOXES) -> Boxes:
    """All between `lowest` and `reference` that no point of `front` dominates, or the `most` largest boxes of it.

    The front's points must lie between the two, and none may dominate another.
    """
    front = front[np.argsort(front[:, 0])]
    if len(reference) == 2:  # a staircase, with one strip below each step
        edges = np.r_[lowest[0], front[:, 0], reference[0]]
        lower = np.column_stack([edges[:-1], np.full(len(front) + 1, lowest[1])])
        return _largest(Boxes(lower, np.column_stack([edges[1:], np.r_[reference[1], front[:, 1]]])), most)
    boxes = Boxes(lowest[None], reference[None])
    for point in front:
        boxes = _largest(_without(boxes, point), most)
    return boxes


def _without(boxes: Boxes, point: Array) -> Boxes:
    """Cuts each box that the point reaches. Piece j is below the point in objective j, and not in those before j."""
    reached = (point < boxes.upper).all(axis=1)
    lower, upper = boxes.lower[reached, None], boxes.upper[reached, None]
    count = len(point)
    lower = np.where(np.tri(count, k=-1, dtype=bool), np.maximum(lower, point), lower).reshape(-1, count)
    upper = np.where(np.eye(count, dtype=bool), point, upper).reshape(-1, count)
    solid = (lower < upper).all(axis=1)
    return Boxes(np.vstack([boxes.lower[~reached], lower[solid]]), np.vstack([boxes.upper[~reached], upper[solid]]))


def _largest(boxes: Boxes, most: int) -> Boxes:
    if len(boxes.lower) <= most:
        return boxes
    kept = np.argsort(-(boxes.upper - boxes.lower).prod(axis=1), kind="stable")[:most]
    return Boxes(boxes.lower[kept], boxes.upper[kept])
