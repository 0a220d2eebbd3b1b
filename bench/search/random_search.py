"""The contestant that every other must beat."""

from collections.abc import Callable, Iterator

from ConfigSpace import ConfigurationSpace

from bench.core import Config
from bench.search.space import Space
from bench.search.streams import stream
from bench.search.unseen import Unseen


class RandomSearch:
    """Independent draws without repeats: uniform, except where the space states a prior or the task draws for it."""

    supports = frozenset({"several objectives", "limits"})

    def __init__(
        self, space: ConfigurationSpace, seed: int, draws: Callable[[int], Iterator[Config]] | None = None
    ) -> None:
        self._unseen = Unseen(Space(space))
        self._rng = stream(seed, "random search")
        self._draws = draws(seed) if draws else None

    def ask(self) -> Config:
        return next(self._draws) if self._draws else self._unseen.take_random(self._rng)

    def tell(self, config: Config, loss: float) -> None:
        self._unseen.mark(config)
