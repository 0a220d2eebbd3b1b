"""A task's declared cost: how long an evaluation takes on a run's simulated clock."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from bench.core import Config, Fidelity
from bench.search.space import Space
from bench.tasks.evaluation import describe_error, own_copy
from bench.tasks.signatures import Signature
from surrogates.errors import InputError

TYPICAL_DRAWS = 200


def is_cost(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value) and float(value) >= 0


class CostFunction:
    """`cost(config)` at full fidelity and in proportion below it, or `cost(config, fidelity)`."""

    def __init__(self, function: Callable[..., float], fidelities: Fidelity | None) -> None:
        self._function, self._fidelities, self._signature = function, fidelities, Signature(function)

    def __call__(self, config: Config, fidelity: float | None = None) -> float:
        """An InputError unless the function gives a number of 0 or more."""
        positional: tuple[float, ...] = ()
        keywords: dict[str, float] = {}
        share = 1.0
        if self._fidelities and self._signature.fidelity_parameter:
            positional, keywords = self._signature.with_fidelity(
                self._fidelities.full if fidelity is None else fidelity
            )
        elif self._fidelities:
            share = self._fidelities.charge(fidelity)
        try:
            cost = self._function(own_copy(config), *positional, **keywords)
        except Exception as error:
            raise InputError(f"The cost function failed on {config}. {describe_error(error)}") from error
        if not is_cost(cost):
            raise InputError(f"A cost must be a number of 0 or more, but it is {cost!r:.80} for {config}.")
        return share * float(cost)

    def typical(self, space: Space) -> float:
        """The mean at full fidelity over random configurations, which are checked at the lowest one too."""
        configs = [space.decode(vector) for vector in space.sample(np.random.default_rng(0), TYPICAL_DRAWS)]
        if self._fidelities:
            for config in configs:
                self(config, self._fidelities.lowest)
        return float(np.mean([self(config) for config in configs]))
