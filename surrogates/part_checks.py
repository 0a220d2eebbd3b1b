"""Checks of a user's own design, transform, prior, spread, candidates or acquisition."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace

from surrogates.contract import Array, Prediction, is_optimiser, name_of
from surrogates.errors import InputError
from surrogates.parts import INPUTS, BuiltPart, Part, arguments_of, can_be_called

Build = Callable[[], tuple[str, BuiltPart]]
Checks = dict[str, tuple[Callable[[Build], str | None], str]]  # by name: the test, and the remedy
ROWS, COLUMNS = 20, 3


def is_part(target: Any) -> bool:
    return can_be_called(target) and not is_optimiser(target) and not hasattr(target, "fit")


def kind_of(target: Any) -> str:
    """The kind that offers the arguments which it names."""
    arguments = arguments_of(target)
    needed = {p.name for p in arguments if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    fitting = [kind for kind, offered in INPUTS.items() if needed and needed <= set(offered)]
    if needed == {"X"}:
        return "prior"
    if len(fitting) != 1:
        raise InputError(
            f"{name_of(target)} is no surrogate, and its arguments do not say which part it is. Put its kind first, "
            f"as in acquisition=FILE.py:NAME, or in Python give kind=. The kinds are {', '.join(INPUTS)}."
        )
    return fitting[0]


def builder(part: Part) -> Build:
    space = ConfigurationSpace({f"x{column}": (0.0, 1.0) for column in range(COLUMNS)})
    return lambda: (part.kind, part.build(0, space=space))


def _inputs(kind: str) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    X = np.vstack([rng.random((ROWS - 2, COLUMNS)), np.zeros(COLUMNS), np.ones(COLUMNS)])
    mean, std = np.linspace(-2, 2, ROWS), np.full(ROWS, 0.5)
    everything = {
        **{"count": ROWS, "dimensions": COLUMNS, "kinds": ("float",) * COLUMNS, "rng": rng, "trials": 10},
        **{"X": X, "seen": X[:5].copy(), "novelty": np.linspace(3e-4, 1, ROWS), "leaders": X[:4].copy()},
        **{"mean": mean, "std": std, "best": -1.0, "prediction": Prediction(mean.copy(), std.copy())},
        "losses": np.r_[-3.0, 0.0, 0.0, np.geomspace(0.1, 1e4, ROWS - 3)],
    }
    return {name: everything[name] for name in INPUTS[kind]}


def _answer(build: Build, inputs: dict[str, Any] | None = None) -> Array:
    kind, part = build()
    inputs = inputs or _inputs(kind)
    if kind in ("design", "candidates"):
        return part.points(COLUMNS, **inputs)
    if kind == "prior" and hasattr(part.instance, "fit"):
        part.instance.fit(inputs["X"], inputs["X"][:, 0] - 0.5)
    answer = part(**inputs)
    return part.checked(answer(inputs["losses"]) if kind == "transform" and callable(answer) else answer, ROWS)


def _shapes(build: Build) -> None:
    _answer(build)


def _repeatability(build: Build) -> str | None:
    same = np.array_equal(_answer(build), _answer(build), equal_nan=True)
    return None if same else "Two calls on one seed gave different answers."


def _inputs_unchanged(build: Build) -> str | None:
    inputs = _inputs(build()[0])
    before = {name: copy.deepcopy(value) for name, value in inputs.items() if isinstance(value, np.ndarray)}
    _answer(build, inputs)
    changed = [name for name, value in before.items() if not np.array_equal(value, inputs[name])]
    return f"It changed {' and '.join(changed)}." if changed else None


def _distinct_points(build: Build) -> str | None:
    distinct = len(np.unique(_answer(build), axis=0))
    return f"Asked for {ROWS} points, it gave {distinct} distinct ones." if distinct < 2 else None


def _keeps_the_order(build: Build) -> str | None:
    values = _answer(build)
    return None if (np.diff(values) >= 0).all() and values[0] < values[-1] else "A higher loss did not stay higher."


def _positive_spread(build: Build) -> str | None:
    return None if (_answer(build)[5:] > 0).all() else "The spread is zero at unseen points."


def _prefers_low_losses(build: Build) -> str | None:
    promise = _answer(build)
    low, high = np.median(promise[: ROWS // 2]), np.median(promise[ROWS // 2 :])
    return "It rates high predicted losses above low ones." if low < high else None


_DISTINCT: Checks = {"distinct points": (_distinct_points, "Return `count` different rows, drawn with `rng`.")}
_OF_ONE_KIND: dict[str, Checks] = {
    "design": _DISTINCT,
    "candidates": _DISTINCT,
    "transform": {"keeps the order": (_keeps_the_order, "Use an increasing function. Losses may be negative.")},
    "spread": {"positive spread": (_positive_spread, "Add a term that grows with `novelty`.")},
    "acquisition": {"prefers low losses": (_prefers_low_losses, "The highest value is chosen: change the sign.")},
}


def checks_of(kind: str) -> Checks:
    answer = "one row for each point" if kind in ("design", "candidates") else "one finite number for each row"
    return {
        "shapes and values": (_shapes, f"Return an array with {answer}."),
        "repeatability": (_repeatability, "Take `rng`, and draw every random number from it."),
        "inputs left unchanged": (_inputs_unchanged, "Copy an array before you change it."),
    } | _OF_ONE_KIND.get(kind, {})
