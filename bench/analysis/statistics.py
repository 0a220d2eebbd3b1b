"""Intervals and paired tests for values in blocks, where every task weighs the same however many seeds it has."""

from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from surrogates.contract import Array

ALPHA = 0.05
FEWEST_RUNS = 6  # on each side. With fewer, even winning every run happens by chance more than once in twenty.
_MOST_EXACT, _FLIPS, _MOST_FLIPPED = 14, 20_000, 1000


class Estimate(NamedTuple):
    mean: Any
    error: Any  # the standard error; NaN with a single seed
    freedom: Any

    def margin(self, confidence: float = 0.95) -> Any:
        """Half the width of the two-sided t interval."""
        return self.error * stdtrit(self.freedom, (1 + confidence) / 2)


def weights(task_of: Any) -> Array:
    counts = np.bincount(task_of)
    return 1 / (counts[task_of] * np.count_nonzero(counts))


def overall_mean(values: Any, task_of: Any) -> Array:
    return np.tensordot(weights(task_of), values, axes=1)


def mean_ranks(values: Array, task_of: Any) -> Array:
    """1 is the best; ties share their ranks."""
    return overall_mean(scipy.stats.rankdata(values, axis=1), task_of)


class TaskMeans(NamedTuple):
    """Each is (tasks, ...), in the order of `np.unique(task_of)`, and 0 where a task has too few values for it."""

    counts: Array
    means: Array
    variances: Array  # of the means


def task_means(values: Array, task_of: Any, present: Any = True) -> TaskMeans:
    """`present` masks the values that count."""
    order = np.argsort(task_of, kind="stable")
    _, starts, owner = np.unique(task_of[order], return_index=True, return_inverse=True)
    values, present = values[order], np.broadcast_to(present, values.shape)[order]
    counts = np.add.reduceat(present.astype(np.float64), starts)
    means = np.add.reduceat(np.where(present, values, 0), starts) / np.maximum(counts, 1)
    squares = np.add.reduceat(np.where(present, values - means[owner], 0) ** 2, starts)
    return TaskMeans(counts, means, squares / np.maximum(counts * (counts - 1), 1))


def estimate(values: Array, task_of: Any, present: Any = True) -> Estimate:
    """The mean over these tasks, with seeds as the only source of noise. The error is NaN if a task has one seed.

    With v the variance of a task's mean and n its seeds, the error is √(Σv) / tasks, and the degrees of freedom are
    (Σv)² / Σ(v² / (n − 1)), by Welch and Satterthwaite.
    """
    counts, means, variances = task_means(values, task_of, present)
    tasks = np.count_nonzero(counts, axis=0)
    tasks = np.where(tasks > 0, tasks, np.nan)
    variance = variances.sum(axis=0)
    spread = ((variances / np.where(variance > 0, variance, 1)) ** 2 / np.maximum(counts - 1, 1)).sum(axis=0)
    error = np.where((counts == 1).any(axis=0), np.nan, np.sqrt(variance) / tasks)
    return Estimate(means.sum(axis=0) / tasks, error[()], 1 / np.where(spread > 0, spread, 1))


class PairedTests(NamedTuple):
    found: Estimate
    margin: Array  # all intervals cover their true differences at once, with 95% confidence; NaN with too few runs
    p: Array  # at most ALPHA exactly where the interval excludes 0


def paired_tests(gaps: Array, task_of: Any, tests: int | None = None) -> PairedTests:
    """t tests on the columns of (blocks, comparisons), which are NaN where a side lacks the run.

    Šidák's correction allows for `tests` comparisons, by default the columns. A test of signs would assume less, but
    its smallest p value is 2 / 2ⁿ, so with many contestants no lead, however large, could pass its correction.
    """
    present, tests = ~np.isnan(gaps), tests or max(gaps.shape[1], 1)
    found, by_task = estimate(gaps, task_of, present), task_means(gaps, task_of, present)
    # Where a task has one seed, the spread between the tasks stands in. It includes the seeds' noise, and more.
    across = estimate(by_task.means, np.zeros(len(by_task.means), np.intp), by_task.counts > 0)
    found = Estimate(*np.where(np.isnan(found.error), across, found))
    found = found._replace(error=np.where(present.sum(axis=0) < FEWEST_RUNS, np.nan, found.error))
    t = np.abs(found.mean) / np.maximum(found.error, 1e-150)
    alone = np.nan_to_num(2 * stdtr(found.freedom, -t), nan=1.0)
    return PairedTests(found, found.margin(1 - level_of_each(tests)), 1 - (1 - alone) ** tests)


def level_of_each(tests: int) -> float:
    """The level at which all of the tests together raise a false alarm with probability ALPHA at most."""
    return 1 - (1 - ALPHA) ** (1 / max(tests, 1))


def sign_flip_test(differences: Array, task_of: Any) -> Array:
    """Two-sided p values for the columns of (blocks, comparisons): could each pair's order be a coin toss?"""
    terms = differences * weights(task_of)[:, None]
    count, observed = len(terms), np.abs(terms.sum(axis=0))
    if count > _MOST_FLIPPED:
        return 2 * ndtr(-observed / np.maximum(np.sqrt(np.square(terms).sum(axis=0)), 1e-300))
    exact = count <= _MOST_EXACT
    if exact:
        flips = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flips = np.random.default_rng(0).integers(2, size=(_FLIPS, count), dtype=np.int8)
        flips[0] = 0  # the observed order is one of the draws, which keeps the test valid
    return (np.abs((1.0 - 2 * flips) @ terms) >= observed * (1 - 1e-9)).mean(axis=0)


def holm(p: Array) -> Array:
    order = np.argsort(p, kind="stable")
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def fewest_pairs(tests: int) -> int:
    """With fewer, no two-sided test of signs can be significant after correction."""
    return int(np.ceil(np.log2(2 * max(tests, 1) / ALPHA)))


def seeds_to_resolve(gap: float, error: float, seeds: float, level: float, power: float = 0.8) -> float:
    """The seeds at which a true gap of this size would be found, one-sided at this level. NaN if unknown."""
    if not gap > 0 or np.isnan(error):
        return np.nan
    return float(np.ceil(seeds * (error * (ndtri(power) - ndtri(level)) / gap) ** 2))


def seeds_for_t_test(gap: float, error: float, seeds: float, tasks: int, level: float) -> float:
    """The same for a two-sided t test, whose threshold is higher with few seeds. At least one more than `seeds`."""
    needed = seeds_to_resolve(gap, error, seeds, level / 2)
    if np.isnan(needed):
        return needed
    tried = max(needed, np.floor(seeds) + 1, np.ceil(FEWEST_RUNS / tasks), 2) + np.arange(50)
    freedom = tasks * (tried - 1)
    enough = gap * np.sqrt(tried / seeds) >= error * (stdtrit(freedom, 1 - level / 2) + stdtrit(freedom, 0.8))
    return float(tried[enough.argmax() if enough.any() else -1])
