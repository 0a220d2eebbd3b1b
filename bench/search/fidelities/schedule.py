"""The schedule of a run that may spend its budget at any fidelity.

A rung is *trusted* while its losses rank recent configurations as the full ones do. Below the lowest trusted rung
every configuration goes on, so with no such rung this is the search at full fidelity. From that rung up, a
configuration goes on if it may become the best, and otherwise it stops. The model learns from one row for each
configuration, with the full loss or an estimate of it.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from bench.core import Config, Fidelity, Problem, Proposal, Trial
from bench.search.acquisition import log_expected_improvement
from bench.search.fidelities.curves import Curves
from bench.search.fidelities.estimates import Estimates, Estimator
from bench.search.fidelities.rungs import Rungs
from bench.search.fidelities.supply import Supply
from bench.search.guides import Evidence
from surrogates.contract import Array, Prediction
from surrogates.thinning import thinned

TRUSTED_AGREEMENT = 0.6
LEAST_CHANCE = 0.3  # of becoming the best, with which a configuration goes on
LEAST_SPENDING = 0.8  # on the next rung, as a share of that on this one. It keeps the steps and the trust up to date
MARGINS = 1.0, 0.3
MOST_STOPPED = 100  # rows of stopped configurations that the model sees, and that may still go on
CHECK_EVERY = 3  # without resuming, one configuration in so many pays for a rung that is not trusted


class EarlyStopping:
    def __init__(self, problem: Problem, fidelity: Fidelity) -> None:
        self._resumes, self._rungs = fidelity.resumes, Rungs(fidelity)
        self._curves = Curves(len(problem.space), self._rungs.top + 1)
        self._estimator = Estimator(problem.space, self._curves)
        self._estimates: Estimates | None = None  # until the next result
        self._trusted = self._rungs.top  # the lowest such rung
        self._owed: set[int] = set()  # rows that go on whatever their loss
        self._arrivals = np.zeros(self._rungs.top + 1)  # results at each rung, since the trusted rung last changed
        self._begun = 0
        self._supply = Supply(problem)

    def continuation(self, pending: Sequence[Proposal], rng: np.random.Generator) -> Proposal | None:
        curves = self._curves
        rows = [curves.row_of(proposal.config) for proposal in pending]
        running = [row for row in rows if row is not None]
        if owed := self._owed.difference(running):
            self._owed.remove(row := min(owed))
            return self._next_trial_of(row)
        is_paused = (curves.reached < self._rungs.top) & np.isfinite(curves.last_losses)
        is_paused[running] = False
        if not is_paused.any():
            return None
        is_last_resort = self._supply.is_used_up_by(len(curves) + rows.count(None))
        if (chosen := self._worth_going_on(is_paused, curves.reached[running], is_last_resort)) is not None:
            return self._next_trial_of(chosen)
        return self._next_trial_of(int(is_paused.argmax())) if is_last_resort else None

    def begin(self, config: Config) -> Proposal:
        self._begun += 1
        return Proposal(config=config, fidelity=self._rungs.fidelity(self._first_rung()))

    def observe(self, vector: Array, trial: Trial) -> None:
        if (rung := self._rungs.nearest(trial.fidelity)) is None:
            return
        row, top = self._curves.add(vector, trial, rung), self._rungs.top
        self._arrivals[rung] += 1
        self._estimates = None
        self._owed.discard(row)
        if rung == top:
            self._review_trust()
        elif rung == self._curves.reached[row]:
            # A failure may be the rung's fault, until something has succeeded there.
            is_in_doubt = trial.error and not np.isfinite(self._curves.losses[:, rung]).any()
            if is_in_doubt or (rung < self._trusted and not trial.error):
                self._owed.add(row)

    def evidence(self) -> Evidence:
        rows, _, _, losses = self._estimated()
        margin = MARGINS[self._trusted] if self._trusted < self._rungs.top else 0.0
        return Evidence(self._curves.vectors[rows], losses, [self._curves.furthest[row] for row in rows], margin)

    def _first_rung(self) -> int:
        top = self._rungs.top
        if self._begun == 1:  # so that the smallest budget finds something
            return top
        if not self._resumes and self._trusted == top:
            is_unmeasured = math.isnan(self._curves.agreement(0))
            if not is_unmeasured and self._begun % CHECK_EVERY:
                return top
        return next((rung for rung in range(top) if not self._curves.only_fails(rung)), top)

    def _next_trial_of(self, row: int) -> Proposal:
        trial = self._curves.furthest[row]
        if trial.error:
            return Proposal(config=trial.config)
        fidelity = self._rungs.fidelity(self._curves.reached[row] + 1)
        return Proposal(config=trial.config, fidelity=fidelity, continues=trial.trial)

    def _worth_going_on(self, is_paused: Array, leaving: Array, is_last_resort: bool) -> int | None:
        """The paused row with the most expected improvement, from the highest rung that has one to send on.

        `leaving` holds the rung that each pending continuation has left.
        """
        rows, mean, std, _ = self._estimated()
        levels = self._rungs.levels
        for rung in reversed(range(self._rungs.top)):
            gone_on = self._arrivals[rung + 1] + np.count_nonzero(leaving == rung)
            is_due = (gone_on + 1) * levels[rung + 1] <= LEAST_SPENDING * self._arrivals[rung] * levels[rung]
            here = np.flatnonzero(is_paused[rows] & (self._curves.reached[rows] == rung))
            if not (is_due or is_last_resort):
                here = here[ndtr(-mean[here] / np.maximum(std[here], 1e-9)) > LEAST_CHANCE]
            if len(here):
                gains = log_expected_improvement(Prediction(mean[here], std[here]), 0.0)
                return int(rows[here[gains.argmax()]])
        return None

    def _review_trust(self) -> None:
        top = self._rungs.top
        trusted = next((rung for rung in range(top) if self._curves.agreement(rung) >= TRUSTED_AGREEMENT), top)
        if trusted != self._trusted:
            self._trusted, self._arrivals[:] = trusted, 0

    def _estimated(self) -> Estimates:
        if self._estimates is None:
            self._estimates = self._estimator.estimate(self._rows_that_count())
        return self._estimates

    def _rows_that_count(self) -> Array:
        """All that are finished. Of the others, the best and a sample of the rest, ranked by rung and then by loss."""
        curves = self._curves
        counts = curves.reached == self._rungs.top
        stopped, losses = np.flatnonzero(~counts), curves.last_losses[~counts]
        ranked = stopped[np.lexsort((losses, -curves.reached[stopped], np.isinf(losses)))]
        counts[ranked[thinned(np.arange(len(ranked)), MOST_STOPPED)]] = True
        return np.flatnonzero(counts)
