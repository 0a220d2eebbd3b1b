"""`bench.Optimizer`: ask and tell for any surrogate, in a loop that the user writes."""

import math
from collections.abc import Mapping
from typing import Any

from ConfigSpace import ConfigurationSpace

from bench.core import Config, Problem, Proposal, Result, Trial
from bench.search.contestants import ContestantSpec
from bench.search.search import Search
from bench.search.space import Space
from bench.search.streams import checked_seed
from surrogates.contract import name_of
from surrogates.errors import InputError
from surrogates.registry import resolve


class Optimizer:
    """Proposes configurations of `space` and learns from their losses, where lower is better.

    Args:
        space: the parameters to search.
        surrogate: a registered name, `FILE.py:Class`, `module:Class`, a class or an instance.
        seed: the same seed and the same losses give the same proposals.
        settings: for the surrogate's constructor.
        options: `start`, a list of configurations to propose first; `loop` ("own", "plain" or "full"); and
            single parts: `design`, `initial`, `transform`, `prior`, `spread`, `candidates`, `candidate_count`
            and `acquisition`. docs/parts.md lists their values.

    Example:
        optimizer = bench.Optimizer(space, "xgboost", loop="plain", acquisition="thompson")
        config = optimizer.ask()
        optimizer.tell(config, objective(config))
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
        spec = ContestantSpec(name_of(target), target, settings=settings or {}, options=options)
        self._space = Space(space)
        self._search = Search(spec.build(Problem(space=self._space), checked_seed(seed)))

    @property
    def trials(self) -> list[Trial]:
        """What it has been told, in order. Each has `config`, `loss`, `status` and `error`."""
        return self._search.trials

    def ask(self) -> Config:
        """The next configuration: plain values, active parameters only. May raise `Exhausted`."""
        return dict(self._search.begin(self._search.suggest()).config)

    def tell(self, config: Mapping[str, Any], loss: float, *, error: str = "", seconds: float = math.nan) -> Trial:
        """Records an evaluation, proposed here or not. NaN, infinity or an `error` make it a failed trial."""
        asked = next((trial for trial in self._search.pending.values() if trial.config == config), None)
        evaluated = asked or Proposal(config=self._space.clean(config))
        try:
            result = Result.of(loss, error=error, evaluate_seconds=seconds)
        except TypeError:
            raise InputError(f"The loss must be a number, or NaN for a failure, not {loss!r}.") from None
        trial = asked or self._search.begin(evaluated)
        self._search.observe(trial, result)
        return trial
