"""The configurations that the earlier tasks' predictors like best, and an order in which to try them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bench.core import EarlierTask
from bench.search.candidates import LocalCandidates
from bench.search.space import Space
from bench.search.transfer.predictors import Predictors
from surrogates.contract import Array

ROUNDS, NEIGHBOURS = 3, 600  # of the local search that starts from each task's best trials
STEP_AS_AT = 10  # its steps are as long as a search's at this trial
FOR_THE_TASKS, FOR_THEIR_MEAN = 90, 3  # favourites. The tasks share theirs, but each gets at least one


def find_favourites(
    earlier: Sequence[EarlierTask], predictors: Predictors, space: Space, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Vectors near each task's optimum and near that of their mean, and each task's prediction at them."""
    local = LocalCandidates(space.source)
    vectors = np.vstack([task.vectors[np.argsort(task.losses, kind="stable")[:10]] for task in earlier])
    predicted = predictors(space.features(vectors))
    for _ in range(ROUNDS):
        parents = vectors[rng.choice(_best_rows(predicted, 2, 10), NEIGHBOURS)]
        neighbours = local.around(parents, rng, STEP_AS_AT)
        vectors = np.vstack([vectors, neighbours])
        predicted = np.vstack([predicted, predictors(space.features(neighbours))])
    rows = _best_rows(predicted, max(1, FOR_THE_TASKS // len(earlier)), FOR_THEIR_MEAN)
    return vectors[rows], predicted[rows]


def portfolio(vectors: Array, predicted: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Each is the one that most lowers the tasks' mean regret, given those before it."""
    regret = predicted - predicted.min(axis=0)
    weights = rng.dirichlet(np.full(regret.shape[1], 4.0))  # so that seeds differ
    so_far, left = np.full(regret.shape[1], np.inf), list(range(len(vectors)))
    while left:
        after = np.minimum(regret[left], so_far) + 1e-3 * regret[left]  # the second term breaks ties
        row = left.pop(int(np.argmin(after @ weights)))
        so_far = np.minimum(so_far, regret[row])
        yield vectors[row]


def _best_rows(predicted: Array, for_each_task: int, for_their_mean: int) -> NDArray[np.intp]:
    count = min(for_each_task, len(predicted))
    own = np.argpartition(predicted, count - 1, axis=0)[:count]
    return np.union1d(own, np.argsort(predicted.mean(axis=1), kind="stable")[:for_their_mean])
