"""What the adapters share: settings, and a space for libraries that lack conditions or forbidden clauses."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ConfigSpace import ConfigurationSpace

from bench.core import Config
from bench.search.parameters import Choice
from bench.search.space import Forbidden, Space
from bench.search.streams import stream
from bench.search.unseen import Unseen
from surrogates.errors import unknown

MOST_FORBIDDEN_IN_A_ROW = 20


def defaults_of(function: Callable[..., Any], but: Iterable[str] = ()) -> dict[str, Any]:
    """The optional arguments of a library's function or class, with their defaults."""
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty and p.name not in but}


def require_known(settings: Mapping[str, Any], known: Iterable[str], peer: object) -> None:
    for key in settings:
        if key not in known:
            raise unknown(f"setting of {type(peer).__name__}:", key, known)


class FlatPeer:
    """Drives a library over raw points: dicts of numbers, in which a choice is its index.

    A subclass proposes and observes raw points. Inactive values are dropped from its proposals. A forbidden
    proposal spends no trial, and is reported as a failure once the library has left its random start.
    """

    def __init__(self, space: ConfigurationSpace, seed: int, random_start: int) -> None:
        """`random_start` is the number of trials that the library draws at random before it fits a model."""
        self.space = Space(space)
        self.searched = [parameter for parameter in self.space.parameters if parameter.size > 1]
        self._defaults = self.space.decode(self.space.defaults)
        self._last: Config = {}
        self._random_trials_left = random_start
        self._unseen, self._rng = Unseen(self.space), stream(seed, "instead of forbidden")

    def propose(self) -> Config:
        raise NotImplementedError

    def observe(self, point: Config, loss: float) -> None:
        """A failure's loss is infinity."""
        raise NotImplementedError

    def ask(self) -> Config:
        for _ in range(MOST_FORBIDDEN_IN_A_ROW):
            self._last = self.propose()
            try:
                return self.space.clean(self._defaults | self.values(self._last))
            except Forbidden:
                if self._random_trials_left <= 0:  # before then, it would only use up the random start
                    self.observe(self._last, math.inf)
        return self._unseen.take_random(self._rng)

    def tell(self, config: Config, loss: float) -> None:
        self._random_trials_left -= 1
        self._unseen.mark(config)
        self.observe(self._last | self.point(config), loss)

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
