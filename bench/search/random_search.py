"""The contestant that every other must beat."""

from collections.abc import Callable

from ConfigSpace import ConfigurationSpace

from bench.search.space import Config, Exhausted, Space
from bench.search.streams import stream
from bench.search.unseen import Unseen


class RandomSearch:
    """Independent draws without repeats: uniform, except where the space states a prior."""

    def __init__(self, space: ConfigurationSpace, seed: int) -> None:
        self._unseen = Unseen(Space(space))
        self._rng = stream(seed, "random search")

    def ask(self) -> Config:
        return self._unseen.take_random(self._rng)

    def tell(self, config: Config, loss: float) -> None:
        self._unseen.mark(config)


def random_rows(rows: int, config_of: Callable[[int], Config]) -> type:
    """Random search on a table. Moving uniform points to their nearest rows would favour lonely rows."""

    class RandomRows:
        def __init__(self, seed: int) -> None:
            self._order = iter(stream(seed, "random rows").permutation(rows))

        def ask(self) -> Config:
            for row in self._order:
                return config_of(int(row))
            raise Exhausted(f"All {rows} rows of the table have been used.")

        def tell(self, config: Config, loss: float) -> None:
            pass

    return RandomRows
