"""Where a search looks: the initial design, and variations on good points."""

import numpy as np
from scipy.stats import qmc

from bench.search.parameters import Numeric
from bench.search.space import Space
from surrogates.contract import Array

INITIAL_REACH = 0.7  # the share of each range, round its middle, that the initial design covers
SMALLEST_STEP, LARGEST_STEP = 0.045, 0.28  # as shares of a range, at 15 trials


def initial_design(space: Space, rng: np.random.Generator, count: int) -> Array:
    """The centre, then scrambled Sobol points. There are spares, because some may be forbidden or repeat."""
    levels = qmc.Sobol(len(space), rng=rng).random_base2(int(np.log2(count)) + 3)
    ordered = np.array([parameter.kind != "categorical" for parameter in space.parameters])
    # A long design is asked for to cover the space, so only its first few points keep away from the ends.
    reach = np.r_[0, np.full(4, INITIAL_REACH), np.ones(len(levels) - 5)]
    levels[:, ordered] = 0.5 + (levels[:, ordered] - 0.5) * reach[:, None]
    return space.legal(space.from_levels(levels))


class Neighbours:
    """Moves a random subset of each parent's coordinates by a step of random size, smaller as trials go by."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._discrete = [(c, p) for c, p in enumerate(space.parameters) if p.kind != "float" and p.size > 1]
        self._movable = np.array([parameter.size > 1 for parameter in space.parameters])

    def around(self, parents: Array, rng: np.random.Generator, trials: int) -> Array:
        count, d = parents.shape
        active = ~np.isnan(parents)
        movable = active & self._movable
        # Each row moves its own share of its active coordinates: at least one, and for a third of the rows all.
        draws = rng.random((d, count)).T + ~movable
        moved = movable & (draws <= np.maximum(1.5 * rng.random(count), draws.min(axis=1))[:, None])
        smallest, largest = SMALLEST_STEP * (trials / 15) ** -0.6, LARGEST_STEP * (trials / 15) ** -0.3
        steps = rng.standard_normal((count, d)) * (smallest * (largest / smallest) ** rng.random((count, 1)))
        vectors = np.minimum(np.maximum(parents + steps, 0), 1)
        for column, parameter in self._discrete:
            if isinstance(parameter, Numeric):
                stretch = max(1.0, 5 / parameter.size)
                vectors[:, column] = parameter.snap(parents[:, column] + stretch * steps[:, column])
            elif parameter.kind == "ordinal":
                jump = np.rint(steps[:, column] * max(parameter.size, 5))
                vectors[:, column] = np.clip(parents[:, column] + jump, 0, parameter.size - 1)
            else:
                changed = np.abs(steps[:, column]) > 0.1
                others = parameter.quantile(np.asarray(rng.random(count)))
                vectors[:, column] = np.where(changed, others, parents[:, column])
        vectors = np.where(moved, vectors, parents)
        if not active.all():
            # A move may wake a child, which then needs a value.
            vectors = np.where(active, vectors, self._space.from_levels(rng.random((count, d))))
        return self._space.legal(vectors)
