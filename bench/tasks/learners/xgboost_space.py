"""The spaces over which XGBoost is tuned."""

import numpy as np
from ConfigSpace import Categorical, ConfigurationSpace, EqualsCondition, Float, InCondition, Integer

from bench.data.dataset import Dataset
from bench.tasks.learners.xgboost_names import FOR_TREES_ONLY


def default_space(data: Dataset, threshold: bool = False) -> ConfigurationSpace:
    """Each default is XGBoost's own, or the bound nearest to it."""
    # gamma and alpha are in the target's units, so a price and a probability need different ranges.
    unit = 1.0 if data.classes else 10.0 ** round(float(np.log10(data.y.std() / data.rescaling.unit or 1.0)))

    def from_nearly_zero(name: str, scale: float) -> Float:
        low, high = float(f"{1e-4 * scale:.0e}"), float(f"{10 * scale:.0e}")
        return Float(name, (low, high), log=True, default=low)

    space = ConfigurationSpace()
    space.add(
        Integer("n_estimators", (10, 300), log=True, default=100),
        Float("learning_rate", (0.01, 1.0), log=True, default=0.3),
        Integer("max_depth", (1, 8), default=6),
        Float("subsample", (0.4, 1.0), default=1.0),
        Float("colsample_bytree", (0.3, 1.0), default=1.0),
        Float("min_child_weight", (0.1, 20.0) if data.classes else (0.5, 50.0), log=True, default=1.0),
        from_nearly_zero("gamma", unit**2),
        from_nearly_zero("reg_alpha", unit),
        Float("reg_lambda", (0.001, 100.0), log=True, default=1.0),
    )
    if data.is_imbalanced:
        space.add(Float("scale_pos_weight", (0.5, float(round(3 * data.imbalance))), log=True, default=1.0))
    if threshold:
        space.add(Float("threshold", (0.05, 0.95), default=0.5))
    return space


def booster_space(data: Dataset) -> ConfigurationSpace:
    """Trees, trees with dropout, or the linear booster, each with the parameters that it has."""
    space = default_space(data)
    booster = Categorical("booster", ["gbtree", "dart", "gblinear"], default="gbtree")
    dropout = [Float("rate_drop", (0.01, 0.5), log=True), Float("skip_drop", (0.0, 0.9))]
    for_trees = [space[name] for name in FOR_TREES_ONLY]
    space.add(booster, *dropout)
    space.add([InCondition(parameter, booster, ["gbtree", "dart"]) for parameter in for_trees])
    space.add([EqualsCondition(parameter, booster, "dart") for parameter in dropout])
    return space
