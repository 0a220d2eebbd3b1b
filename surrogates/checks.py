"""Small named checks of the contract, for any plug-in's author to run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from surrogates import optimiser_checks, part_checks
from surrogates.building import build_model, validate
from surrogates.contract import Array, Prediction, is_optimiser, name_of, predict
from surrogates.errors import InputError, unknown
from surrogates.parts import Part
from surrogates.registry import CONTESTANTS, PARTS, resolve

Build = Callable[[], Any]
COLUMNS = 3


@dataclass(frozen=True)
class Finding:
    name: str
    problem: str  # empty if the check passed
    remedy: str


class CheckFailed(AssertionError):
    """Names each check that failed, and how to mend it."""


def check(surrogate: Any, settings: Mapping[str, Any] | None = None, kind: str | None = None) -> list[str]:
    """Returns the names of the checks that passed, or raises `CheckFailed` unless all did."""
    __tracebackhide__ = True
    findings = examine(surrogate, settings, kind)
    if failed := [f"{f.name}: {f.problem}\n    To mend: {f.remedy}" for f in findings if f.problem]:
        raise CheckFailed("\n".join([f"{len(failed)} of {len(findings)} checks failed.", *failed]))
    return [finding.name for finding in findings]


def examine(surrogate: Any, settings: Mapping[str, Any] | None = None, kind: str | None = None) -> list[Finding]:
    """Takes a surrogate or a part. A part's `kind` may also be written before it, as in "prior=mine.py:bowl"."""
    if isinstance(surrogate, str) and kind is None:
        kind, surrogate = _kind_in(surrogate)
    target = resolve(surrogate) if isinstance(surrogate, str) and kind is None else surrogate
    if kind is None and part_checks.is_part(target):
        kind = part_checks.kind_of(target)
    if kind is None:
        return _examine_surrogate(target, settings or {})
    if kind not in PARTS:
        raise unknown("kind of part", kind, PARTS)
    if kind in ("prior", "spread") and isinstance(target, str) and target in PARTS[kind].built_in:
        raise InputError(f"The {kind} {target} is built in, and has no checks of its own. Give one of yours.")
    part = Part.of(kind, target)
    findings = _findings(part_checks.checks_of(kind), part_checks.builder(part), part.name)
    # Every check needs an answer from the part. Without one, their remedies would point at faults that it lacks.
    return findings[:1] if findings[0].problem else findings


def _kind_in(text: str) -> tuple[str | None, str]:
    """The kind of part that the text states, or under which it is registered; and the rest of the text."""
    stated, _, rest = text.partition("=")
    if stated in PARTS and rest:
        return stated, rest
    if ":" in text or text in CONTESTANTS.entries():
        return None, text
    return next((kind for kind, names in PARTS.items() if text in names.entries()), None), text


def _examine_surrogate(target: Any, settings: Mapping[str, Any]) -> list[Finding]:
    validate(target, settings)
    if is_optimiser(target):
        checks = optimiser_checks.checks_of(target)
        return _findings(checks, optimiser_checks.builder(target, settings), name_of(target))
    return _findings(_MODEL_CHECKS, lambda: build_model(target, settings, 0, ["float"] * COLUMNS), name_of(target))


def _findings(checks: Mapping[str, tuple[Callable[[Build], str | None], str]], build: Build, who: str) -> list[Finding]:
    findings = []
    for name, (test, remedy) in checks.items():
        try:
            problem = test(build) or ""
        except Exception as error:
            problem = f"{who} raised {type(error).__name__}: {error}"
        findings.append(Finding(name, problem, remedy))
    return findings


def _points(count: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).random((count, COLUMNS))


def _easy(X: Array) -> Array:
    return 3 * X[:, 0] + 2 * (X[:, 1] - 0.3) ** 2 - 1.8


def _trained(build: Build, X: Array, y: Array | None = None) -> Any:
    model = build()
    model.fit(X, _easy(X) if y is None else y)
    return model


def _prediction(build: Build, X: Array, y: Array | None = None) -> Prediction:
    return predict(_trained(build, X, y), _points(50, 1))


def _shapes(build: Build) -> None:
    model = _trained(build, _points(20))
    for count in (1, 7):
        predict(model, _points(count, 1))


def _finite_output(build: Build) -> None:
    corners = np.array([[0.0] * COLUMNS, [1.0] * COLUMNS])
    X = np.vstack([_points(20), corners])
    X[:, -1] = 0.5
    predict(_trained(build, X), np.vstack([X, corners]))


def _positive_spread(build: Build) -> str | None:
    flat = np.mean(_prediction(build, _points(20)).std <= 1e-8)
    return f"The spread is zero at {flat:.0%} of unseen points." if flat > 0.1 else None


def _one_point(build: Build) -> None:
    _prediction(build, _points(1))


def _duplicate_points(build: Build) -> None:
    X = np.tile(_points(5), (3, 1))
    _prediction(build, X, _easy(X) + np.linspace(0, 0.1, len(X)))


def _constant_losses(build: Build) -> None:
    _prediction(build, _points(12), np.zeros(12))


def _repeatability(build: Build) -> str | None:
    first, second = (np.r_[_prediction(build, _points(20))[:2]] for _ in range(2))
    same = np.allclose(first, second, rtol=1e-9, atol=1e-12)
    return None if same else f"Two models on one seed differ by up to {np.abs(first - second).max():.2g}."


def _inputs_unchanged(build: Build) -> str | None:
    X, y, unseen = _points(20), _easy(_points(20)), _points(5, 1)
    predict(_trained(build, X, y), unseen)
    pairs = {"X in fit": (X, _points(20)), "y": (y, _easy(_points(20))), "X in predict": (unseen, _points(5, 1))}
    changed = [name for name, pair in pairs.items() if not np.array_equal(*pair)]
    return f"It changed {' and '.join(changed)}." if changed else None


def _learns(build: Build) -> str | None:
    # Fitted twice, as in a run: a model that keeps its first fit would otherwise pass.
    model = _trained(build, _points(60)[:2])
    model.fit(_points(60), _easy(_points(60)))
    truth = _easy(_points(100, 1))
    explained = 1 - np.mean((predict(model, _points(100, 1)).mean - truth) ** 2) / truth.var()
    return f"On 60 points of a smooth function its R² is {explained:.2f}, below 0.5." if explained < 0.5 else None


_MODEL_CHECKS: dict[str, tuple[Callable[[Build], str | None], str]] = {
    "shapes": (_shapes, "Return (mean, std): two flat arrays with one value for each row of X."),
    "finite output": (
        _finite_output,
        "Guard divisions by a distance or by a column's spread, and clip variances at 0.",
    ),
    "positive spread": (
        _positive_spread,
        "Members that differ only by seed often agree: resample their rows, or add a term that grows with the "
        "distance to the nearest training point.",
    ),
    "one point": (_one_point, "With one row, predict its loss with a wide spread."),
    "duplicate points": (_duplicate_points, "Add a little noise to the diagonal of any matrix that you invert."),
    "constant losses": (_constant_losses, "Do not divide by the losses' spread when it is 0: use `y.std() or 1.0`."),
    "repeatability": (_repeatability, optimiser_checks.SEEDING),
    "inputs left unchanged": (_inputs_unchanged, "Copy an array before you change it: `y = y - y.mean()`, not `-=`."),
    "learns an easy function": (_learns, "Predict y itself, on its own scale and sign, from all rows of the last fit."),
}
