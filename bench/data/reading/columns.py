"""Decides what each column of a sheet is good for."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bench.data.reading.cells import as_categories, as_days, as_numbers, is_dates
from bench.data.reading.sheet import Sheet
from surrogates.errors import InputError

ID, DATES, CONSTANT, FREE_TEXT = "an ID", "dates", "a constant", "text that rarely repeats"
_NAMED_AS_ID = re.compile(r"(?i:^(id|index|key|row|number|unnamed:? \d+)$|[ _.-]id$|^id[ _.-])|[a-z](ID|Id)$")


@dataclass(frozen=True)
class Column:
    name: str
    values: Any  # floats with NaN, or a Categorical; None for dates that nobody asked to keep
    useless: str = ""  # why it should be left out

    @property
    def is_categorical(self) -> bool:
        return isinstance(self.values, pd.Categorical)

    def numbers(self) -> Any:
        """A category as its index, and NaN where a cell is missing."""
        return np.where(self.values.codes < 0, np.nan, self.values.codes) if self.is_categorical else self.values


def typed(sheet: Sheet, name: str, categorical: bool = False) -> Column:
    """The column as numbers, days or categories."""
    cells = sheet.frame[name]
    if not categorical and not isinstance(cells.dtype, pd.CategoricalDtype):
        if is_dates(cells):
            return Column(name, as_days(cells))
        if (numbers := as_numbers(cells, sheet.decimal, sheet.missing)) is not None:
            return Column(name, numbers)
    return Column(name, as_categories(cells, sheet.missing))


def judged(sheet: Sheet, name: str, categorical: bool = False, keep: bool = False) -> Column:
    """The column, with the reason to leave it out unless the user has spoken for it."""
    cells = sheet.frame[name]
    if categorical or keep:
        return typed(sheet, name, categorical)
    if is_dates(cells):
        return Column(name, None, DATES)
    # Judged before it is parsed: a million distinct texts are slow to tidy, and none of them would be used.
    if not pd.api.types.is_numeric_dtype(cells) and len(cells) > 20_000:
        sample = Sheet(sheet.frame[[name]].iloc[:20_000], sheet.name, sheet.decimal, sheet.missing)
        if (reason := judged(sample, name).useless) in (ID, FREE_TEXT) and cells.nunique() > len(cells) / 2:
            return Column(name, None, reason)
    column = typed(sheet, name)
    return Column(name, column.values, _useless(column))


def _useless(column: Column) -> str:
    values = column.numbers()
    present = values[~np.isnan(values)]
    # One value and blanks are two values.
    if not len(present) or (len(present) == len(values) and present.min() == present.max()):
        return CONSTANT
    if len(present) < 20:
        return ""
    if column.is_categorical:
        share = len(column.values.categories) / len(present)
        return ID if share > 0.95 else FREE_TEXT if share > 0.5 else ""
    counts_rows = present[1] - present[0] == 1 and (np.diff(present) == 1).all()
    named = (
        _NAMED_AS_ID.search(column.name) and not (present % 1).any() and len(np.unique(present)) > 0.9 * len(present)
    )
    return ID if counts_rows or named else ""


def require_finite(column: Column, rows: pd.Index) -> None:
    with np.errstate(over="ignore"):
        too_large = np.isinf(column.numbers().astype(np.float32))
    if too_large.any():
        raise InputError(
            f"Row {rows[too_large.argmax()]} of the column {column.name} holds {column.values[too_large.argmax()]:g}, "
            "which is too large to compute with. Leave the cell blank, or drop the column."
        )
