"""Where a search looks: the initial design, and variations on good points."""

import numpy as np
from scipy.stats import qmc

from bench.search.parameters import Numeric
from bench.search.space import Space
from surrogates.contract import Array


def initial_design(space: Space, rng: np.random.Generator, count: int) -> Array:
    """Scrambled Sobol points. There are spares, because some may be forbidden or repeat."""
    levels = qmc.Sobol(len(space), rng=rng).random_base2(int(np.log2(count)) + 3)
    return space.legal(space.from_levels(levels))


class Neighbours:
    """Moves a random subset of each parent's coordinates by a step of random size."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._discrete = [(c, p) for c, p in enumerate(space.parameters) if p.kind != "float" and p.size > 1]
        self._movable = np.array([parameter.size > 1 for parameter in space.parameters])

    def around(self, parents: Array, rng: np.random.Generator, smallest: float, largest: float) -> Array:
        count, d = parents.shape
        active = ~np.isnan(parents)
        # Each row moves its own share of its active coordinates, and always at least one.
        draws = np.where(active & self._movable, rng.random((count, d)), 2.0)
        moved = draws <= np.maximum(rng.random((count, 1)), draws.min(axis=1, keepdims=True))
        moved &= self._movable
        sizes = smallest * (largest / smallest) ** rng.random((count, 1))
        steps = rng.standard_normal((count, d)) * sizes
        vectors = np.clip(parents + steps, 0, 1)
        for column, parameter in self._discrete:
            if isinstance(parameter, Numeric):
                stretch = max(1.0, 5 / parameter.size)
                vectors[:, column] = parameter.snap(parents[:, column] + stretch * steps[:, column])
            elif parameter.kind == "ordinal":
                jump = np.rint(steps[:, column] * max(parameter.size, 5))
                vectors[:, column] = np.clip(parents[:, column] + jump, 0, parameter.size - 1)
            else:
                changed = np.abs(steps[:, column]) > 0.1
                vectors[:, column] = np.where(
                    changed, parameter.quantile(rng.random(count)), parents[:, column]
                )
        vectors = np.where(moved, vectors, parents)
        if not active.all():
            # A move may wake a child, which then needs a value.
            vectors = np.where(active, vectors, self._space.from_levels(rng.random((count, d))))
        return self._space.legal(vectors)
