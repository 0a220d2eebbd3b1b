"""The families' anchors: those that ship with the package, and a cache for those that are found on first use."""

import contextlib
import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

Anchors = tuple[float, float]  # the best score, and the median score of a random configuration


@cache
def shipped() -> dict[str, Any]:
    """Pairs for the tasks with one score, and `FrontAnchors` for those with several."""
    known = json.loads(files(__package__).joinpath("anchors.json").read_text("utf-8"))
    return {key: anchors if isinstance(anchors, dict) else tuple(anchors) for key, anchors in known.items()}


def _pair(stored: Any) -> Anchors:
    best, median = map(float, stored)
    return best, median


def cached(file: Path, find: Callable[[], Any], read: Callable[[Any], Any] = _pair) -> Any:
    """`find` gives the same result every time, so a damaged or unwritable cache costs only time."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        stored = json.loads(file.read_text("utf-8"))
        return None if stored is None else read(stored)
    anchors = find()
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(anchors), "utf-8")
    return anchors
