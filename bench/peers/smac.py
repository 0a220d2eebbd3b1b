"""SMAC3's facade for hyperparameter optimisation, which takes a ConfigSpace space as it is."""

import copy
import math
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ConfigSpace import Configuration, ConfigurationSpace
from smac import HyperparameterOptimizationFacade as Facade
from smac import Scenario
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.model.random_forest import RandomForest
from smac.runhistory import StatusType, TrialInfo, TrialValue

from bench.core import Config, Exhausted
from bench.peers.failures import FiniteLosses
from bench.peers.translation import defaults_of, require_known
from bench.search.space import Space

# The facade's arguments, and the methods that make them.
_COMPONENTS = {
    "acquisition_function": Facade.get_acquisition_function,
    "acquisition_maximizer": Facade.get_acquisition_maximizer,
    "config_selector": Facade.get_config_selector,
    "initial_design": Facade.get_initial_design,
    "random_design": Facade.get_random_design,
}


def _components(scenario: Scenario, settings: dict[str, Any]) -> dict[str, Any]:
    def arguments(make: Any) -> dict[str, Any]:
        return {key: settings.get(key, default) for key, default in defaults_of(make).items()}

    # The facade's own forest, but on one thread: `get_model` gives it all cores, and has no argument for that.
    model = RandomForest(scenario.configspace, log_y=True, seed=scenario.seed, n_jobs=1, **arguments(Facade.get_model))
    return {"model": model} | {name: make(scenario, **arguments(make)) for name, make in _COMPONENTS.items()}


class Smac:
    """SMAC sizes its initial design by `planned_trials`. A setting keeps its path apart from the budget.

    The other settings are the arguments of the facade's `get_` methods, such as `n_trees` and `retrain_after`.
    """

    # Its proposals depend on Python's hash seed, which only a worker process can fix.
    needs_worker = True

    def __init__(
        self, space: ConfigurationSpace, seed: int, planned_trials: int = 60, shared_design: int = 0, **settings: Any
    ) -> None:
        known = [key for make in (Facade.get_model, *_COMPONENTS.values()) for key in defaults_of(make)]
        require_known(settings, ["planned_trials", *known], self)
        if shared_design:
            settings = {"n_configs": 0} | settings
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
            components = _components(scenario, settings)
            self.facade = Facade(
                scenario, lambda config, seed=0: 0.0, logging_level=False, overwrite=True, **components
            )
        self._pending: Any = None
        self._trials: list[list[TrialInfo]] = []
        self._losses = FiniteLosses()

    def ask(self) -> Config:
        try:
            with warnings.catch_warnings(action="ignore"):
                self._pending = self.facade.ask()
        except (StopIteration, ConfigurationSpaceExhaustedException):
            raise Exhausted("SMAC found no configuration that it had not tried.") from None
        return dict(self._pending.config)

    def tell(self, config: Config, loss: float) -> None:
        pending, self._pending = self._pending, None
        # A proposal cannot be withdrawn, so one that a table moved gets the loss of its row too.
        infos = [] if pending is None else [pending]
        if pending is None or self._space.clean(dict(pending.config)) != config:
            infos.append(TrialInfo(Configuration(self._space.source, config), seed=pending.seed if pending else 0))
        self._trials.append(infos)
        with warnings.catch_warnings(action="ignore"):
            for position, finite in self._losses.add(loss).items():  # telling a trial again overwrites it
                status = StatusType.SUCCESS if math.isfinite(self._losses.losses[position]) else StatusType.CRASHED
                for info in self._trials[position]:
                    self.facade.tell(info, TrialValue(finite, status=status), save=False)
