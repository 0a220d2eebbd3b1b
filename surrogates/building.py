"""Checks that something is a contestant, and builds a run's model with its aids."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from surrogates.aided import Aids
from surrogates.construction import class_of, construct, validate_settings
from surrogates.contract import Model, is_optimiser, name_of
from surrogates.errors import InputError
from surrogates.regressor import Regressor, is_regressor, offers_spread
from surrogates.spreads import OWN, Spread
from surrogates.wrapping import declared_aids, with_aids


def validate(target: Any, settings: Mapping[str, Any]) -> None:
    """Refuses, before any work, what is no contestant or does not take these settings."""
    name = name_of(target)
    predicts = hasattr(target, "predict") or hasattr(target, "predict_quantiles")
    if not is_optimiser(target) and not (hasattr(target, "fit") and predicts):
        raise InputError(
            f"{name} is no surrogate. Give a class with fit(X, y) and predict(X), or with ask() and tell(config, loss)."
        )
    if is_regressor(target) and any(base.__name__ == "ClassifierMixin" for base in class_of(target).__mro__):
        raise InputError(f"{name} is a classifier, but a surrogate predicts losses. Give a regressor.")
    if inspect.isclass(target):
        validate_settings(target, settings)
    elif is_optimiser(target):
        raise InputError(f"Give the class {name}, not an instance: each run builds it with its space and seed.")
    elif settings:
        raise InputError(f"Settings go to a constructor, but this {name} is already built. Give its class.")


def build_model(
    target: Any, settings: Mapping[str, Any], seed: int, kinds: Sequence[str], aids: Aids | None = None, **offered: Any
) -> Model:
    model = construct(target, settings, seed, kinds=tuple(kinds), **{"earlier": []} | offered)
    prior, spread = aids or Aids()
    if prior is None or spread is None:
        prior, spread = Aids(prior, spread).completed_by(declared_aids(model))
    return with_aids(Regressor(model, seed) if is_regressor(model) else model, prior, spread, seed)


def lacks_spread(target: Any) -> bool:
    return is_regressor(target) and not offers_spread(target)


def spread_source(target: Any, chosen: Spread | None = None) -> str:
    """Where a contestant's spread comes from, in a word or two."""
    if is_optimiser(target):
        return "none (it has its own loop)"
    if (spread := chosen or declared_aids(target)[1]) != OWN:
        return f"from {spread.name}"
    if hasattr(target, "predict_quantiles"):
        return "its own quantiles"
    return "supplied, from distance" if lacks_spread(target) else "its own"
