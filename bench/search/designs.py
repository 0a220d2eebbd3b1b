"""Initial designs: the points of the unit cube that a search tries before it has a model."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import qmc

from bench.search.space import Space
from bench.search.streams import derive_seed, stream
from surrogates.contract import Array
from surrogates.parts import Part

INITIAL_REACH = 0.7  # the share of each range, round its middle, that the centre's design begins in


def sobol(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Scrambled Sobol points. There are spares, because some may be forbidden or repeat."""
    return qmc.Sobol(dimensions, rng=rng).random_base2(int(np.log2(count)) + 3)


def centre_and_sobol(count: int, kinds: Sequence[str], rng: np.random.Generator) -> Array:
    levels = sobol(count, len(kinds), rng)
    ordered = np.array([kind != "categorical" for kind in kinds])
    # A long design is asked for to cover the space, so only its first few points keep away from the ends.
    reach = np.r_[0, np.full(4, INITIAL_REACH), np.ones(len(levels) - 5)]
    levels[:, ordered] = 0.5 + (levels[:, ordered] - 0.5) * reach[:, None]
    return levels


def latin_hypercube(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    return qmc.LatinHypercube(dimensions, rng=rng).random(count)


def random(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    return rng.random((count, dimensions))


def initial_vectors(design: Part, space: Space, seed: int, count: int) -> Iterator[Array]:
    """A design's legal points. They pass through each parameter's distribution, so a space's priors hold."""
    levels = design.build(derive_seed(seed, "design"), space=space.source).points(
        len(space),
        count=count,
        dimensions=len(space),
        kinds=tuple(parameter.kind for parameter in space.parameters),
        rng=stream(seed, "initial design"),
    )
    return iter(space.legal(space.from_levels(levels)))
