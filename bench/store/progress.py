"""What a run reports as it goes, for the store to keep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.core import Result, Trial


@dataclass(kw_only=True)
class Progress:
    run: int
    trials: list[Trial] = field(default_factory=list)
    inputs: Sequence[Mapping[str, Any]] = ({}, {})  # what the task, and the contestant, were newly seen to use
    status: str = ""  # at the end: "finished", "exhausted" or "failed"
    error: str = ""
    note: str = ""
    yardstick_seconds: float | None = None
    test: tuple[int, Result] | None = None  # the best trial's number, and its result on the test split
