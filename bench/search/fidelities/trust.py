"""Decides at which rungs a configuration may be stopped, from how well their losses have foretold the full ones."""

import math

from bench.search.fidelities.curves import Curves
from bench.search.fidelities.scale import Scale

# Only recent configurations count, because a rung that tells good from bad may not tell the good ones apart.
FEWEST_PAIRS, RECENT_PAIRS = 4, 8
TRUSTED_AGREEMENT = 0.45  # which takes a correlation of 0.90 among four configurations, or of 0.73 among eight


def lowest_trusted_rung(curves: Curves, top: int) -> int:
    return next((rung for rung in range(top) if agreement(curves, rung) >= TRUSTED_AGREEMENT), top)


def agreement(curves: Curves, rung: int) -> float:
    """The correlation between the heights at a rung and in full, less one standard error. NaN if it is too soon."""
    rows = curves.pairs(rung, -1)[-RECENT_PAIRS:]
    if len(rows) < FEWEST_PAIRS:
        return math.nan
    early, final = (Scale().refitted(losses).heights(losses) for losses in curves.losses[rows][:, [rung, -1]].T)
    early, final = early - early.mean(), final - final.mean()
    correlation = early @ final / (math.sqrt((early @ early) * (final @ final)) or math.inf)
    # Fisher: atanh of a correlation is nearly normal, with the variance 1 / (n − 3).
    return math.tanh(math.atanh(0.999 * correlation) - 1 / math.sqrt(len(rows) - 3))
