"""The names that XGBoost knows. It only warns about any other, and then ignores it."""

from collections.abc import Mapping
from typing import Any

from bench.data.metrics import GAMMA, POISSON, TWEEDIE
from surrogates.errors import InputError, unknown

ALIASES = {
    "alpha": "reg_alpha",
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "min_split_loss": "gamma",
    "nrounds": "n_estimators",
    "num_boost_round": "n_estimators",
    "num_round": "n_estimators",
    "num_rounds": "n_estimators",
    "rounds": "n_estimators",
    "seed": "random_state",
}

DEFAULTS: dict[str, Any] = {
    "booster": "gbtree",
    "learning_rate": 0.3,
    "max_depth": 6,
    "n_estimators": 100,
    "threshold": 0.5,
    **dict.fromkeys(["gamma", "max_delta_step", "rate_drop", "reg_alpha", "skip_drop"], 0),
    **dict.fromkeys(["colsample_bylevel", "colsample_bynode", "colsample_bytree", "subsample"], 1),
    **dict.fromkeys(["min_child_weight", "reg_lambda", "scale_pos_weight"], 1),
}

LINEAR_DEFAULTS = {"learning_rate": 0.5, "reg_lambda": 0}
FOR_TREES_ONLY = ("max_depth", "subsample", "colsample_bytree", "min_child_weight", "gamma")

# Objectives that model the logarithm of the mean, with the deviance that each minimises.
ON_A_LOG_SCALE = {"count:poisson": POISSON, "reg:gamma": GAMMA, "reg:tweedie": TWEEDIE}
UNIT_BOUND = ("reg:logistic", "binary:logistic", "reg:squaredlogerror")  # in another unit they mean something else

# `threshold` is the harness's own: the probability above which a row counts as positive.
PARAMETERS = frozenset(
    """
    base_score booster colsample_bylevel colsample_bynode colsample_bytree feature_selector gamma grow_policy
    huber_slope interaction_constraints learning_rate max_bin max_cat_threshold max_cat_to_onehot max_delta_step
    max_depth max_leaves min_child_weight monotone_constraints multi_strategy n_estimators normalize_type
    num_parallel_tree objective one_drop quantile_alpha random_state rate_drop reg_alpha reg_lambda sample_type
    sampling_method scale_pos_weight skip_drop subsample threshold top_k tree_method tweedie_variance_power updater
    """.split()  # noqa: SIM905
)


def canonical(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings under the names that XGBRegressor and XGBClassifier use."""
    result: dict[str, Any] = {}
    for name, value in settings.items():
        key = ALIASES.get(name, name)
        if key not in PARAMETERS:
            raise unknown("XGBoost parameter", name, sorted(PARAMETERS | set(ALIASES)))
        if key in result:
            raise InputError(f"{name} is another name for {key}, which is given already. Keep one of the two.")
        result[key] = value
    return result
