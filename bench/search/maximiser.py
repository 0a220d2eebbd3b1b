"""Searches for the most promising candidates: one wide draw, and then closer ones round the best of those."""

from collections.abc import Iterator

import numpy as np

from bench.search.candidates import LocalCandidates, made_legal
from bench.search.guides import Kit, Outlook
from surrogates.contract import Array, Prediction

REFINEMENTS = 2
REFINED = 8  # so many of the best candidates get neighbours of their own


class Maximiser:
    def __init__(self, kit: Kit) -> None:
        self._space, self._count = kit.problem.space, kit.parts.candidate_count
        self._candidates = kit.part(kit.parts.candidates)
        instance = self._candidates.instance
        self._local = instance if isinstance(instance, LocalCandidates) else None

    def ranked(
        self, outlook: Outlook, trials: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Prediction | None]]:
        """Each candidate with its forecast, the most promising first. There are none if all were forbidden."""
        vectors = self._draw(outlook.leaders, trials, rng)
        if not len(vectors):
            return
        promise, prediction = outlook.promise(vectors)
        draws = [(0, prediction)]  # the first row of each draw, and its forecasts
        for step in range(REFINEMENTS if self._local else 0):
            best = vectors[np.argsort(-promise, kind="stable")[:REFINED]]
            if self._local and len(closer := self._local.refined(best, self._count // 2, step, rng)):
                more_promise, prediction = outlook.promise(closer)
                draws.append((len(vectors), prediction))
                vectors, promise = np.vstack([vectors, closer]), np.concatenate([promise, more_promise])
        for row in np.argsort(-promise, kind="stable"):
            first, prediction = next(draw for draw in reversed(draws) if draw[0] <= row)
            yield vectors[row], prediction and prediction.rows([row - first])

    def _draw(self, leaders: Array, trials: int, rng: np.random.Generator) -> Array:
        vectors = self._candidates.points(len(self._space), count=self._count, leaders=leaders, trials=trials, rng=rng)
        are_legal = getattr(self._candidates.instance, "are_legal", False)
        return vectors if are_legal else made_legal(vectors, self._space, rng)
