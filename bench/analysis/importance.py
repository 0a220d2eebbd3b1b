"""Which parameters mattered on a task, judged from all its trials."""

import json
from typing import Any

import numpy as np
import pandas as pd
import scipy
from sklearn.ensemble import ExtraTreesRegressor

MOST_TRIALS, FEWEST_TRIALS = 1500, 20


def parameter_importance(trials: pd.DataFrame, parameters: list[dict[str, Any]]) -> pd.Series:
    """Each parameter's share of the variance in the losses' ranks that a forest explains, the largest first."""
    trials = trials[trials["loss"].notna()]
    if len(trials) < FEWEST_TRIALS or trials["loss"].nunique() < 2:
        return pd.Series(dtype=np.float64)
    trials = trials.sample(min(len(trials), MOST_TRIALS), random_state=0)
    configs = [json.loads(text) for text in trials["config"]]
    owners, columns = [], []
    for parameter in parameters:
        cells, choices = [config.get(parameter["name"]) for config in configs], parameter["values"]
        values = np.array([choices.index(c) if c in choices else None for c in cells] if choices else cells, np.float64)
        # Ranks make every scale alike, and put inactive values below the rest.
        parts = [values == v for v in range(len(choices))] if parameter["kind"] == "categorical" else [values]
        columns += [scipy.stats.rankdata(np.nan_to_num(part, nan=-np.inf), method="dense") for part in parts]
        owners += [parameter["name"]] * len(parts)
    forest = ExtraTreesRegressor(20, min_samples_leaf=5, random_state=0)
    forest.fit(np.transpose(columns), scipy.stats.rankdata(trials["loss"]))
    return pd.Series(forest.feature_importances_).groupby(owners).sum().sort_values(ascending=False)
