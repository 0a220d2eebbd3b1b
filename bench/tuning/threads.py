"""Threads for trainings that run side by side. XGBoost releases the GIL, and they share the data."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench.provenance.environment import cores_for


@contextlib.contextmanager
def thread_pool(jobs: int | None) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(cores_for(jobs))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # an interrupt does not wait for the queue
