"""Cross-validation of XGBoost."""

from collections.abc import Sequence
from typing import Any

import xgboost

from bench.data.dataset import Dataset, Rows
from bench.data.metrics import Metric
from bench.data.splits import Split
from bench.tasks.learners.boosting import DEFAULT_ROUNDS, bins_of, boost, make_matrix
from bench.tasks.learners.validation import Settings, Validation
from bench.tasks.learners.xgboost_names import canonical
from surrogates.contract import Array
from surrogates.errors import InputError


class CrossValidation(Validation):
    def __init__(self, data: Dataset, split: Split, metric: Metric, fixed: Settings) -> None:
        super().__init__(data, split, metric, canonical(fixed))

    def learner_definition(self) -> Any:
        return dict(sorted(self.fixed.items()))

    def fold_score(self, config: Settings, fold: int) -> float:
        return self.fold_scores(config, fold)[0]

    def test(self, config: Settings) -> float:
        predictions = self.predict(self.train(config, self.split.train), self.split.test)
        return self.score(config, self.split.test, predictions)

    def settings(self, config: Settings) -> dict[str, Any]:
        return {"n_estimators": DEFAULT_ROUNDS} | self.fixed | canonical(config)

    def require_trainable(self, settings: Settings) -> None:
        """Refuses what XGBoost would refuse obscurely, or what would be ignored."""
        if self.data.categories and (settings.get("booster") == "gblinear" or settings.get("tree_method") == "exact"):
            raise InputError(
                f"gblinear and exact take no categories. Leave out {', '.join(self.data.categories)} with --drop."
            )
        threshold = settings.get("threshold", 0.5)
        if "threshold" in settings and not (self.data.is_binary and isinstance(threshold, float) and 0 < threshold < 1):
            raise InputError(f"threshold needs two classes, and a value above 0 and below 1, not {threshold!r}.")

    def score(self, config: Settings, rows: Rows, predictions: Array) -> float:
        return self.metric(self.data.y[rows], predictions, self.settings(config).get("threshold", 0.5))

    def fold_scores(self, config: Settings, fold: int, rounds: Sequence[int] = (0,)) -> list[float]:
        """One fold's score after each of the ascending round counts, where 0 stands for all rounds."""
        settings = self.settings(config)
        self.require_trainable(settings)
        training, validation = self.fold_matrices(settings, fold)
        booster = boost(settings, len(self.data.classes), training)
        # A booster keeps its last predictions for a matrix, so ascending counts only add the new trees.
        predictions = (booster.predict(validation, iteration_range=(0, k), validate_features=False) for k in rounds)
        return [self.score(config, self.split.folds[fold][1], predicted) for predicted in predictions]

    def fold_matrices(self, settings: Settings, fold: int) -> tuple[xgboost.DMatrix, xgboost.DMatrix]:
        """For training and for validation, built once. One fold's are for one thread at a time."""
        return self._cached(fold, False, bins_of(settings)), self._cached(fold, True, None)

    def train(self, config: Settings, rows: Rows) -> xgboost.Booster:
        settings = self.settings(config)
        return boost(settings, len(self.data.classes), self._matrix(rows, bins_of(settings)))

    def predict(self, booster: xgboost.Booster, rows: Rows) -> Array:
        return booster.predict(self._matrix(rows), validate_features=False)

    def _matrix(self, rows: Rows, bins: int | None = None) -> xgboost.DMatrix:
        return make_matrix(self.data.X[rows], self.data.y[rows], self.data.feature_types, bins)

    def _cached(self, fold: int, validation: bool, bins: int | None) -> xgboost.DMatrix:
        key = fold, validation, bins is None
        if key not in self._matrices or self._matrices[key][0] != bins:
            self._matrices[key] = bins, self._matrix(self.split.folds[fold][validation], bins)
        return self._matrices[key][1]
