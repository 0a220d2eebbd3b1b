"""The worker process: plays one run after another."""

import traceback
from collections.abc import Callable
from typing import Any

from bench.execution.evaluation_child import IsolatedEvaluator
from bench.execution.job import carry_out
from bench.execution.payloads import unpack
from bench.store.progress import Progress


def main(receive: Callable[[], Any], send: Callable[[Any], None]) -> None:
    payloads: dict[str, bytes] = {}
    unpacked: dict[str, Any] = {}
    isolated = IsolatedEvaluator()
    while True:
        job, new_payloads = receive()
        payloads |= new_payloads
        try:
            # Unpacking imports a model's libraries: once a worker, and outside the timings.
            unpacked |= {key: unpack(payloads[key]) for key in (job.task, job.contestant) if key not in unpacked}
        except Exception:
            send(Progress(run=job.run, status="failed", error=traceback.format_exc()))
            continue
        evaluator = isolated.assign(job.task, payloads[job.task], job.timeout) if job.isolated else None
        carry_out(
            job,
            unpacked[job.task],
            unpacked[job.contestant],
            send,
            evaluator,
            send if job.timeout else lambda now: None,
        )
