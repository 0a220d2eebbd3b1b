"""The worker process: plays one run after another."""

import traceback
from collections.abc import Callable
from typing import Any

from bench.study.evaluation_child import IsolatedEvaluator
from bench.study.messages import Progress
from bench.study.parcels import unpack
from bench.study.play import play


def main(receive: Callable[[], Any], send: Callable[[Any], None]) -> None:
    parcels: dict[str, bytes] = {}
    unpacked: dict[str, Any] = {}
    isolated = IsolatedEvaluator()
    while True:
        job, new_parcels = receive()
        parcels |= new_parcels
        try:
            # Unpacking imports a model's libraries: once a worker, and outside the timings.
            unpacked |= {key: unpack(parcels[key]) for key in (job.task, job.contestant) if key not in unpacked}
        except Exception:
            send(Progress(job.run, status="failed", error=traceback.format_exc()))
            continue
        evaluator = isolated.assign(job.task, parcels[job.task], job.timeout) if job.isolated else None
        play(job, unpacked[job.task], unpacked[job.contestant], send, evaluator, send if job.timeout else None)
