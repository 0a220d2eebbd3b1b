"""The objective of every dataset task: XGBoost's mean score over the folds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xgboost

from bench.tasks.dataset import Dataset, Rows
from bench.tasks.metrics import Metric
from bench.tasks.splits import Split
from bench.tasks.xgboost_names import canonical
from surrogates.contract import Array

DEFAULT_ROUNDS = 100


def shares_prefixes(settings: Mapping[str, Any]) -> bool:
    """Whether the first k rounds of a longer training equal a training of k rounds."""
    return settings.get("booster", "gbtree") == "gbtree" and not (
        settings.get("rate_drop") or settings.get("one_drop")
    )


class CrossValidation:
    def __init__(self, data: Dataset, split: Split, metric: Metric, fixed: Mapping[str, Any]) -> None:
        self.data, self.split, self.metric, self.fixed = data, split, metric, canonical(fixed)
        self._matrices: dict[tuple[int, str], tuple[Any, xgboost.DMatrix]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_matrices": {}}

    def definition(self) -> Any:
        # Single precision hides the last digits, in which generated data differs between machines.
        data, split = self.data, self.split
        examples = data.X, data.y.astype(np.float32), data.feature_types
        return examples, split.train, split.test, split.folds, self.metric.scorer, self.fixed

    def __call__(self, config: Mapping[str, Any]) -> float:
        return float(np.mean([self.fold_scores(config, fold)[0] for fold in range(len(self.split.folds))]))

    def test(self, config: Mapping[str, Any]) -> float:
        predictions = self.predict(self.train(config, self.split.train), self.split.test)
        return self.metric(
            self.data.y[self.split.test], predictions, self.settings(config).get("threshold", 0.5)
        )

    def settings(self, config: Mapping[str, Any]) -> dict[str, Any]:
        return {"n_estimators": DEFAULT_ROUNDS} | self.fixed | canonical(config)

    def fold_scores(self, config: Mapping[str, Any], fold: int, rounds: Sequence[int] = (0,)) -> list[float]:
        """One fold's score after each of the ascending round counts, where 0 stands for all rounds."""
        y, threshold = self.data.y[self.split.folds[fold][1]], self.settings(config).get("threshold", 0.5)
        return [
            self.metric(y, predictions, threshold)
            for predictions in self.fold_predictions(config, fold, rounds)
        ]

    def fold_predictions(
        self, config: Mapping[str, Any], fold: int, rounds: Sequence[int] = (0,)
    ) -> list[Array]:
        settings = self.settings(config)
        booster = self.boost(settings, self.fold_matrix(fold, settings))
        validation = self._cached(fold, "validation", None)
        # A booster keeps its last predictions for a matrix, so ascending counts only add the new trees.
        return [
            booster.predict(validation, iteration_range=(0, count), validate_features=False)
            for count in rounds
        ]

    def fold_matrix(self, fold: int, settings: Mapping[str, Any]) -> xgboost.DMatrix:
        return self._cached(fold, "training", _bins(settings))

    def train(self, config: Mapping[str, Any], rows: Rows, threads: int = 1) -> xgboost.Booster:
        settings = self.settings(config)
        return self.boost(settings, self.matrix(rows, _bins(settings)), threads)

    def predict(self, booster: xgboost.Booster, rows: Rows) -> Array:
        return booster.predict(self.matrix(rows), validate_features=False)

    def boost(
        self, settings: Mapping[str, Any], matrix: xgboost.DMatrix, threads: int = 1
    ) -> xgboost.Booster:
        # Quiet, because a conditional space routinely passes parameters that one booster does not use.
        with xgboost.config_context(verbosity=0):
            booster = xgboost.Booster(self.native(settings) | {"nthread": threads}, [matrix])
            for step in range(settings["n_estimators"]):
                booster.update(matrix, step)
        return booster

    def native(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings as `xgboost.train` takes them."""
        rounds = settings["n_estimators"]
        if not isinstance(rounds, int) or rounds < 1:
            raise ValueError(f"n_estimators must be a whole number from 1, not {rounds!r}.")
        classes = len(self.data.classes)
        native: dict[str, Any] = {
            "objective": {0: "reg:squarederror", 2: "binary:logistic"}.get(classes),
            "seed": 0,
        }
        if classes > 2:
            native |= {"objective": "multi:softprob", "num_class": classes}
        if settings.get("booster") == "gblinear":
            native["updater"] = "coord_descent"  # the default one differs from run to run on several threads
        native |= {"seed" if key == "random_state" else key: value for key, value in settings.items()}
        return {key: value for key, value in native.items() if key not in ("n_estimators", "threshold")}

    def matrix(self, rows: Rows, bins: int | None = None) -> xgboost.DMatrix:
        """With `bins`, only the binned values are kept, which takes a fraction of the memory."""
        data = self.data
        options: dict[str, Any] = {"nthread": 1}
        if data.categories:
            options |= {"feature_types": data.feature_types, "enable_categorical": True}
        if bins is None:
            return xgboost.DMatrix(data.X[rows], data.y[rows], **options)
        return xgboost.QuantileDMatrix(data.X[rows], data.y[rows], max_bin=bins, **options)

    def _cached(self, fold: int, part: str, bins: int | None) -> xgboost.DMatrix:
        key = fold, part if bins is None else "binned"
        if key not in self._matrices or self._matrices[key][0] != bins:
            self._matrices[key] = bins, self.matrix(self.split.folds[fold][part == "validation"], bins)
        return self._matrices[key][1]


def _bins(settings: Mapping[str, Any]) -> int | None:
    binned = settings.get("tree_method", "hist") in ("hist", "auto") and "updater" not in settings
    return settings.get("max_bin", 256) if binned and shares_prefixes(settings) else None
