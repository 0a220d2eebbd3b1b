"""The one loop that turns any model into an optimiser."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench.core import Config, Forecast, Problem, Proposal, Trial
from bench.search.candidates import made_legal
from bench.search.designs import initial_vectors
from bench.search.parts import LoopParts
from bench.search.streams import derive_seed, stream
from bench.search.transforms import Warp, as_warp, fit_transform
from bench.search.unseen import Unseen
from surrogates.building import build_model
from surrogates.contract import Array, Prediction, predict

LEADERS = 8  # the best trials, which the candidates may gather round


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

    def __init__(self, problem: Problem, target: Any, settings: Mapping[str, Any], seed: int, parts: LoopParts) -> None:
        space = problem.space
        self._space, self._seed, self._parts = space, seed, parts
        self._model = build_model(target, settings, derive_seed(seed, "model"), space.kinds, parts.aids)
        self._design = initial_vectors(parts.design, space, seed, parts.initial)
        self._transform, self._candidates, self._acquisition = (
            part.build(derive_seed(seed, part.kind), space=space.source)
            for part in (parts.transform, parts.candidates, parts.acquisition)
        )
        self._unseen = Unseen(space)
        self._vectors = np.empty((0, len(space)))
        self._losses = np.empty(0)
        self._warp: Warp | None = None  # set while the model is fitted to exactly the trials so far
        self._expectations: dict[str, _Expectation] = {}

    def suggest(self, number: int, pending: Sequence[Proposal]) -> Proposal:
        rng = stream(self._seed, "candidates", number)
        config, expectation = None, _Expectation()
        if len(self._losses) < self._parts.initial:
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
        targets, warp = fit_transform(partial(as_warp, self._transform), self._losses)
        best, leaders = targets.min(), self._vectors[np.argsort(targets, kind="stable")[:LEADERS]]
        self._model.fit(self._space.features(self._vectors), targets)
        self._warp = warp

        vectors = self._draw_candidates(leaders, rng)
        if not len(vectors):
            return None, _Expectation(fallback="every candidate was forbidden")
        prediction = predict(self._model, self._space.features(vectors))
        promise = self._acquisition.values(
            len(vectors),
            mean=prediction.mean.copy(),
            std=prediction.std.copy(),
            best=best,
            prediction=prediction,
            rng=rng,
        )
        for row in np.argsort(-promise, kind="stable"):
            if config := self._unseen.take_first([vectors[row]]):
                return config, _Expectation(prediction.rows([row]), warp)
        return None, _Expectation(fallback="every candidate had been tried")

    def _draw_candidates(self, leaders: Array, rng: np.random.Generator) -> Array:
        vectors = self._candidates.points(
            len(self._space), count=self._parts.candidate_count, leaders=leaders, trials=len(self._losses), rng=rng
        )
        are_legal = getattr(self._candidates.instance, "are_legal", False)
        return vectors if are_legal else made_legal(vectors, self._space, rng)
