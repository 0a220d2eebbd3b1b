"""What the driver and a run send each other."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bench.search.space import Config
from bench.search.trial import Outcome, Trial


class StoredTrial(NamedTuple):
    trial: int
    config: str  # JSON
    loss: float | None
    status: str
    error: str
    mean: float | None
    std: float | None
    observed: float | None
    percentile: float | None
    fallback: str
    suggest_seconds: float
    evaluate_seconds: float | None
    details: str | None  # JSON

    @classmethod
    def of(cls, t: Trial, details: dict[str, Any] | None) -> "StoredTrial":
        forecast = t.mean, t.std, t.observed, t.percentile, t.fallback
        seconds = t.suggest_seconds, t.evaluate_seconds
        return cls(
            t.trial,
            as_json(t.config),
            t.loss,
            t.status,
            t.error,
            *forecast,
            *seconds,
            as_json(details) if details else None,
        )

    @property
    def seconds(self) -> float:
        evaluating = self.evaluate_seconds or 0.0
        return self.suggest_seconds + (0.0 if math.isnan(evaluating) else evaluating)

    @property
    def outcome(self) -> Outcome:
        loss, seconds = (math.nan if value is None else value for value in (self.loss, self.evaluate_seconds))
        return Outcome(loss, self.error, seconds, json.loads(self.details) if self.details else None)


as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


@dataclass
class Job:
    run: int
    task: str
    contestant: str
    seed: int  # the search's own
    trials: int
    seconds: float | None = None
    start: Sequence[Config] = ()
    timeout: float | None = None
    isolated: bool = False  # evaluate in a child process, which may die without harm
    history: list[StoredTrial] = field(default_factory=list)
    reusable: list[StoredTrial] = field(default_factory=list)  # successes of a run that is being retried


@dataclass
class Progress:
    """What a run sends to the driver."""

    run: int
    trials: list[StoredTrial] = field(default_factory=list)
    status: str = ""  # at the end: "finished", "exhausted" or "failed"
    error: str = ""
    note: str = ""
    yardstick_seconds: float | None = None
    test: tuple[int, Outcome] | None = None  # the best trial, and its loss on the test split
