"""Trains XGBoost from settings under its scikit-learn names."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import xgboost

from surrogates.rounds import add_rounds

DEFAULT_ROUNDS = 100


def shares_prefixes(settings: Mapping[str, Any]) -> bool:
    """Whether the first k rounds of a longer training equal a training of k rounds."""
    dropout = settings.get("rate_drop") or settings.get("one_drop")
    return settings.get("booster", "gbtree") == "gbtree" and not dropout


def bins_of(settings: Mapping[str, Any]) -> int | None:
    """The number of bins, if training needs only binned values, which take a fraction of the memory."""
    binned = settings.get("tree_method", "hist") in ("hist", "auto") and "updater" not in settings
    return settings.get("max_bin", 256) if binned and shares_prefixes(settings) else None


def make_matrix(X: Any, y: Any, feature_types: Sequence[str], bins: int | None = None) -> xgboost.DMatrix:
    options: dict[str, Any] = {"nthread": 1}
    if "c" in feature_types:
        options |= {"feature_types": list(feature_types), "enable_categorical": True}
    if bins is None:
        return xgboost.DMatrix(X, y, **options)
    return xgboost.QuantileDMatrix(X, y, max_bin=bins, **options)


def boost(
    settings: Mapping[str, Any],
    classes: int,
    matrix: xgboost.DMatrix,
    after_round: Callable[[xgboost.Booster], None] | None = None,
) -> xgboost.Booster:
    """On one thread, because results repeat only at the same thread count."""
    rounds = settings.get("n_estimators", DEFAULT_ROUNDS)
    if not isinstance(rounds, int) or rounds < 1:
        raise ValueError(f"n_estimators must be a whole number from 1, not {rounds!r}.")
    # Quiet, because a conditional space routinely passes parameters that one booster does not use.
    with xgboost.config_context(verbosity=0):
        booster = xgboost.Booster(_native(settings, classes), [matrix])
        add_rounds(booster, matrix, rounds, after_round)
    return booster


def _native(settings: Mapping[str, Any], classes: int) -> dict[str, Any]:
    objective = {0: "reg:squarederror", 2: "binary:logistic"}.get(classes, "multi:softprob")
    native: dict[str, Any] = {"objective": objective, "seed": 0, "nthread": 1}
    if classes > 2:
        native["num_class"] = classes
    if settings.get("booster") == "gblinear":
        native["updater"] = "coord_descent"  # the default one differs from run to run on several threads
    native |= {"seed" if key == "random_state" else key: value for key, value in settings.items()}
    if classes and native["objective"] not in (objective, "reg:logistic"):
        raise ValueError(f"Classes need the probabilities of {objective}, not {native['objective']}.")
    return {key: value for key, value in native.items() if key not in ("n_estimators", "threshold")}
