"""A fixed scrap of work, timed after each run, that tells a slow model from a slow or busy machine."""

import time

import numpy as np

_MATRIX = np.linspace(0, 1, 48 * 48).reshape(48, 48)


def time_yardstick() -> float:
    """Small array operations driven from Python, like a suggestion, for about half a millisecond."""
    start = time.perf_counter()
    for _ in range(30):
        np.exp(-_MATRIX @ _MATRIX).sum(axis=1).argsort()
    return time.perf_counter() - start
