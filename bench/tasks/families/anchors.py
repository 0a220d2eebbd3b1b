"""The families' anchors: those that ship with the package, and a cache for those that are found on first use."""

import contextlib
import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

Anchors = tuple[float, float]  # the best score, and the median score of a random configuration


@cache
def shipped() -> dict[str, Anchors]:
    known = json.loads(files(__package__).joinpath("anchors.json").read_text("utf-8"))
    return {key: (best, median) for key, (best, median) in known.items()}


def cached(file: Path, find: Callable[[], Anchors]) -> Anchors:
    """`find` gives the same result every time, so a damaged or unwritable cache costs only time."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        best, median = map(float, json.loads(file.read_text("utf-8")))
        return best, median
    anchors = find()
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(anchors), "utf-8")
    return anchors
