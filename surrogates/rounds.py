"""XGBoost's training loop, without the overhead that dominates on small data."""

from collections.abc import Callable

import xgboost


def add_rounds(
    booster: xgboost.Booster,
    matrix: xgboost.DMatrix,
    rounds: int,
    after_round: Callable[[xgboost.Booster], None] | None = None,
) -> None:
    for step in range(rounds):
        booster.update(matrix, step)
        # XGBoost compares the features' names again on every round, which on small data takes a sixth of the
        # time. Once is enough for one matrix. Should the method be renamed, this only stops saving that time.
        vars(booster)["_assign_dmatrix_features"] = lambda matrix: None
        if after_round:
            after_round(booster)
    vars(booster).pop("_assign_dmatrix_features", None)
