"""The predictions of an average of boosters, from each one's own. It is taken before the objective's link."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from bench.tasks.learners.validation import Settings
from bench.tasks.learners.xgboost_names import ON_A_LOG_SCALE
from bench.tuning.schema import log_odds
from surrogates.contract import Array

_WITHOUT_A_LINK = tuple(f"reg:{name}error" for name in ("squared", "absolute", "pseudohuber", "quantile", "squaredlog"))


def can_average(settings: Settings, classes: int) -> bool:
    """Whether the link is one that `mean_of` knows, and each leaf is one number."""
    has_known_link = classes or settings.get("objective", "reg:squarederror") in (*_WITHOUT_A_LINK, *ON_A_LOG_SCALE)
    return bool(has_known_link) and settings.get("multi_strategy") != "multi_output_tree"


def mean_of(predictions: Sequence[Array], settings: Settings, classes: int) -> Array:
    """What the booster that `assembled` makes of them would predict."""
    if len(predictions) == 1:
        return predictions[0]
    stacked = np.array(predictions, np.float64)
    if classes == 2:
        mean = expit(log_odds(stacked).mean(axis=0))
    elif classes or settings.get("objective") in ON_A_LOG_SCALE:
        logs = np.log(np.maximum(stacked, np.finfo(np.float32).smallest_subnormal)).mean(axis=0)
        mean = softmax(logs, axis=1) if classes else np.exp(logs)
    else:
        mean = stacked.mean(axis=0)
    return mean.astype(predictions[0].dtype)  # log loss clips at the precision that it is given
