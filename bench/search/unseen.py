"""Keeps a search from proposing a configuration twice."""

from collections.abc import Iterable

import numpy as np

from bench.core import Config, Exhausted
from bench.search.space import Space
from surrogates.contract import Array


class Unseen:
    """Configurations count as equal when their active values are, after rounding."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._seen: set[str] = set()

    def mark(self, config: Config) -> None:
        self._seen.add(repr(config))

    def take_first(self, vectors: Iterable[Array]) -> Config | None:
        for vector in vectors:
            config = self._space.decode(vector)
            if (key := repr(config)) not in self._seen:
                self._seen.add(key)
                return config
        return None

    def take_random(self, rng: np.random.Generator) -> Config:
        for count in (1, 32):
            if config := self.take_first(self._space.sample(rng, count)):
                return config
        listing = self._space.listing
        config = self.take_first(self._space.sample(rng, 4096) if listing is None else rng.permutation(listing))
        if config is None:
            raise Exhausted(f"All {len(self._seen)} configurations of the space have been proposed.")
        return config
