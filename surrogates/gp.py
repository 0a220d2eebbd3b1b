"""A Gaussian process with a Matérn 5/2 kernel and one length scale for each column.

n, d    observations, columns
theta   logs of the d inverse squared length scales, the signal variance and the noise variance
Φ       the joint trend's terms, (n, terms), each with a standard normal coefficient; none without that prior
K       covariance of the observations, (n, n): Matérn + Φ Φᵀ + noise. L is its lower Cholesky factor
alpha   K⁻¹ y, (n,)
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri
from scipy.optimize import minimize

from surrogates.aided import AidedModel
from surrogates.contract import Array
from surrogates.distance import squared_distances
from surrogates.priors import BOWL, OFFSET, Prior
from surrogates.spreads import OWN, Spread
from surrogates.thinning import thinned
from surrogates.trend import TrendTerms

JITTER = 1e-6
# Both steps are cubic in the points. Hyperparameters settle on far fewer than the posterior can use.
MOST_POINTS, MOST_POINTS_FOR_HYPERPARAMETERS = 600, 200
OWN_VARIANCE, SHARED_VARIANCE = 1.4, 0.6  # of the prior on the log of an inverse squared length scale
RETUNE_AT = 1.12  # times the points on which the hyperparameters were last tuned


def matern(A: Array, B: Array, inverse_squared_scales: Array) -> tuple[Array, Array, Array]:
    """The correlations, then the two terms that their derivative reuses: √5 r and exp(−√5 r)."""
    r = np.sqrt(squared_distances(A, B, 5 * inverse_squared_scales))
    decay = np.exp(-r)
    return ((r / 3 + 1) * r + 1) * decay, r, decay


def negative_log_likelihood(theta: Array, X: Array, y: Array, of_trend: Array | float = 0.0) -> tuple[float, Array]:
    """Without its constant, and its gradient (Rasmussen and Williams, 2006, equations 5.8 and 5.9).

    `of_trend` is Φ Φᵀ.
    """
    values = np.exp(theta)
    scales, signal, noise = values[:-2], values[-2], values[-1]
    correlation, r, decay = matern(X, X, scales)
    L = _cholesky(signal * correlation + of_trend, noise)
    inverse_L = dtrtri(L, lower=1)[0]
    inverse_K = inverse_L.T @ inverse_L
    alpha = inverse_K @ y
    W = inverse_K - alpha[:, None] * alpha
    slope = W * (1 + r) * decay
    # Sums slope[i, j] (X[i, k] − X[j, k])² / 2 over all pairs without an (n, n, d) array.
    spread = slope.sum(axis=0) @ (X * X) - (X * (slope @ X)).sum(axis=0)
    gradient = np.empty_like(theta)
    gradient[:-2] = -5 / 6 * signal * scales * spread
    gradient[-2] = 0.5 * signal * np.vdot(W, correlation)
    gradient[-1] = 0.5 * noise * W.trace()
    return float(0.5 * y @ alpha + np.log(L.diagonal()).sum()), gradient


def _cholesky(covariance: Array, noise: float) -> Array:
    covariance.flat[:: len(covariance) + 1] += noise + JITTER
    L, failed = dpotrf(covariance.T, lower=1, clean=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("The covariance is not positive definite. Are X and y finite?")
    return L


def _no_terms(X: Array) -> Array:
    return X[:, :0]


class Posterior:
    """The zero-mean process at fixed hyperparameters, conditioned on the observations."""

    def __init__(self, theta: Array, X: Array, y: Array, terms: Callable[[Array], Array] = _no_terms) -> None:
        values = np.exp(theta)
        self._X, self._scales, self._signal = X, values[:-2], values[-2]
        self._terms, self._seen_terms = terms, terms(X)
        L = _cholesky(self._covariance(X, self._seen_terms), values[-1])
        self._alpha = dpotrs(L, y, lower=1)[0]
        self._inverse_L = dtrtri(L, lower=1, overwrite_c=1)[0]

    def predict(self, X: Array) -> tuple[Array, Array]:
        terms = self._terms(X)
        cross = self._covariance(X, terms)
        mean = cross @ self._alpha
        whitened = dtrmm(1.0, self._inverse_L, cross.T, lower=1, overwrite_b=1)
        variance = self._signal + np.einsum("ij,ij->i", terms, terms) - np.einsum("ij,ij->j", whitened, whitened)
        return mean, np.sqrt(np.maximum(variance, 1e-12))

    def _covariance(self, X: Array, terms: Array) -> Array:
        """Between these rows and the observations."""
        covariance = matern(X, self._X, self._scales)[0]
        covariance *= self._signal
        covariance += terms @ self._seen_terms.T
        return covariance


class GaussianProcess(AidedModel):
    """Hyperparameters are the posterior's mode, warm-started. Amounts are in standard deviations of the losses."""

    bowl = BOWL.bowl
    pessimism = OFFSET.offset  # a constant is enough: far from the data, the process falls back to its mean
    noise_share = 0.2  # of the noise variance in the spread: a lucky evaluation improves on the best too
    can_join_trend = True

    def __init__(self, rng: np.random.Generator | None = None) -> None:
        self._rng = np.random.default_rng(rng)
        self._theta = np.empty(0)
        self._tuned_on = 0

    @staticmethod
    def declared_aids(model: Any) -> tuple[Prior, Spread]:
        return Prior(bowl=model.bowl, joint_trend=True, offset=model.pessimism), OWN

    def fit(self, X: Array, y: Array) -> None:
        self._kept_rows = thinned(y, MOST_POINTS)  # by the losses, which the residuals do not rank
        super().fit(X, y)

    def fit_residuals(self, X: Array, residuals: Array, with_spread: bool) -> Array:
        joined = self._prior.joint_trend and not self._prior.trend
        terms = TrendTerms(X, self._weights) if joined else _no_terms
        if not self._tuned_on <= len(X) < RETUNE_AT * self._tuned_on or len(self._theta) != X.shape[1] + 2:
            # At random, because the best points alone would suggest a flat and noisy function.
            rows = self._rng.permutation(len(X))[:MOST_POINTS_FOR_HYPERPARAMETERS]
            self._theta, self._tuned_on = _tuned(self._theta, X[rows], residuals[rows], terms(X[rows])), len(X)
        self._posterior = Posterior(self._theta, X[self._kept_rows].copy(), residuals[self._kept_rows], terms)
        return np.exp(self._theta[:-2])  # a column with a short length scale matters more

    def predict_residuals(self, X: Array, with_spread: bool) -> tuple[Array, Array]:
        mean, std = self._posterior.predict(X)
        return mean, np.sqrt(std * std + self.noise_share * np.exp(self._theta[-1]))


def _tuned(earlier: Array, X: Array, y: Array, terms: Array) -> Array:
    d, of_trend = X.shape[1], terms @ terms.T
    # Normal priors on theta. Length scales that grow with √d keep distant points correlated in many dimensions.
    centre = np.r_[np.full(d, np.log(20 / d)), 0.0, -4.5]
    precision = np.r_[np.full(d, 1 / OWN_VARIANCE), 1.0, 1 / 2.3**2]
    # The scales also share one normal term, so that all can be short on a rough function (Sherman and Morrison).
    shared = SHARED_VARIANCE / (OWN_VARIANCE * (OWN_VARIANCE + d * SHARED_VARIANCE))

    def negative_log_posterior(theta: Array) -> tuple[float, Array]:
        value, gradient = negative_log_likelihood(theta, X, y, of_trend)
        gap = theta - centre
        pull = precision * gap
        pull[:d] -= shared * gap[:d].sum()
        return value + 0.5 * gap @ pull, gradient + pull

    warm = len(earlier) == d + 2
    return minimize(
        negative_log_posterior,
        earlier if warm else centre,
        jac=True,
        method="L-BFGS-B",
        bounds=np.c_[centre - 8, centre + 6],
        options={"maxiter": 10 if warm else 30, "ftol": 1e-3},
    ).x
