"""Calls an objective, and turns whatever goes wrong into a failed trial."""

import copy
import time
import traceback
from collections.abc import Callable
from typing import Any

from bench import core
from bench.core import Config, Result
from bench.search import goals


def own_copy(config: Config) -> Config:
    """An objective may change what it is given, and a choice may be a list or a dict."""
    return {name: copy.deepcopy(value) if type(value) in (dict, list) else value for name, value in config.items()}


def attempt(
    objective: Callable[..., Any], /, *arguments: Any, read: Callable[[Any], Result] = Result.of, **keywords: Any
) -> Result:
    """What `read` makes of the objective's return value, or the error of either."""
    start = time.perf_counter()
    try:
        result = read(objective(*arguments, **keywords))
    except (Exception, SystemExit) as raised:
        result = Result(error=describe_error(raised))
    result.evaluate_seconds = time.perf_counter() - start
    return result


def describe_error(error: BaseException) -> str:
    # XGBoost appends its C++ stack, which helps nobody here.
    text = f"{type(error).__name__}: {error}".partition("\nStack trace:")[0].strip()[:1000]
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or frames[-1].filename in (__file__, core.__file__, goals.__file__):
        return text
    return f"{text} ({frames[-1].name}, line {frames[-1].lineno})"
