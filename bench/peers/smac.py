"""SMAC3's facade for hyperparameter optimisation, which takes a ConfigSpace space as it is."""

import copy
import math
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ConfigSpace import Configuration, ConfigurationSpace
from smac import HyperparameterOptimizationFacade, Scenario
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import StatusType, TrialInfo, TrialValue

from bench.core import Config, Exhausted
from bench.peers.translation import with_failures_as_worst
from bench.search.space import Space


class Smac:
    """SMAC sizes its initial design by `planned_trials`. A setting keeps its path apart from the budget."""

    # Its proposals depend on Python's hash seed, which only a worker process can fix.
    needs_worker = True

    def __init__(self, space: ConfigurationSpace, seed: int, planned_trials: int = 60) -> None:
        self._space = Space(copy.deepcopy(space))
        self._folder = TemporaryDirectory(prefix="smac-")
        scenario = Scenario(
            self._space.source,
            output_directory=Path(self._folder.name),
            deterministic=True,
            n_trials=planned_trials,
            seed=seed,
        )
        with warnings.catch_warnings(action="ignore"):
            self.facade = HyperparameterOptimizationFacade(
                scenario, lambda config, seed=0: 0.0, logging_level=False, overwrite=True
            )
        self._pending: Any = None
        self._losses: list[float] = []

    def ask(self) -> Config:
        try:
            with warnings.catch_warnings(action="ignore"):
                self._pending = self.facade.ask()
        except (StopIteration, ConfigurationSpaceExhaustedException):
            raise Exhausted("SMAC found no configuration that it had not tried.") from None
        return dict(self._pending.config)

    def tell(self, config: Config, loss: float) -> None:
        self._losses.append(loss)
        status = StatusType.SUCCESS if math.isfinite(loss) else StatusType.CRASHED
        value = TrialValue(with_failures_as_worst(self._losses)[-1], status=status)
        pending, self._pending = self._pending, None
        with warnings.catch_warnings(action="ignore"):
            # A proposal cannot be withdrawn, so one that a table moved gets the loss of its row too.
            if pending is not None:
                self.facade.tell(pending, value, save=False)
            if pending is None or self._space.clean(dict(pending.config)) != config:
                seed = pending.seed if pending else 0
                self.facade.tell(TrialInfo(Configuration(self._space.source, config), seed=seed), value, save=False)
