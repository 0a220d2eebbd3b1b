"""How one column's cells become numbers. Training, tables and prediction all read through this description."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bench.data.reading.categories import positions
from bench.data.reading.cells import as_numbers, proven_mark, tidy
from bench.data.reading.dates import Order, as_days
from bench.data.reading.sheet import Sheet
from surrogates.contract import Array


@dataclass(frozen=True)
class ColumnType:
    kind: Literal["number", "date", "category"]
    decimal: str | None = None  # None where the column never showed a mark
    order: Order | None = None  # None where no date began with its day or its month
    by_value: bool = False  # the categories were stored as numbers, and so have no spelling
    complete: bool = False  # no cell was missing

    def read(self, sheet: Sheet, name: str, categories: list[str] | None = None) -> Array:
        """The column as floats: a date as days, a category as its index or -1, and NaN where a cell is missing.

        No cell's value depends on another cell. One that does not fit is refused.
        """
        cells = sheet.frame[name]
        if self.kind == "date":
            return as_days(cells, self.order, sheet.missing)
        if self.kind == "number":
            mark = sheet.stated_decimal or self.decimal
            return as_numbers(cells, mark or proven_mark(cells) or sheet.decimal, sheet.missing, guessed=not mark)
        rows, values = pd.factorize(cells)
        found = positions(values.tolist(), categories or [], name, self.by_value)
        codes = [np.nan if tidy(value) in sheet.missing else code for value, code in zip(values, found, strict=True)]
        return np.append(codes, np.nan)[rows]
