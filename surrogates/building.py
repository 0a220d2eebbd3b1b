"""Builds a fresh contestant for a run, from a class and its settings or from an instance."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from surrogates.contract import Model, is_optimiser, name_of
from surrogates.errors import InputError, unknown
from surrogates.regressor import Regressor, is_regressor, offers_spread

# Constructor parameters that the harness fills in, and that are therefore not settings.
SUPPLIED = ("rng", "seed", "kinds", "space", "draws", "shared_design")


def validate(target: Any, settings: Mapping[str, Any]) -> None:
    """Refuses, before any work, what is no contestant or does not take these settings."""
    name = name_of(target)
    predicts = hasattr(target, "predict") or hasattr(target, "predict_quantiles")
    if not is_optimiser(target) and not (hasattr(target, "fit") and predicts):
        raise InputError(
            f"{name} is no surrogate. Give a class with fit(X, y) and predict(X), or with ask() and tell(config, loss)."
        )
    if is_regressor(target) and any(base.__name__ == "ClassifierMixin" for base in _class_of(target).__mro__):
        raise InputError(f"{name} is a classifier, but a surrogate predicts losses. Give a regressor.")
    if inspect.isclass(target):
        _validate_settings(target, settings)
    elif is_optimiser(target):
        raise InputError(f"Give the class {name}, not an instance: each run builds it with its space and seed.")
    elif settings:
        raise InputError(f"Settings go to a constructor, but this {name} is already built. Give its class.")


def _class_of(target: Any) -> type:
    return target if inspect.isclass(target) else type(target)


def _validate_settings(target: type, settings: Mapping[str, Any]) -> None:
    parameters = inspect.signature(target).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and p.name not in SUPPLIED]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    for key in settings:
        if key in SUPPLIED or not (takes_any or any(p.name == key for p in named)):
            raise unknown(f"setting of {target.__name__}:", key, [p.name for p in named])
    for p in named:
        if p.default is p.empty and p.name not in settings:
            raise InputError(
                f"{target.__name__} needs the argument {p.name!r}. Give it a default or a setting; the harness "
                f"itself supplies only {', '.join(SUPPLIED)}."
            )


def construct(target: Any, settings: Mapping[str, Any], seed: int, **offered: Any) -> Any:
    """A fresh instance, given those of the supplied arguments that its constructor names."""
    if not inspect.isclass(target):
        return copy.deepcopy(target)
    wanted = inspect.signature(target).parameters
    offered |= {"seed": seed, "rng": np.random.default_rng(seed)}
    return target(**{key: value for key, value in offered.items() if key in wanted}, **copy.deepcopy(dict(settings)))


def build_model(target: Any, settings: Mapping[str, Any], seed: int, kinds: Sequence[str]) -> Model:
    model = construct(target, settings, seed, kinds=tuple(kinds))
    return Regressor(model, seed) if is_regressor(model) else model


def spread_source(target: Any) -> str:
    """Where a contestant's spread comes from, in a word or two."""
    if is_optimiser(target):
        return "none (it has its own loop)"
    if hasattr(target, "predict_quantiles"):
        return "its own quantiles"
    return "supplied, from distance" if is_regressor(target) and not offers_spread(target) else "its own"
