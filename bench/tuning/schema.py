"""What a saved model knows beside its trees: how to code new rows, and how to read its outputs."""

import logging
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import expit, logit

from bench.tasks.reading.cells import as_categories, as_days, as_numbers, is_dates
from bench.tasks.reading.columns import Column, require_finite
from bench.tasks.reading.options import folded
from bench.tasks.reading.sheet import Sheet
from surrogates.contract import Array
from surrogates.errors import InputError

log = logging.getLogger("surrobench")

FORMAT = 1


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

    @property
    def raw_threshold(self) -> float:
        """The same cut on the booster's own probability."""
        if self.calibration is None:
            return self.threshold
        slope, intercept = self.calibration
        return float(expit((logit(self.threshold) - intercept) / slope))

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
