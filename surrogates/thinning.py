"""Keeps cubic steps cheap on long histories."""

from typing import Any

import numpy as np

from surrogates.contract import Array


def thinned(y: Array, most: int) -> Any:
    """At most so many rows: half of them the best, and the rest evenly spaced in rank."""
    if len(y) <= most:
        return slice(None)
    ranks = np.r_[: most // 2, np.linspace(most // 2, len(y) - 1, most - most // 2).round().astype(np.intp)]
    return np.argsort(y, kind="stable")[ranks]
