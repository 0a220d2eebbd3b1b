"""What is recorded about one evaluation, and how an objective is called."""

import math
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bench.search.space import Config


class Forecast(NamedTuple):
    """What the model expected before an evaluation, and what came, all on the model's scale."""

    mean: float = math.nan
    std: float = math.nan
    observed: float = math.nan
    percentile: float = math.nan  # the probability that the model gave to a loss this low or lower
    fallback: str = ""  # why the configuration was drawn at random, where the model should have chosen


class Outcome(NamedTuple):
    loss: float  # NaN if the evaluation failed
    error: str = ""
    seconds: float = math.nan
    details: dict[str, Any] | None = None  # whatever else the task learnt, stored with the trial


@dataclass(frozen=True, slots=True)
class Trial:
    trial: int  # counts from 1
    config: Config
    loss: float
    status: str  # "ok" or "failed"
    error: str
    mean: float
    std: float
    observed: float
    percentile: float
    fallback: str
    suggest_seconds: float  # in ask and in tell
    evaluate_seconds: float


def attempt(objective: Callable[..., Any], config: Config, **keywords: Any) -> Outcome:
    """Calls the objective. Whatever goes wrong in it becomes the reason of a failed trial."""
    start = time.perf_counter()
    try:
        loss, error = as_number(objective(config, **keywords)), ""
    except (Exception, SystemExit) as raised:
        loss, error = math.nan, describe_error(raised)
    return judged(Outcome(loss, error, time.perf_counter() - start))


def judged(outcome: Outcome) -> Outcome:
    if math.isfinite(outcome.loss) and not outcome.error:
        return outcome
    return outcome._replace(loss=math.nan, error=outcome.error or f"The objective returned {outcome.loss}.")


def as_number(value: Any) -> float:
    if not hasattr(value, "__float__") or isinstance(value, str):
        raise TypeError(f"The objective must return one number, but returned {value!r:.80}.")
    return float(value)


def describe_error(error: BaseException) -> str:
    # XGBoost appends its C++ stack, which helps nobody here.
    text = f"{type(error).__name__}: {error}".partition("\nStack trace:")[0].strip()[:1000]
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or frames[-1].filename == __file__:
        return text
    return f"{text} ({frames[-1].name}, line {frames[-1].lineno})"
