"""Evaluates one run's trials on a Dask cluster, while the run itself stays with the driver.

Workers need no shared disk, so a trial's checkpoint travels there and back as an archive.
"""

import contextlib
import io
import pickle
import shutil
import tarfile
import uuid
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.core import Result, Trial
from bench.execution.cluster_worker import give_back, is_cancelled, require_same_here, scheduler_lost, take_idle
from bench.execution.evaluation_pool import POLL_SECONDS, Assignment, EvaluationProcess, FuturePool
from bench.execution.evaluators import Outcome


class DaskEvaluations(FuturePool):
    def __init__(self, client: Any, versions: dict[str, str], assignment: Assignment, packed: bytes) -> None:
        super().__init__()
        self._client, self._checkpoints = client, dict[int, Path]()
        self._on_worker = partial(on_worker, uuid.uuid4().hex, versions, assignment)
        # As a task, it stays with the scheduler, which hands it to any worker that joins or restarts.
        self._packed = client.submit(bytes, packed, key=f"payload-{uuid.uuid4().hex}")

    def submit(self, trial: Trial, seed: int, checkpoint: Path | None) -> None:
        self.check_connection()
        if checkpoint:
            self._checkpoints[trial.trial] = checkpoint
        request = pickle.dumps((trial, seed, checkpoint and _archive_of(checkpoint)))
        key = f"trial-{uuid.uuid4().hex}"
        self.add(trial.trial, self._client.submit(self._on_worker, request, self._packed, key=key))

    def outcome_of(self, number: int, future: Any) -> Outcome:
        from distributed import KilledWorker

        checkpoint = self._checkpoints.pop(number, None)
        try:
            outcome, archive = pickle.loads(future.result())
        except KilledWorker:  # Dask has tried it on several by now
            return Result(error="Every Dask worker that was given this trial died."), {}
        except (OSError, CancelledError) as error:
            raise scheduler_lost(str(error)) from error
        if checkpoint:
            shutil.rmtree(checkpoint)
            _unpack(archive, checkpoint)
        return outcome

    def check_connection(self) -> None:
        if self._client.status != "running":
            raise scheduler_lost("the connection closed")

    def close(self) -> None:
        if self._client.status == "running":
            with contextlib.suppress(OSError, ValueError):
                self._client.cancel([*self.futures.values(), self._packed])


def on_worker(run: str, versions: dict[str, str], assignment: Assignment, request: bytes, packed: bytes) -> bytes:
    """The objective runs in a process of ours, so that a timeout or a crash leaves the Dask worker unharmed."""
    from distributed import Reschedule, get_worker

    host, (trial, seed, archive) = get_worker(), pickle.loads(request)
    key = host.get_current_task()
    require_same_here(host, versions)
    process = take_idle(run) or EvaluationProcess(assignment, packed)
    with TemporaryDirectory(ignore_cleanup_errors=True) as place, ThreadPoolExecutor(1) as thread:
        checkpoint = _unpack(archive, Path(place).resolve() / "checkpoint") if archive else None
        evaluation = thread.submit(process.evaluate, trial, seed, checkpoint)
        while not wait([evaluation], POLL_SECONDS).done:
            if is_cancelled(host, key):
                process.close()
                raise Reschedule  # a worker that is leaving must not report the trial as failed
        give_back(run, process)
        return pickle.dumps((evaluation.result(), checkpoint and _archive_of(checkpoint)))


def _archive_of(folder: Path) -> bytes:
    folder.mkdir(exist_ok=True)  # the objective may have removed it
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", dereference=True) as archive:
        archive.add(folder, ".")
    return stream.getvalue()


def _unpack(packed: bytes, folder: Path) -> Path:
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(folder, filter="data")
    return folder
