"""The simulated time at which parallel runs are judged."""

import math


def horizon(allowed: float, workers: int, budgeted: bool) -> int:
    """In typical costs: the time in which the workers finish all that a run is allowed, if every cost is typical.

    `allowed` counts trials, or under a budget full evaluations. Trials of unequal fidelity do not end together, and the
    last full evaluation may then start as late as (allowed − 1) / workers.

    >>> horizon(60, 8, budgeted=False), horizon(30, 4, budgeted=True)
    (8, 9)
    """
    return math.ceil(1 + (allowed - 1) / workers if budgeted else allowed / workers)
