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
from bench.peers.failures import FiniteLosses
from bench.peers.translation import FlatPeer, defaults_of, require_known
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
    """The settings are the arguments of `ConformalQuantileRegression`, and its model's number of `quantiles`."""

    def __init__(self, space: ConfigurationSpace, seed: int, shared_design: int = 0, **settings: Any) -> None:
        defaults = defaults_of(ConformalQuantileRegression, but=("random_seed", "points_to_evaluate"))
        require_known(settings, [*defaults, "quantiles"], self)
        settings = {"num_init_random_draws": shared_design or defaults["num_init_random_draws"]} | settings
        super().__init__(space, seed, settings["num_init_random_draws"])
        space_of_domains = {p.name: _domain(p) for p in self.searched}
        self.searcher = ConformalQuantileRegression(space_of_domains, random_seed=seed, **settings)
        self._as_text = {p.name for p in self.searched if p.kind == "categorical"}
        self._state = np.random.RandomState(seed).get_state()
        self._points: list[Config] = []
        self._losses = FiniteLosses()

    def propose(self) -> Config:
        # It also draws from numpy's global generator, so it is lent a seeded state of its own.
        outer = np.random.get_state()  # noqa: NPY002
        np.random.set_state(self._state)  # noqa: NPY002
        try:
            with warnings.catch_warnings(action="ignore"):
                return dict(self.searcher.suggest())
        finally:
            self._state = np.random.get_state()  # noqa: NPY002
            np.random.set_state(outer)  # noqa: NPY002

    def observe(self, point: Config, loss: float) -> None:
        point = {name: str(v) if name in self._as_text else v for name, v in self.completed(point).items()}
        self._points.append(point)
        for position, finite in self._losses.add(loss).items():  # it goes by a trial's latest result
            self.searcher.on_trial_complete(position, self._points[position], finite)
