"""The textbook loop that this project grew from."""

import numpy as np
from ConfigSpace import ConfigurationSpace
from xgboost import XGBRegressor

from bench.core import Config
from bench.peers.failures import failure_loss
from bench.search.space import Space
from bench.search.streams import stream
from bench.search.unseen import Unseen
from surrogates.contract import Array
from surrogates.errors import whole_number


class GreedyXGBoost:
    """Two random configurations; then the best of `candidates` random ones, by a default XGBRegressor."""

    def __init__(self, space: ConfigurationSpace, seed: int, candidates: int = 1000, shared_design: int = 0) -> None:
        self._random_start = shared_design or 2
        self._space, self._rng = Space(space), stream(seed, "greedy")
        self._candidates = whole_number("candidates", candidates, 1, 100_000)
        self._unseen = Unseen(self._space)
        self._vectors: list[Array] = []
        self._losses: list[float] = []

    def ask(self) -> Config:
        failure = failure_loss(self._losses)
        if len(self._losses) < self._random_start or failure is None:
            return self._unseen.take_random(self._rng)
        model = XGBRegressor(n_jobs=1)
        model.fit(self._space.features(np.array(self._vectors)), np.minimum(self._losses, failure))
        vectors = self._space.sample(self._rng, self._candidates)
        order = np.argsort(model.predict(self._space.features(vectors)), kind="stable")
        return self._unseen.take_first(vectors[order]) or self._unseen.take_random(self._rng)

    def tell(self, config: Config, loss: float) -> None:
        self._unseen.mark(config)
        self._vectors.append(self._space.encode(config))
        self._losses.append(loss)
