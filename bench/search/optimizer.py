"""Ask and tell for any contestant, with every trial checked, timed and recorded."""

import math
import time
from collections.abc import Mapping
from typing import Any

from ConfigSpace import ConfigurationSpace

from bench.search.loop import LoopOptions, ModelSearch
from bench.search.space import Config, Space
from bench.search.streams import checked_seed
from bench.search.trial import Forecast, Outcome, Trial, as_number, judged
from surrogates.building import construct, validate
from surrogates.contract import ContractError, is_optimiser, name_of
from surrogates.errors import InputError, unknown
from surrogates.registry import resolve


def loop_options(target: Any, options: Mapping[str, Any]) -> LoopOptions:
    for key in options:
        if key not in LoopOptions.__dataclass_fields__:
            raise unknown("option", key, [*LoopOptions.__dataclass_fields__, "settings"])
        if is_optimiser(target):
            raise InputError(f"{name_of(target)} has its own loop, so {key!r} does not apply. Use its settings.")
    return LoopOptions(**options)


class Optimizer:
    """Proposes configurations of `space` and learns from their losses, where lower is better.

    `surrogate` is a registered name, `FILE.py:Class`, `module:Class`, a class or an instance, and
    `settings` go to its constructor. A model also takes the loop's options: `acquisition` ("log-ei",
    "lcb", "greedy"), `candidates`, `initial` and `transform` ("log", "rank", "standard").
    """

    def __init__(
        self,
        space: ConfigurationSpace,
        surrogate: Any = "xgboost",
        seed: int = 0,
        *,
        settings: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        target = resolve(surrogate) if isinstance(surrogate, str) else surrogate
        settings = settings or {}
        validate(target, settings)
        loop = loop_options(target, options)
        seed = checked_seed(seed)
        self._space = Space(space)
        self._search = (
            construct(target, settings, seed, space=space)
            if is_optimiser(target)
            else ModelSearch(self._space, target, settings, seed, loop)
        )
        self._ask_seconds: list[float] = []
        self._proposed: Config = {}
        self.trials: list[Trial] = []

    def ask(self) -> Config:
        """The next configuration: plain values, active parameters only. May raise `Exhausted`."""
        start = time.perf_counter()
        config = self._search.ask()
        self._ask_seconds.append(time.perf_counter() - start)
        try:
            self._proposed = config if isinstance(self._search, ModelSearch) else self._space.clean(config)
        except InputError as error:
            raise ContractError(f"{name_of(self._search)}.ask proposed an illegal configuration. {error}") from None
        return dict(self._proposed)

    def tell(self, config: Mapping[str, Any], loss: float, *, error: str = "", seconds: float = math.nan) -> Trial:
        """Records an evaluation, proposed here or not. NaN, infinity or an `error` make it a failed trial."""
        known = self._proposed and config == self._proposed
        config = dict(self._proposed) if known else self._space.clean(config)
        try:
            outcome = judged(Outcome(as_number(loss), error, seconds))
        except TypeError:
            raise InputError(f"The loss must be a number, or NaN for a failure, not {loss!r}.") from None
        start, answer = time.perf_counter(), None
        try:
            answer = self._search.tell(dict(config), math.inf if outcome.error else outcome.loss)
        finally:  # an evaluation may have taken hours, so it is recorded even if the contestant raises
            suggesting = time.perf_counter() - start + (self._ask_seconds.pop(0) if self._ask_seconds else 0.0)
            forecast = answer if isinstance(answer, Forecast) else Forecast()
            result: Any = (
                outcome.loss,
                "failed" if outcome.error else "ok",
                outcome.error,
                *forecast,
                suggesting,
                seconds,
            )
            self.trials.append(Trial(len(self.trials) + 1, config, *result))
        return self.trials[-1]
