"""Cross-validation of a scikit-learn estimator."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench.data.dataset import Dataset, Rows
from bench.data.metrics import Metric
from bench.data.splits import Split
from bench.tasks.learners.estimators import RECIPES

Settings = Mapping[str, Any]


class EstimatorValidation:
    def __init__(self, data: Dataset, split: Split, metric: Metric, learner: str, fixed: Settings) -> None:
        self.data, self.split, self.metric, self.learner, self.fixed = data, split, metric, learner, dict(fixed)
        self._prepared: dict[int, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_prepared": {}}

    def definition(self) -> Any:
        data, split = self.data, self.split
        examples = data.X, data.y.astype(np.float32), data.feature_types
        settings = self.learner, dict(sorted(self.fixed.items()))
        return examples, split.train, split.test, split.folds, self.metric.scorer, settings

    def __call__(self, config: Settings) -> float:
        return float(np.mean([self._score(config, fold, *rows) for fold, rows in enumerate(self.split.folds)]))

    def test(self, config: Settings) -> float:
        return self._score(config, -1, self.split.train, self.split.test)

    def _score(self, config: Settings, part: int, training: Rows, validation: Rows) -> float:
        if part not in self._prepared:
            self._prepared[part] = prepare(self.data, training, validation)
        X, unseen = self._prepared[part]
        y = self.data.y.astype(np.intp) if self.data.classes else self.data.y
        model = RECIPES[self.learner].make(bool(self.data.classes), **self.fixed, **config)
        with warnings.catch_warnings(action="ignore"), config_context(assume_finite=True):
            score = float(get_scorer(self.metric.scorer)(model.fit(X, y[training]), unseen, y[validation]))
        return score if self.metric.maximize else -score


def prepare(data: Dataset, training: Rows, validation: Rows) -> tuple[Any, Any]:
    """Both parts with numbers filled in and standardised, and a column for each category, as learnt from the first."""
    categorical = np.array(data.feature_types) == "c"
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=50, sparse_output=False)
    coder = ColumnTransformer([("numbers", numbers, ~categorical), ("categories", categories, categorical)])
    X = data.X.astype(np.float64)
    return coder.fit_transform(X[training]), coder.transform(X[validation])
