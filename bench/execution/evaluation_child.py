"""Evaluates in a child process, so that a hang or a crash costs one trial and nothing more."""

import os
import time
from collections.abc import Callable
from typing import Any

from bench.core import Config, Proposal, Result
from bench.execution.child import Child, ChildDied
from bench.execution.payloads import unpack


class IsolatedEvaluator:
    """Keeps its child from trial to trial and from run to run, and replaces it when it dies."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._sent: set[str] = set()

    def assign(self, task: str, payload: bytes, timeout: float | None) -> "IsolatedEvaluator":
        self._task, self._payload, self._timeout = task, payload, timeout
        return self

    def evaluate(self, proposal: Proposal, seed: int) -> Result:
        return self._call("evaluate", proposal, seed)

    def evaluate_on_test(self, config: Config) -> Result:
        return self._call("evaluate_on_test", config)

    def _call(self, method: str, *arguments: Any) -> Result:
        if self._child is None:
            self._child, self._sent = Child(__name__, int(os.environ["OMP_NUM_THREADS"])), set()
        start = time.perf_counter()
        try:
            if self._task not in self._sent:  # imports and loading stay outside the timeout
                self._child.send((self._task, "load", self._payload))
                self._child.receive()
                self._sent.add(self._task)
                start = time.perf_counter()
            self._child.send((self._task, method, arguments))
            return self._child.receive(self._timeout)
        except TimeoutError:
            error = f"Timed out after {self._timeout:g} s."
        except ChildDied as death:
            error = f"The objective's process {death}."
        self._child.kill()
        self._child = None
        return Result(error=error, evaluate_seconds=time.perf_counter() - start)


def main(receive: Callable[[], Any], send: Callable[[Any], None]) -> None:
    tasks = {}
    while True:
        name, method, argument = receive()
        if method == "load":
            tasks[name] = unpack(argument)
        send(None if method == "load" else getattr(tasks[name], method)(*argument))
