"""Calls an objective, and turns whatever goes wrong into a failed trial."""

import time
import traceback
from collections.abc import Callable
from typing import Any

from bench import core
from bench.core import Config, Result


def attempt(objective: Callable[..., Any], config: Config, **keywords: Any) -> Result:
    """The objective's number as the loss, or its error."""
    start = time.perf_counter()
    try:
        return Result.of(objective(config, **keywords), evaluate_seconds=time.perf_counter() - start)
    except (Exception, SystemExit) as raised:
        return Result(error=describe_error(raised), evaluate_seconds=time.perf_counter() - start)


def describe_error(error: BaseException) -> str:
    # XGBoost appends its C++ stack, which helps nobody here.
    text = f"{type(error).__name__}: {error}".partition("\nStack trace:")[0].strip()[:1000]
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or frames[-1].filename in (__file__, core.__file__):
        return text
    return f"{text} ({frames[-1].name}, line {frames[-1].lineno})"
