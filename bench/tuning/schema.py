"""What a saved model knows beside its trees: how to code new rows, and how to read its outputs."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import expit, logit

from bench.data.dataset import Dataset, feature_types
from bench.data.reading.cells import as_categories, as_days, as_numbers, category, is_dates
from bench.data.reading.columns import Column, require_finite
from bench.data.reading.options import folded
from bench.data.reading.sheet import Sheet
from bench.provenance.fingerprint import Fingerprint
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
    layout: list[str] = []  # all the columns of a training file that had no header
    missing: list[str] | None = None
    classes: list[Any]  # of two, the positive one is last
    settings: dict[str, Any]
    probe: list[float] = []  # shows whether another XGBoost reads the file as this one meant it
    calibration: tuple[float, float] | None = None  # slope and intercept, on the log odds
    threshold: float = 0.5  # on the calibrated probability
    searched_threshold: float | None = None  # on the raw one, where the space had a threshold

    @property
    def feature_types(self) -> list[str]:
        return feature_types(self.columns, self.categories)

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

    def named(self, sheet: Sheet) -> Sheet:
        """The sheet under the training columns' names. Numbers as names may count from 0 or 1, so they are no guide."""
        names = list(sheet.frame)
        if not self.layout:
            if sheet.header == "none":
                raise InputError(f"{sheet.name} has no header. Add one, with the columns {', '.join(self.columns)}.")
            return sheet
        counted = all(name.isdecimal() for name in names) and names == sorted(names, key=int)
        if not counted or (sheet.header == "names" and names[0] != "0"):
            if "0" in names or sheet.header == "numbers":
                raise InputError(
                    f"The model goes by positions, counted from 1. Put the columns of {sheet.name} in order."
                )
            return sheet
        choices = self.layout, [name for name in self.layout if name != self.target], self.columns
        layout = next((choice for choice in choices if len(choice) == len(names)), None)
        if layout is None:
            raise InputError(
                f"{sheet.name} has {len(names)} columns without names. Give the {len(self.layout)} of the training "
                f"file in their order, with or without the target, column {self.target}."
            )
        if layout == choices[1] != self.columns:  # another column may be the one that is lacking
            log.warning(
                f"{sheet.name} has no names, so column {self.target}, the target, is taken to be the absent one."
            )
        sheet = replace(sheet, frame=sheet.frame.set_axis(layout, axis=1))
        if self.classes and self.target in layout:
            labels = set(as_categories(sheet.frame[self.target], sheet.missing).categories)
            if len(strange := labels - set(map(category, self.classes))) > len(labels) / 2 > 0.5:
                raise InputError(
                    f"Column {self.target} of {sheet.name} should be the target, but holds {min(strange)}. Give the "
                    "training file's columns in their order, and no others."
                )
        return sheet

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


def digest_of(data: Dataset) -> str:
    return Fingerprint(data.X, data.y.astype(np.float32), data.columns).digest


def log_odds(probabilities: Any) -> Array:
    return logit(np.clip(np.asarray(probabilities, np.float64), 1e-7, 1 - 1e-7))
