"""The one loop that turns any model into an optimiser."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bench.core import Config, Forecast, Problem, Proposal, Trial
from bench.search.acquisition import ACQUISITIONS
from bench.search.candidates import Neighbours, initial_design
from bench.search.streams import derive_seed, stream
from bench.search.transforms import TRANSFORMS, Warp, fit_transform
from bench.search.unseen import Unseen
from surrogates.building import build_model
from surrogates.contract import Prediction, predict
from surrogates.errors import unknown, whole_number

LEADERS = 8  # the best trials, round which most candidates lie; each gets about half as many as the one before
UNIFORM_SHARE = 1 / 6


@dataclass(frozen=True)
class LoopOptions:
    acquisition: str = "log-ei"
    candidates: int = 320
    initial: int = 5
    transform: str = "log"

    def __post_init__(self) -> None:
        if self.acquisition not in ACQUISITIONS:
            raise unknown("acquisition", self.acquisition, ACQUISITIONS)
        if self.transform not in TRANSFORMS:
            raise unknown("transform", self.transform, TRANSFORMS)
        whole_number("candidates", self.candidates, 1, 100_000)
        whole_number("initial", self.initial, 1, 100_000)


class _Expectation(NamedTuple):
    prediction: Prediction | None = None  # of one row
    warp: Warp | None = None
    fallback: str = ""

    def beside(self, loss: float) -> Forecast:
        if self.prediction is None or self.warp is None:
            return Forecast(fallback=self.fallback)
        mean, std = float(self.prediction.mean[0]), float(self.prediction.std[0])
        if not math.isfinite(loss):
            return Forecast(mean=mean, std=std)
        observed = self.warp(np.array([loss]))
        percentile = float(self.prediction.percentiles(observed)[0])
        return Forecast(mean=mean, std=std, observed=float(observed[0]), percentile=percentile)


class ModelSearch:
    """The contestant that a `fit`/`predict` model becomes."""

    supports: frozenset[str] = frozenset()

    def __init__(
        self, problem: Problem, target: Any, settings: Mapping[str, Any], seed: int, loop: LoopOptions
    ) -> None:
        space = problem.space
        self._space, self._seed, self._loop = space, seed, loop
        self._model = build_model(target, settings, derive_seed(seed, "model"), space.kinds)
        self._design = iter(initial_design(space, stream(seed, "initial design"), loop.initial))
        self._neighbours = Neighbours(space)
        self._unseen = Unseen(space)
        self._vectors = np.empty((0, len(space)))
        self._losses = np.empty(0)
        self._warp: Warp | None = None  # set while the model is fitted to exactly the trials so far
        self._expectations: dict[str, _Expectation] = {}

    def suggest(self, number: int, pending: Sequence[Proposal]) -> Proposal:
        rng = stream(self._seed, "candidates", number)
        config, expectation = None, _Expectation()
        if len(self._losses) < self._loop.initial:
            config = self._unseen.take_first(self._design)
        elif self._losses.min() == self._losses.max():
            reason = "all losses are equal" if math.isfinite(self._losses[0]) else "no trial has succeeded"
            expectation = _Expectation(fallback=reason)
        else:
            config, expectation = self._propose(rng)
        config = config or self._unseen.take_random(rng)
        self._expectations[repr(config)] = expectation
        return Proposal(config=config)

    def observe(self, trial: Trial) -> Forecast:
        config, loss = trial.config, math.inf if trial.error else trial.loss
        vector = self._space.encode(config)
        expectation = self._expectations.pop(repr(config), None)
        if expectation is None:  # not our proposal: a table moved it, or the user chose it
            prediction = self._warp and predict(self._model, self._space.features(vector[None]))
            expectation = _Expectation(prediction, self._warp)
        self._unseen.mark(config)
        self._vectors = np.vstack([self._vectors, vector])
        self._losses = np.append(self._losses, loss)
        self._warp = None
        return expectation.beside(loss)

    def _propose(self, rng: np.random.Generator) -> tuple[Config | None, _Expectation]:
        targets, warp = fit_transform(self._loop.transform, self._losses)
        best, leaders = targets.min(), self._vectors[np.argsort(targets, kind="stable")[:LEADERS]]
        self._model.fit(self._space.features(self._vectors), targets)
        self._warp = warp

        uniform = math.ceil(self._loop.candidates * UNIFORM_SHARE)
        parents = leaders[np.minimum(rng.geometric(0.55, self._loop.candidates - uniform), len(leaders)) - 1]
        vectors = np.vstack([self._neighbours.around(parents, rng, len(targets)), self._space.sample(rng, uniform)])
        if not len(vectors):
            return None, _Expectation(fallback="every candidate was forbidden")
        prediction = predict(self._model, self._space.features(vectors))
        promise = ACQUISITIONS[self._loop.acquisition](prediction, best)
        for row in np.argsort(-promise, kind="stable"):
            if config := self._unseen.take_first([vectors[row]]):
                return config, _Expectation(prediction.rows([row]), warp)
        return None, _Expectation(fallback="every candidate had been tried")
