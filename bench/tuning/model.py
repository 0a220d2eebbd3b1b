"""The tuned model: a scikit-learn estimator, saved as one file in XGBoost's own format."""

import json
import logging
import re
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xgboost
from pydantic import BaseModel, ValidationError
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from bench.report.files import write_file
from bench.tasks.boosting import bins_of, boost, make_matrix
from bench.tasks.metrics import decide, per_class
from bench.tasks.reading.cells import as_categories, as_days, as_numbers, is_dates
from bench.tasks.reading.columns import Column, require_finite
from bench.tasks.reading.files import Sheet, frame_of
from bench.tasks.reading.options import ReadOptions, folded
from surrogates.contract import Array
from surrogates.errors import InputError

log = logging.getLogger("surrobench")

FILE = "model.json"
FORMAT = 1
_ATTRIBUTE = "surrobench"


class Schema(BaseModel):
    """What the booster alone does not say. It travels in the model's file, as an attribute."""

    format: int = FORMAT
    data: str  # a digest of the examples
    target: str
    columns: list[str]
    categories: dict[str, list[str]]
    identifiers: list[str]
    missing: list[str] | None = None
    classes: list[Any]  # of two, the positive one is last
    settings: dict[str, Any]
    probe: list[float] = []  # shows whether another XGBoost reads the file as this one meant it
    calibration: tuple[float, float] | None = None  # slope and intercept, on the log odds
    threshold: float = 0.5  # on the calibrated probability
    searched_threshold: float | None = None  # on the raw one, where the space had a threshold

    @property
    def feature_types(self) -> list[str]:
        return ["c" if column in self.categories else "q" for column in self.columns]

    def calibrated(self, probabilities: Any) -> Array:
        if self.calibration is None:
            return np.asarray(probabilities, np.float64)
        return expit(self.calibration[0] * log_odds(probabilities) + self.calibration[1])

    def encode(self, sheet: Sheet) -> Any:
        """New rows as the model saw its training rows."""
        names = {folded(name): name for name in sheet.frame} | {name: name for name in sheet.frame}
        found = {column: names.get(column) or names.get(folded(column)) for column in self.columns}
        if missing := [column for column, name in found.items() if name is None]:
            raise InputError(
                f"The model needs the columns {', '.join(missing)}, which {sheet.name} lacks. It has "
                f"{', '.join(sheet.frame.columns[:40])}. Add them, or rename them as in training."
            )
        X = np.empty((len(sheet.frame), len(found)), np.float32)
        for position, (column, name) in enumerate(found.items()):
            X[:, position] = self._numbers(column, sheet.frame[name], sheet)
        return X

    def _numbers(self, column: str, cells: pd.Series, sheet: Sheet) -> Array:
        if column in self.categories:
            given = as_categories(cells, sheet.missing)
            codes = pd.Index(self.categories[column], dtype=object).get_indexer(given.categories)
            if len(unseen := given.categories[codes < 0]):
                log.warning(
                    f"{column} has categories that training never saw, such as {unseen[0]!r}. They count as missing."
                )
            return np.append(np.where(codes < 0, np.nan, codes), np.nan)[given.codes]
        values = as_days(cells) if is_dates(cells) else as_numbers(cells, sheet.decimal, sheet.missing, required=True)
        require_finite(Column(column, values), cells.index)
        return values


def log_odds(probabilities: Any) -> Array:
    return logit(np.clip(np.asarray(probabilities, np.float64), 1e-7, 1 - 1e-7))


class TunedModel(BaseEstimator):
    """Takes a frame with the training columns in any order, or an array with them in their order.

    `fit` trains again with the tuned settings, and keeps the categories, calibration and threshold.
    """

    booster_: xgboost.Booster

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self).__name__}({self.schema.settings})"

    @property
    def feature_names_in_(self) -> Any:
        return np.array(self.schema.columns, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.columns)

    def fit(self, X: Any, y: Any) -> Self:
        schema = self.schema
        if schema.classes:
            labels, y = (np.asarray(y), pd.Index(schema.classes, dtype=object).get_indexer(np.asarray(y, dtype=object)))
            if (y < 0).any():
                raise InputError(f"The label {labels[y.argmin()]!r} is not among the classes {schema.classes}.")
        matrix = make_matrix(self._encode(X), y, schema.feature_types, bins_of(schema.settings))
        self.booster_ = boost(schema.settings, len(schema.classes), matrix)
        return self

    def outputs(self, encoded: Any) -> Array:
        """Values, the positive class's calibrated probabilities, or each class's, for encoded rows."""
        check_is_fitted(self, "booster_")
        matrix = make_matrix(encoded, None, self.schema.feature_types)
        return self.schema.calibrated(self.booster_.predict(matrix, validate_features=False))

    @xgboost.config_context(verbosity=0)  # it would advise against a booster that the user chose
    def save(self, folder: Path) -> Path:
        booster = self.booster_.copy()
        booster.set_attr(**{_ATTRIBUTE: self.schema.model_copy(update={"probe": self.probe()}).model_dump_json()})
        if not any(re.search(r'[\[\]<"\\]', column) for column in self.schema.columns):  # XGBoost refuses these
            booster.feature_names = self.schema.columns
        return write_file(folder / FILE, bytes(booster.save_raw("json")))

    def probe(self) -> list[float]:
        """The outputs for a row of missing values."""
        return self.outputs(np.full((1, self.n_features_in_), np.nan, np.float32)).ravel().tolist()

    def _encode(self, X: Any) -> Any:
        frame = frame_of(X)
        if not isinstance(X, pd.DataFrame | dict):
            if frame.shape[1] != self.n_features_in_:
                raise InputError(f"The array has {frame.shape[1]} columns; the model takes {self.schema.columns}.")
            frame.columns = self.schema.columns
        return self.schema.encode(
            Sheet(frame, "the data", None, ReadOptions(missing=self.schema.missing).missing_marks, [])
        )


class TunedRegressor(RegressorMixin, TunedModel):
    def predict(self, X: Any) -> Array:
        return self.outputs(self._encode(X))


class TunedClassifier(ClassifierMixin, TunedModel):
    @property
    def classes_(self) -> Any:
        """Sorted, as scikit-learn's scorers assume, whichever class is the positive one."""
        return np.sort(self.schema.classes)

    def predict(self, X: Any) -> Any:
        return np.array(self.schema.classes)[decide(self.outputs(self._encode(X)), self.schema.threshold)]

    def predict_proba(self, X: Any) -> Array:
        return per_class(self.outputs(self._encode(X)))[:, np.argsort(self.schema.classes)]


def as_model(schema: Schema, booster: xgboost.Booster) -> TunedRegressor | TunedClassifier:
    model = (TunedClassifier if schema.classes else TunedRegressor)(schema)
    model.booster_ = booster
    return model


def load_model(place: str | Path) -> TunedRegressor | TunedClassifier:
    """Opens the model that `tune` saved in a folder. It holds no pickle, so opening it runs no code."""
    place = Path(place).expanduser()
    file = place / FILE if place.is_dir() else place
    if not file.is_file():
        raise InputError(f"There is no {FILE} in {place}. Give the folder that `surrobench tune` wrote.")
    try:
        content = file.read_bytes()
        stored = json.loads(json.loads(content)["learner"]["attributes"][_ATTRIBUTE])
        if stored["format"] > FORMAT:
            raise InputError(f"{file} has the newer format {stored['format']}. Upgrade surrobench to open it.")
        with xgboost.config_context(verbosity=0):
            model = as_model(Schema(**stored), xgboost.Booster(model_file=bytearray(content)))
        if not np.allclose(model.probe(), model.schema.probe, rtol=1e-4, atol=1e-7):
            raise InputError(
                f"XGBoost {xgboost.__version__} misreads {file}, which another version saved. Upgrade XGBoost."
            )
        return model
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise InputError(f"{file} is damaged, or was not saved by `surrobench tune`. It was left as it is.") from error
