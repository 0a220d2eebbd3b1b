"""What the adapters share: a space for libraries that lack conditions, forbidden clauses or failures."""

import math
from collections.abc import Sequence

from ConfigSpace import ConfigurationSpace

from bench.core import Config
from bench.search.parameters import Choice
from bench.search.space import Forbidden, Space

MOST_FORBIDDEN_IN_A_ROW = 1000


def with_failures_as_worst(losses: Sequence[float]) -> list[float]:
    worst = max((loss for loss in losses if math.isfinite(loss)), default=0.0)
    return [min(loss, worst) for loss in losses]


class FlatPeer:
    """Drives a library over raw points: dicts of numbers, in which a choice is its index.

    A subclass proposes and observes raw points. Inactive values are dropped from its proposals, and a
    forbidden proposal is reported to it as a failure without spending a trial.
    """

    def __init__(self, space: ConfigurationSpace) -> None:
        self.space = Space(space)
        self.searched = [parameter for parameter in self.space.parameters if parameter.size > 1]
        self.losses: list[float] = []
        self._defaults = self.space.decode(self.space.defaults)
        self._last: Config = {}

    def propose(self) -> Config:
        raise NotImplementedError

    def observe(self, point: Config, loss: float) -> None:
        raise NotImplementedError

    def ask(self) -> Config:
        for _ in range(MOST_FORBIDDEN_IN_A_ROW):
            self._last = self.propose()
            try:
                return self.space.clean(self._defaults | self.values(self._last))
            except Forbidden:
                self.observe(self._last, math.inf)
        raise RuntimeError(f"It proposed {MOST_FORBIDDEN_IN_A_ROW} forbidden configurations in a row.")

    def tell(self, config: Config, loss: float) -> None:
        self.losses.append(loss)
        self.observe(self._last | self.point(config), loss)

    def finite(self, loss: float) -> float:
        """A failure as the worst loss so far."""
        return with_failures_as_worst([*self.losses, loss])[-1] if loss == math.inf else loss

    def completed(self, point: Config) -> Config:
        return self.point(self._defaults) | point

    def point(self, config: Config) -> Config:
        return {
            p.name: int(p.encode(config[p.name])) if isinstance(p, Choice) else config[p.name]
            for p in self.searched
            if p.name in config
        }

    def values(self, point: Config) -> Config:
        return {
            p.name: p.values[int(point[p.name])] if isinstance(p, Choice) else point[p.name]
            for p in self.searched
            if p.name in point
        }
