"""Syne Tune's conformal quantile regression."""

import warnings
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace
from syne_tune import config_space as domains
from syne_tune.optimizer.schedulers.searchers.conformal.conformal_quantile_regression_searcher import (
    ConformalQuantileRegression,
)

from bench.core import Config
from bench.peers.translation import FlatPeer
from bench.search.parameters import Choice, Numeric


def _domain(parameter: Numeric | Choice) -> Any:
    if isinstance(parameter, Numeric):
        linear, log = (
            (domains.randint, domains.lograndint) if parameter.integer else (domains.uniform, domains.loguniform)
        )
        return (log if parameter.log else linear)(parameter.lower, parameter.upper)
    count = len(parameter.values)
    # Its encoder one-hot codes only text.
    return (
        domains.randint(0, count - 1) if parameter.kind == "ordinal" else domains.choice(list(map(str, range(count))))
    )


class SyneTuneCQR(FlatPeer):
    def __init__(self, space: ConfigurationSpace, seed: int) -> None:
        super().__init__(space)
        self._searcher = ConformalQuantileRegression({p.name: _domain(p) for p in self.searched}, random_seed=seed)
        self._as_text = {p.name for p in self.searched if p.kind == "categorical"}
        self._state = np.random.RandomState(seed).get_state()
        self._observed = 0

    def propose(self) -> Config:
        # It also draws from numpy's global generator, so it is lent a seeded state of its own.
        outer = np.random.get_state()  # noqa: NPY002
        np.random.set_state(self._state)  # noqa: NPY002
        try:
            with warnings.catch_warnings(action="ignore"):
                return dict(self._searcher.suggest())
        finally:
            self._state = np.random.get_state()  # noqa: NPY002
            np.random.set_state(outer)  # noqa: NPY002

    def observe(self, point: Config, loss: float) -> None:
        self._observed += 1
        point = {name: str(v) if name in self._as_text else v for name, v in self.completed(point).items()}
        self._searcher.on_trial_complete(self._observed, point, self.finite(loss))
