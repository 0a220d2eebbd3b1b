"""Evaluates in a child process, so that a hang or a crash costs one trial and nothing more."""

import os
import time
from collections.abc import Callable
from typing import Any

from bench.core import Config, Proposal, Result
from bench.execution.child import Child, ChildDied
from bench.execution.job import SeededEvaluator
from bench.execution.payloads import Unpacker
from bench.execution.user_pools import functions_shared
from bench.provenance import watcher
from bench.provenance.observing import watch_variables


class IsolatedEvaluator:
    """Keeps its child from trial to trial and from run to run, and replaces it when it dies or has leaked."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._sent: set[str] = set()

    def assign(self, task: str, payload: bytes, timeout: float | None) -> "IsolatedEvaluator":
        """Begins a run."""
        self._task, self._payload, self._timeout, self._is_loaded = task, payload, timeout, False
        return self

    def evaluate(self, proposal: Proposal, seed: int) -> Result:
        return self._call("evaluate", proposal, seed)

    def evaluate_on_test(self, config: Config) -> Result:
        return self._call("evaluate_on_test", config)

    def _call(self, method: str, *arguments: Any) -> Result:
        start = time.perf_counter()
        try:
            child = self._loaded_child()  # imports and loading stay outside the timeout
            start = time.perf_counter()
            child.send((method, arguments))
            return child.receive(self._timeout)
        except TimeoutError:
            error = f"Timed out after {self._timeout:g} s."
        except ChildDied as death:
            error = f"The objective's process {death}."
        self._end_child()
        return Result(error=error, evaluate_seconds=time.perf_counter() - start)

    def _loaded_child(self) -> Child:
        while self._child is None or not self._is_loaded:
            if self._child is None:
                self._child, self._sent = Child(__name__, int(os.environ["OMP_NUM_THREADS"])), set()
            packed = {} if self._task in self._sent else {self._task: self._payload}
            self._sent.add(self._task)
            self._child.send(("load", (self._task, packed, watch_variables())))
            self._is_loaded = self._child.receive()
            if not self._is_loaded:
                self._end_child()
        return self._child

    def _end_child(self) -> None:
        child, self._child, self._is_loaded = self._child, None, False
        if child is not None:
            child.kill()


def main(receive: Callable[[], Any], send: Callable[[Any], None]) -> None:
    unpacker, evaluator = Unpacker(), None
    with functions_shared():
        while True:
            method, arguments = receive()
            if method != "load":
                send(getattr(evaluator, method)(*arguments))
                continue
            (key, packed, variables), evaluator, watcher.state.report = arguments, None, None
            unpacker.packed |= packed
            if unpacker.begin_run():
                evaluator = SeededEvaluator(unpacker.unpack(key))
                os.environ.update(variables)
                if variables:  # the log keeps what a trial used even if this process is killed in the middle of it
                    watcher.report_to_parent()
            send(evaluator is not None)
