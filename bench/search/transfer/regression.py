"""A Bayesian regression of the new losses on the earlier tasks' predictions. It learns how far to trust each task.

    stretch × y(x) = sign × mean(x) + terms(x) · z + rest(x) + noise,    z ~ N(0, I)

mean    the earlier tasks' mean prediction
z       its posterior moves weight between the tasks, so one that is unrelated or reversed loses its say
rest    what no earlier task explains: a Matérn process

The sign, the size of the rest and the stretch are those under which the trials are likeliest.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri, dtrtrs
from scipy.special import expit

from bench.search.transfer.terms import Points, Terms, plain_terms
from surrogates.contract import Array
from surrogates.gp import matern


class Rest(NamedTuple):
    variance: float
    noise: float  # a variance too
    probability: float


RESTS = Rest(0.35, 0.003, 0.55), Rest(0.5, 0.06, 0.2), Rest(2.5, 0.02, 0.15), Rest(2.5, 0.3, 0.1)
REVERSED = 0.1  # the prior probability that related tasks rank the other way round

# The regression can fit almost any task, so that it fits says little. Trust is therefore won mostly by a strict form
# of it, in which the learnt terms have less room, and so the tasks' mean must itself predict the trials.
STRICT_ROOM, STRICT_SHARE = 0.35, 0.9

# Its rival knows nothing of the earlier tasks.
UNRELATED_RESTS = Rest(1.0, 0.005, 0.5), Rest(1.0, 0.15, 0.5)
UNRELATED_RELEVANCE, UNRELATED_BOWL, UNRELATED_SLOPES = 12.0, 3.0, 1.0

BY_CHANCE, CLEARLY = 0.15, 0.35  # agreements among the earlier tasks
LOG_ODDS = 1.5  # that they are related to the new task, where they clearly agree


def prior_log_odds(agreement: float, tasks: int) -> float:
    """That the earlier tasks are related to the new one. If many do not predict one another, they hardly are."""
    if tasks == 1:
        return LOG_ODDS
    return float(np.interp(agreement, [BY_CHANCE, CLEARLY], [-1 - 1.2 * math.log(tasks), LOG_ODDS]))


class _Fit(NamedTuple):
    log_probability: float
    sign: int
    rest: Rest
    stretch: float
    L: Array  # the Cholesky factor of the covariance
    whitened: Array  # L⁻¹ (stretch × y − sign × mean)


class Regression:
    def __init__(self, terms: Terms, X: Array, y: Array) -> None:
        self._terms, self._X, self._y, self._seen = terms, X, y, terms.at(X)
        mean, learnt, plain, _ = self._seen
        self._correlation = terms.correlation(self._seen, self._seen)
        self._fits = list(_fits(self._correlation, plain @ plain.T + learnt @ learnt.T, RESTS, mean, y))
        self._fit = max(self._fits, key=lambda fit: fit.log_probability)
        self._inverse_L = dtrtri(self._fit.L, lower=1)[0]
        self._alpha = self._inverse_L.T @ self._fit.whitened
        self._z = learnt.T @ self._alpha

    def trust(self, log_odds: float) -> float:
        """The probability, given the trials and the prior odds, that the earlier tasks are related to the new one."""
        mean, learnt, plain, _ = self._seen
        strict = _fits(self._correlation, plain @ plain.T + STRICT_ROOM**2 * learnt @ learnt.T, RESTS, mean, self._y)
        related = np.logaddexp(_total(strict) + math.log(STRICT_SHARE), _total(self._fits) + math.log1p(-STRICT_SHARE))
        return float(expit(log_odds + related - _log_probability_if_unrelated(self._X, self._y)))

    def explained(self, points: Points | None = None) -> Array:
        """The part of the mean that the earlier tasks explain, at these points or else at the trials."""
        points = points or self._seen
        return (self._fit.sign * points.mean + points.learnt @ self._z) / self._fit.stretch

    def predict(self, points: Points) -> tuple[Array, Array]:
        """The mean and the variance."""
        seen, fit = self._seen, self._fit
        terms = np.hstack([points.plain, points.learnt])
        cross = fit.rest.variance * self._terms.correlation(points, seen)
        cross += terms @ np.hstack([seen.plain, seen.learnt]).T
        whitened = cross @ self._inverse_L.T
        variance = fit.rest.variance + np.einsum("ij,ij->i", terms, terms) - np.einsum("ij,ij->i", whitened, whitened)
        mean = fit.sign * points.mean + cross @ self._alpha
        return mean / fit.stretch, np.maximum(variance, 1e-10) / fit.stretch**2


def _fits(correlation: Array, by_terms: Array, rests: Sequence[Rest], mean: Array, y: Array) -> Iterator[_Fit]:
    """One for each rest and each sign.

    With a = L⁻¹ y and b = L⁻¹ mean, the stretch u maximises u^(n−1) exp(−|u a − sign b|² / 2): a quadratic's root.
    """
    both, freedom = np.column_stack([y, mean]), len(y) - 1
    for rest in rests:
        covariance = rest.variance * correlation + by_terms
        covariance.flat[:: len(y) + 1] += rest.noise
        L = dpotrf(covariance.T, lower=1, clean=1, overwrite_a=1)[0]
        a, b = dtrtrs(L, both, lower=1)[0].T
        aa, ab, constant = a @ a, a @ b, math.log(rest.probability) - np.log(L.diagonal()).sum()
        for sign, probability in ((1, 1 - REVERSED), (-1, REVERSED)):
            stretch = (sign * ab + math.sqrt(ab * ab + 4 * aa * freedom)) / (2 * aa)
            whitened = stretch * a - sign * b
            log_probability = constant + math.log(probability) + freedom * math.log(stretch) - whitened @ whitened / 2
            yield _Fit(log_probability, sign, rest, stretch, L, whitened)


def _total(fits: Iterable[_Fit]) -> float:
    return float(np.logaddexp.reduce([fit.log_probability for fit in fits]))


def _log_probability_if_unrelated(X: Array, y: Array) -> float:
    correlation = matern(X, X, np.full(X.shape[1], UNRELATED_RELEVANCE / X.shape[1]))[0]
    plain = plain_terms(X, UNRELATED_BOWL, UNRELATED_SLOPES)
    return _total(_fits(correlation, plain @ plain.T, UNRELATED_RESTS, np.zeros(len(y)), y))
