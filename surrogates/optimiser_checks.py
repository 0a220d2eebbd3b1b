"""The checks of a whole optimiser. It is also checked in each mode that its class says it supports."""

import math
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from ConfigSpace import Configuration, ConfigurationSpace

from surrogates.construction import construct
from surrogates.contract import ContractError
from surrogates.conversation import MOST_REPEATS, PENDING_REMEDY, Conversation, required_by, supported_by

Build = Callable[..., Conversation]  # takes the features that the problem is to have
Check = Callable[[Build], str | None]
Asked = tuple[dict[str, Any], float | None]  # a configuration and its fidelity

SEEDING = "Take `rng` or `seed` in the constructor, and draw every random number from it."
_STEPS = 12
_LOWEST, _FULL = 1, 9


def _space() -> ConfigurationSpace:
    return ConfigurationSpace({"x": (0.0, 1.0), "count": (1, 20), "colour": ["red", "green", "blue"]})


def _loss(config: Mapping[str, Any]) -> float:
    return float((config["x"] - 0.3) ** 2)


def _earlier() -> list[list[tuple[dict[str, Any], float]]]:
    """Three tasks of different sizes and scales, each with a failure."""
    tasks = []
    for number in range(1, 4):
        configs = [
            {"colour": ("red", "green", "blue")[row % 3], "count": 1 + (7 * row + number) % 20, "x": row / 10 / number}
            for row in range(10 * number)
        ]
        tasks.append([(configs[0], math.inf), *((config, 10**number * _loss(config)) for config in configs[1:])])
    return tasks


def builder(target: Any, settings: Mapping[str, Any]) -> Build:
    """The optimiser is given `goals` and `fidelity` with just the attributes that docs/plugins.md lists."""

    def build(*features: str) -> Conversation:
        has = required_by(target).union(features)
        scores = ("error", "speed") if "several objectives" in has else ("error",) if "limits" in has else ()
        at_most = {"size": 10} if "limits" in has else {}
        goals = SimpleNamespace(scores=scores, maximize=scores[1:], at_most=at_most, at_least={})
        fidelity = SimpleNamespace(lowest=_LOWEST, full=_FULL, whole=True, resumes=True)
        offered = {"goals": goals, "fidelity": fidelity if "fidelities" in has else None}
        earlier = _earlier() if "earlier tasks" in has else []
        return _Examined(construct(target, settings, 0, space=_space(), earlier=earlier, **offered), has)

    return build


class _Examined(Conversation):
    """Checks each proposal, and works out what a run would tell of it."""

    def __init__(self, optimiser: Any, features: frozenset[str]) -> None:
        super().__init__(optimiser)
        self._features = features

    def ask(self, pending: Any) -> Asked:
        config, fidelity = super().ask(pending)
        Configuration(_space(), dict(config))
        if fidelity is not None and "fidelities" not in self._features:
            raise ContractError(f"It proposed the fidelity {fidelity!r}, though its constructor's `fidelity` was None.")
        if fidelity is not None and not _LOWEST <= fidelity <= _FULL:
            raise ContractError(f"It proposed the fidelity {fidelity!r}, outside {_LOWEST} to {_FULL}.")
        return config, fidelity

    def tell(self, config: Mapping[str, Any], loss: float, **offered: Any) -> None:
        size = config["count"] if math.isfinite(loss) else math.inf
        super().tell(
            config,
            loss,
            asked=config,
            fidelity=round(offered["fidelity"] or _FULL) if "fidelities" in self._features else None,
            curve={},
            losses=[loss, size - 21.0] if "several objectives" in self._features else [loss],
            violations=[size - 10.0] if "limits" in self._features else [],
        )


def _in_turn(optimiser: Conversation, fails: Callable[[int], bool] = lambda step: False, steps: int = _STEPS) -> Any:
    proposals = []
    for step in range(steps):
        config, fidelity = optimiser.ask([])
        proposals.append((dict(config), fidelity))
        optimiser.tell(config, math.inf if fails(step) else _loss(config), fidelity=fidelity)
    return proposals


def _every_third(step: int) -> bool:
    return step % 3 == 0


def _legal_proposals(build: Build) -> str | None:
    return f"It proposed one configuration {_STEPS} times." if len(set(map(repr, _in_turn(build())))) == 1 else None


def _failed_trials(build: Build) -> None:
    _in_turn(build(), _every_third)


def _repeatability(build: Build) -> str | None:
    return None if _in_turn(build()) == _in_turn(build()) else "Two optimisers on one seed proposed different points."


def _pending_trials(build: Build) -> str | None:
    optimiser = build()
    _in_turn(optimiser)
    pending: list[Asked] = []
    for count in (4, 3):
        while len(pending) < count:
            configs = [config for config, _ in pending]
            new = (asked for _ in range(MOST_REPEATS) if (asked := optimiser.ask(configs)) not in pending)
            if (fresh := next(new, None)) is None:
                return f"It proposed a configuration that was already pending {MOST_REPEATS} times in a row."
            pending.append(fresh)
        while len(pending) > 1:  # the newest first, and the oldest never
            config, fidelity = pending.pop()
            optimiser.tell(config, _loss(config), fidelity=fidelity)
    return None


def _runs_with(feature: str) -> Check:
    def check(build: Build) -> None:
        _in_turn(build(feature), _every_third)

    return check


def _reaches_full_fidelity(build: Build) -> str | None:
    optimiser, most = build("fidelities"), 100
    proposals = _in_turn(optimiser, _every_third)
    while all(fidelity not in (None, _FULL) for _, fidelity in proposals):
        if len(proposals) >= most:
            return f"None of its first {most} proposals was at full fidelity, and only such results count."
        proposals += _in_turn(optimiser, steps=1)
    return None


_ALWAYS: dict[str, tuple[Check, str]] = {
    "legal proposals": (_legal_proposals, "Return from ask() a new dict with a legal value for each active parameter."),
    "failed trials": (_failed_trials, "A failed trial's loss is infinity: skip it, or count it as the worst so far."),
    "repeatability": (_repeatability, SEEDING),
    "pending trials": (_pending_trials, f"{PENDING_REMEDY} Results come in any order, or never."),
}
_BY_FEATURE: dict[str, tuple[Check, str]] = {
    "several objectives": (
        _runs_with("several objectives"),
        "Write tell(self, config, loss, losses). It gets one loss for each score, all infinite for a failure.",
    ),
    "limits": (
        _runs_with("limits"),
        "Write tell(self, config, loss, violations). It gets one number for each limit, all infinite for a failure.",
    ),
    "fidelities": (
        _reaches_full_fidelity,
        "Return (config, fidelity) from ask(), between the constructor's fidelity.lowest and fidelity.full.",
    ),
    "earlier tasks": (
        _runs_with("earlier tasks"),
        "The constructor's `earlier` has a list of (config, loss) for each task. A failure's loss is infinity.",
    ),
}


def checks_of(target: Any) -> dict[str, tuple[Check, str]]:
    """Each check that applies to an optimiser, with its remedy, by name."""
    supported = supported_by(target)
    return _ALWAYS | {feature: check for feature, check in _BY_FEATURE.items() if feature in supported}
