"""Syne Tune's three ways to start from earlier tasks."""

import contextlib
import io
import logging
import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from ConfigSpace import ConfigurationSpace
from syne_tune.optimizer.schedulers.searchers.searcher_factory import searchers
from syne_tune.optimizer.schedulers.single_objective_scheduler import SingleObjectiveScheduler
from syne_tune.optimizer.schedulers.transfer_learning import zero_shot
from syne_tune.optimizer.schedulers.transfer_learning.bounding_box import BoundingBox
from syne_tune.optimizer.schedulers.transfer_learning.quantile_based.quantile_based_searcher import (
    QuantileBasedSurrogateSearcher,
)
from syne_tune.optimizer.schedulers.transfer_learning.transfer_learning_task_evaluation import (
    TransferLearningTaskEvaluations,
)

from bench.core import Config
from bench.peers.failures import failure_loss
from bench.peers.syne_tune import METRIC, SyneTunePeer
from bench.peers.translation import Attempt, defaults_of, require_known
from surrogates.errors import InputError, unknown, whole_number

Earlier = Sequence[Sequence[tuple[Config, float]]]
Evaluations = dict[str, TransferLearningTaskEvaluations]


class _Transfer(SyneTunePeer):
    """Without `earlier` it only checks its settings. A forbidden proposal is always drawn again."""

    supports = requires = frozenset({"earlier tasks"})
    fewest_trials = 1  # that an earlier task must have

    def __init__(self, space: ConfigurationSpace, seed: int, earlier: Earlier, settings: dict[str, Any]) -> None:
        super().__init__(space, seed, random_start=math.inf)
        if earlier:
            with self.own_randomness(), contextlib.redirect_stdout(io.StringIO()):  # they print as they learn
                self.searcher = self.learn(self._evaluations(earlier), seed, settings)

    def learn(self, evaluations: Evaluations, seed: int, settings: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _evaluations(self, earlier: Earlier) -> Evaluations:
        evaluations = {}
        for number, trials in enumerate(earlier):
            losses = [loss for _, loss in trials]
            if len(losses) >= self.fewest_trials and (failure := failure_loss(losses)) is not None:
                points = pd.DataFrame([self.coded(self.point(config)) for config, _ in trials])
                # The axes are trials, seeds, fidelities and objectives.
                values = np.minimum(losses, failure).reshape(-1, 1, 1, 1)
                evaluations[str(number)] = TransferLearningTaskEvaluations(self.domains, points, [METRIC], values)
        if not evaluations:
            raise InputError(
                f"{type(self).__name__} has nothing to start from. It needs an earlier task with a successful "
                f"trial, and with at least {self.fewest_trials} in all."
            )
        return evaluations


class SyneTuneQuantiles(_Transfer):
    """The settings are `max_fit_samples` and `normalization`. It learns nothing from the new task."""

    fewest_trials = 2  # its ranks are NaN for a task with one

    def __init__(self, space: ConfigurationSpace, seed: int, earlier: Earlier = (), **settings: Any) -> None:
        require_known(settings, defaults_of(QuantileBasedSurrogateSearcher, but=("random_seed",)), self)
        super().__init__(space, seed, earlier, settings)

    def learn(self, evaluations: Evaluations, seed: int, settings: dict[str, Any]) -> Any:
        return QuantileBasedSurrogateSearcher(self.domains, evaluations, random_seed=seed, **settings)


class SyneTuneBoundingBox(_Transfer):
    """Runs one of Syne Tune's searchers, such as "cqr", in the smallest box that holds each earlier task's best."""

    def __init__(
        self,
        space: ConfigurationSpace,
        seed: int,
        earlier: Earlier = (),
        searcher: str = "random_search",
        num_hyperparameters_per_task: int = 1,
    ) -> None:
        if searcher not in searchers:
            raise unknown("searcher of Syne Tune", searcher, searchers)
        best = whole_number("num_hyperparameters_per_task", num_hyperparameters_per_task, 1, 1_000_000)
        super().__init__(space, seed, earlier, {"searcher": searcher, "best": best})

    def learn(self, evaluations: Evaluations, seed: int, settings: dict[str, Any]) -> Any:
        def inside(box: dict[str, Any], metric: str, do_minimize: bool, seed: int) -> Any:
            return SingleObjectiveScheduler(box, metric, do_minimize, settings["searcher"], seed, {"random_seed": seed})

        box = BoundingBox(inside, self.domains, METRIC, evaluations, True, settings["best"], seed)
        return box.scheduler.searcher


class _Portfolio(zero_shot.ZeroShotTransfer):
    """Mends three faults of `ZeroShotTransfer` in Syne Tune 0.16, which docs/peers.md describes."""

    def __init__(self, domains: dict[str, Any], evaluations: Evaluations, seed: int) -> None:
        self.random_state = np.random.RandomState(seed)  # it draws from this before it has set it
        self._candidates: Iterator[Config] = iter(())
        first, *rest = (task.hyperparameters for task in evaluations.values())
        share_points = all(len(points) == len(first) and _in_order(points).equals(_in_order(first)) for points in rest)
        logging.getLogger(zero_shot.__name__).setLevel(logging.ERROR)  # it warns that the tasks must share their points
        super().__init__(domains, METRIC, evaluations, use_surrogates=not share_points, random_seed=seed)

    def _create_surrogate_transfer_learning_evaluations(
        self, config_space: dict[str, Any], evaluations: Evaluations, metric: str
    ) -> Evaluations:
        """It compares the tasks row by row, so every task must be given the first one's candidates."""
        impute = super()._create_surrogate_transfer_learning_evaluations
        first, *rest = evaluations
        imputed = impute(config_space, {first: evaluations[first]}, metric)
        self._candidates = cycle(imputed[first].hyperparameters.to_dict("records"))
        return dict(imputed | impute(config_space, {name: evaluations[name] for name in rest}, metric))

    def _sample_random_config(self, config_space: dict[str, Any]) -> Config:
        return next(self._candidates, None) or dict(super()._sample_random_config(config_space))


def _in_order(points: pd.DataFrame) -> pd.DataFrame:
    return points.sort_values(list(points.columns), ignore_index=True)


class SyneTuneZeroShot(_Transfer):
    """Proposes the configurations that together rank best on the earlier tasks. It learns nothing from the new one."""

    def __init__(self, space: ConfigurationSpace, seed: int, earlier: Earlier = ()) -> None:
        super().__init__(space, seed, earlier, {})

    def learn(self, evaluations: Evaluations, seed: int, settings: dict[str, Any]) -> Any:
        self.portfolio = _Portfolio(self.domains, evaluations, seed)
        return self.portfolio.searcher  # a random one, which is all that the scheduler's own `suggest` uses

    def propose(self, others: Sequence[Config]) -> Attempt:
        with self.own_randomness():
            point = self.portfolio.get_config()
        return super().propose(others) if point is None else Attempt(point)
