"""The folds, the space and the first trials that suit a user's dataset."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from ConfigSpace import Categorical, ConfigurationSpace, Float, Integer

from bench.data.dataset import Dataset
from bench.data.splits import Split
from surrogates.contract import Array

# So many validation rows, and so many of the rarest class, tell good settings from bad ones.
ENOUGH_ROWS, ENOUGH_OF_A_CLASS = 4_000, 100
MOST_ROWS_IN_A_TRIAL = 200_000  # a rare class gets further folds up to this
LARGE = 8_000  # from so many training rows on, one training can keep several cores busy
MOST_CORES = 8
COSTLY = 300_000  # cells times trees in a round, from which a search begins with a rough trial
USUAL_BINS, FINE_BINS, MOST_FINE_COLUMNS = 256, 1024, 30
MANY_CATEGORIES, ONE_HOT_ALWAYS = 30, 100_000

# Trees grow where they gain most, so the number of leaves sets their size. The depth is only a safeguard.
CONSTANTS = {"grow_policy": "lossguide", "max_depth": 16}


def with_enough_folds(data: Dataset, split: Split) -> Split:
    """The last few of the folds, which among forward folds are the most like the future."""
    fit, validate = split.folds[-1]
    count = math.ceil(ENOUGH_ROWS / len(validate))
    if data.classes:
        for_the_rarest = math.ceil(ENOUGH_OF_A_CLASS / data.class_counts(validate).min())
        count = max(count, min(for_the_rarest, MOST_ROWS_IN_A_TRIAL // len(fit)))
    return replace(split, folds=split.folds[-count:])


def cores_for_a_training(rows: int, cores: int) -> int:
    """With too few rows each, threads spend their time waiting for one another."""
    return max(1, min(cores, 2 * rows // LARGE, MOST_CORES))


def sized_space(data: Dataset, rows: int) -> ConfigurationSpace:
    """For trainings on so many rows. No parameter is in the target's unit, and early stopping sets the rounds."""
    weight = _mean_weight(data)
    space = ConfigurationSpace()
    space.add(
        Float("learning_rate", (0.02, 0.3) if _is_costly(data, rows) else (0.015, 0.1), log=True),
        Integer("max_leaves", (4 if rows >= LARGE else 2, int(np.clip(rows // 16, 32, 2048))), log=True),
        Float("min_child_weight", (0.1 * weight, 20 * weight) if data.classes else (weight, 50 * weight), log=True),
        Float("reg_lambda", (0.1 * weight, 100 * weight), log=True),
        Float("subsample", (0.4, 1.0)),
        Float("colsample_bytree", (0.4, 1.0)),
        Float("colsample_bynode", (0.1, 1.0)),
    )
    if data.classes:  # for a number, this penalty would be in the target's unit
        space.add(Float("reg_alpha", (0.01 * weight, 5 * weight), log=True))
    if _most_categories(data) >= 4:  # XGBoost tries fewer categories one by one
        space.add(
            Categorical("max_cat_to_onehot", [4, ONE_HOT_ALWAYS]), Integer("max_cat_threshold", (2, 64), log=True)
        )
    if rows >= LARGE and any(len(np.unique(column[:LARGE])) > USUAL_BINS for column in _numbers(data)):
        space.add(Categorical("max_bin", [USUAL_BINS, FINE_BINS]))
    return space


def first_guesses(data: Dataset, rows: int) -> list[dict[str, Any]]:
    """A cheap trial, then smaller and larger trees, then more careful versions of the first."""
    weight, leaves = _mean_weight(data), max(10, round(math.sqrt(rows) / 3))
    rough, usual, slow = (0.25, 0.1, 0.04) if _is_costly(data, rows) else (0.1, 0.06, 0.03)
    # Splitting categories into two sets learns fast from a few of them, and overfits on many.
    suited, other = (ONE_HOT_ALWAYS, 4) if _most_categories(data) > MANY_CATEGORIES else (4, ONE_HOT_ALWAYS)
    first = {
        "learning_rate": rough,
        "max_leaves": leaves,
        "min_child_weight": (1 if data.classes else 2) * weight,
        "reg_lambda": 3 * weight,
        "reg_alpha": 0.1 * weight,
        "subsample": 0.7 if rows < LARGE else 0.85 if rows < 5 * LARGE else 1.0,
        "colsample_bytree": 1.0,
        "colsample_bynode": 0.6,
        "max_cat_to_onehot": suited,
        "max_cat_threshold": 16 if rows >= LARGE else 6,
        # The last bin lumps a column's long tail together, and that is where a number's squared error is largest.
        "max_bin": USUAL_BINS if data.classes or len(data.columns) > MOST_FINE_COLUMNS else FINE_BINS,
    }
    second = first | {"learning_rate": usual}
    smaller = second | {"max_leaves": leaves // 3, "colsample_bynode": 0.4}
    larger = second | {"max_leaves": 3 * leaves, "colsample_bynode": 0.8, "max_cat_threshold": 32}
    larger |= {"subsample": max(first["subsample"], 0.9), "reg_lambda": weight, "reg_alpha": weight}
    careful = first | {"learning_rate": slow, "max_cat_to_onehot": other}
    noisy = second | {"reg_lambda": 20 * weight, "subsample": 0.5, "colsample_bynode": 0.25, "max_cat_threshold": 3}
    if _is_costly(data, rows):  # there may be time for only two trials
        return [first, second, smaller, larger, careful]
    # An average gains most from members that treat the categories differently.
    return [first, smaller | {"max_cat_to_onehot": other}, larger, careful, noisy]


def _is_costly(data: Dataset, rows: int) -> bool:
    return rows >= LARGE or rows * len(data.columns) * data.trees_in_a_round >= COSTLY


def _numbers(data: Dataset) -> Iterator[Array]:
    return (column for column, kind in zip(data.X.T, data.feature_types, strict=True) if kind == "q")


def _most_categories(data: Dataset) -> int:
    return max(map(len, data.categories.values()), default=0)


def _mean_weight(data: Dataset) -> float:
    """The penalties count in units of weight. A power of two keeps their digits few."""
    return 1.0 if data.weights is None else 2.0 ** round(math.log2(data.weights.mean()))
