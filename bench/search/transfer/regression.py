"""A Bayesian regression of the new losses on the earlier tasks' predictions. It learns how far to trust each task.

    stretch × y(x) = sign × mean(x) + terms(x) · z + rest(x) + noise,    z ~ N(0, I)

mean    the earlier tasks' mean prediction
terms   a constant, the mean again, the leading ways in which the tasks differ, a slope in each column, and a bowl
z       its posterior moves weight between the tasks, so one that is unrelated or reversed loses its say
rest    what no earlier task explains: a Matérn process

The sign, the size of the rest and the stretch are those under which the trials are likeliest.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri, dtrtrs

from bench.search.transfer.predictors import Predictors
from surrogates.contract import Array
from surrogates.gp import matern
from surrogates.trend import edginess

MOST_COMPONENTS = 24
# The prior's standard deviations, in those of an earlier task's losses.
CONSTANT, MEAN, DIFFERENCES, SLOPES, BOWL = 10.0, 0.7, 3.0, 0.3, 1.5
# The variance of the rest and that of the noise, each pair with its prior probability.
RESTS = ((0.35, 0.003, 0.55), (0.5, 0.06, 0.2), (2.5, 0.02, 0.15), (2.5, 0.3, 0.1))
REVERSED = 0.1  # the prior probability that related tasks rank the other way round
BY_CHANCE, CLEARLY = 0.15, 0.35  # agreements among the earlier tasks
LOG_ODDS = 2.0  # that they are related to the new task, where they clearly agree
LEAST_RELEVANCE = 3.0  # over all columns: one that never mattered before may matter now
SCALES = 1.0
PLAIN = 12.0


class Terms:
    """What the regression needs of any point."""

    def __init__(self, predictors: Predictors, typical: Array) -> None:
        """`typical` are features of points at which the tasks' differences matter."""
        self._predictors = predictors
        basis = predictors.basis(typical)
        mean = predictors.weights.mean(axis=1, keepdims=True)
        differences = (predictors.weights - mean) * (DIFFERENCES / np.sqrt(predictors.weights.shape[1]))
        at_typical = basis @ differences
        components = np.linalg.svd(at_typical - at_typical.mean(axis=0), full_matrices=False)[2][:MOST_COMPONENTS]
        self._weights = np.hstack([mean, differences @ components.T]).astype(np.float32)
        self._centre = (basis @ self._weights).mean(axis=0)
        learnt = predictors.geometry.inverse_squared_scales
        self._scales = SCALES * learnt + LEAST_RELEVANCE / len(learnt)
        self.log_odds = _prior_log_odds(predictors.agreement, predictors.weights.shape[1])

    def at(self, X: Array) -> "Points":
        learnt = (self._predictors.basis(X) @ self._weights - self._centre).astype(np.float64)
        mean = learnt[:, 0].copy()
        learnt[:, 0] *= MEAN
        slopes = (2 * X - 1) * (SLOPES / np.sqrt(X.shape[1]))
        terms = np.column_stack([np.full(len(X), CONSTANT), BOWL * edginess(X), slopes, learnt])
        return Points(mean, terms, self._predictors.geometry.half_bent(X))

    def correlation(self, A: "Points", B: "Points") -> Array:
        return matern(A.places, B.places, self._scales)[0]


class Points(NamedTuple):
    mean: Array
    terms: Array
    places: Array  # the features, as the rest sees them


class _Fit(NamedTuple):
    log_probability: float
    sign: int
    rest: float
    stretch: float
    L: Array  # the Cholesky factor of the covariance
    whitened: Array  # L⁻¹ (stretch × y − sign × mean)


class Regression:
    """`trust` is the probability that the earlier tasks say anything about the new one."""

    def __init__(self, terms: Terms, X: Array, y: Array) -> None:
        self._terms, self._seen = terms, terms.at(X)
        correlation, by_terms = terms.correlation(self._seen, self._seen), self._seen.terms @ self._seen.terms.T
        fits = [
            fit
            for rest, noise, prior in RESTS
            for fit in _fits(rest * correlation + by_terms, rest, noise, prior, y, self._seen.mean)
        ]
        related = terms.log_odds + np.logaddexp.reduce([fit.log_probability for fit in fits])
        self.trust = float(np.exp(related - np.logaddexp(related, _log_probability_if_unrelated(X, y))))
        self._fit = max(fits, key=lambda fit: fit.log_probability)
        self._inverse_L = dtrtri(self._fit.L, lower=1)[0]
        self._alpha = self._inverse_L.T @ self._fit.whitened
        self._z = self._seen.terms.T @ self._alpha
        self.explained = self._explained(self._seen)

    def predict(self, X: Array) -> tuple[Array, Array, Array]:
        """The part of the mean that the earlier tasks explain, the whole mean, and the variance."""
        points, (_, sign, rest, stretch, _, _) = self._terms.at(X), self._fit
        cross = rest * self._terms.correlation(points, self._seen) + points.terms @ self._seen.terms.T
        whitened = cross @ self._inverse_L.T
        variance = rest + np.square(points.terms).sum(axis=1) - np.square(whitened).sum(axis=1)
        mean = sign * points.mean + cross @ self._alpha
        return self._explained(points), mean / stretch, np.maximum(variance, 1e-10) / stretch**2

    def _explained(self, points: Points) -> Array:
        learnt = slice(2 + points.places.shape[1], None)
        return (self._fit.sign * points.mean + points.terms[:, learnt] @ self._z[learnt]) / self._fit.stretch


def _prior_log_odds(agreement: float, tasks: int) -> float:
    """That the earlier tasks are related to the new one. Tasks that do not predict one another will hardly predict it."""
    if tasks == 1:
        return LOG_ODDS
    return float(np.interp(agreement, [BY_CHANCE, CLEARLY], [-1 - 1.2 * math.log(tasks), LOG_ODDS]))


def _fits(covariance: Array, rest: float, noise: float, prior: float, y: Array, mean: Array) -> list[_Fit]:
    """One for each sign. The stretch u maximises u^(n−1) exp(−|u a − sign b|² / 2), with a = L⁻¹ y and b = L⁻¹ mean."""
    covariance.flat[:: len(y) + 1] += noise
    L = dpotrf(covariance, lower=1, clean=1)[0]
    a, b = dtrtrs(L, np.column_stack([y, mean]), lower=1)[0].T
    aa, ab, freedom, constant = a @ a, a @ b, len(y) - 1, np.log(prior) - np.log(L.diagonal()).sum()
    fits = []
    for sign, sign_prior in ((1, 1 - REVERSED), (-1, REVERSED)):
        stretch = (sign * ab + math.sqrt(ab * ab + 4 * aa * freedom)) / (2 * aa)
        whitened = stretch * a - sign * b
        log_probability = constant + math.log(sign_prior) + freedom * math.log(stretch) - whitened @ whitened / 2
        fits.append(_Fit(log_probability, sign, rest, stretch, L, whitened))
    return fits


def _log_probability_if_unrelated(X: Array, y: Array) -> float:
    """Under a process that knows nothing of the earlier tasks."""
    d = X.shape[1]
    plain = np.column_stack([np.full(len(X), CONSTANT), 2 * BOWL * edginess(X), (2 * X - 1) / np.sqrt(d)])
    covariance = matern(X, X, np.full(d, PLAIN / d))[0] + plain @ plain.T
    fits = [_fits(covariance.copy(), 1.0, noise, 0.5, y, np.zeros(len(y))) for noise in (0.005, 0.15)]
    return float(np.logaddexp.reduce([fit.log_probability for pair in fits for fit in pair]))
