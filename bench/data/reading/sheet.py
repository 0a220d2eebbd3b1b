"""A table from a file or from memory, with tidy column names and no empty rows or columns."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from bench.data.reading.cells import looks_numeric, tidy
from bench.data.reading.header import column_names
from bench.data.reading.options import ReadOptions
from surrogates.errors import InputError


@dataclass
class Sheet:
    frame: pd.DataFrame  # indexed by row number, as the user would count
    name: str
    decimal: str | None
    missing: list[str]
    notes: list[str] = field(default_factory=list)  # all that was understood, in words
    trimmed: list[str] = field(default_factory=list)  # those of the notes that say which rows were no data
    header: Literal["names", "numbers", "none"] = "names"  # without one, columns go by their positions from 1


def sheet_of(source: Any, options: ReadOptions) -> Sheet:
    """Of a frame, a dict of columns or an array."""
    numbered = isinstance(source, pd.DataFrame) and pd.api.types.is_integer_dtype(source.columns)
    return Sheet(
        frame_of(source), "data", options.decimal, options.missing_marks, header="numbers" if numbered else "names"
    )


def frame_of(source: Any) -> pd.DataFrame:
    if hasattr(source, "toarray"):
        raise InputError("The data is a sparse matrix, whose gaps could be zeros or missing. Give X.toarray().")
    if not isinstance(source, pd.DataFrame | dict) and np.ndim(source) != 2:
        raise InputError(f"The data must be a path, a DataFrame or a 2-D array, not {type(source).__name__}.")
    frame = pd.DataFrame(source)
    for position, kind in enumerate(frame.dtypes):
        cells = frame.iloc[:, position] if kind.kind in "mO" else None
        if cells is not None and kind.kind == "m":
            frame.isetitem(position, cells.dt.total_seconds())
        elif cells is not None and pd.api.types.infer_dtype(cells) in ("mixed", "mixed-integer"):
            frame.isetitem(position, cells.map(lambda cell: cell if isinstance(cell, Hashable) else str(cell)))
    names = frame.columns if isinstance(source, pd.DataFrame | dict) else [f"x{i}" for i in range(frame.shape[1])]
    return frame.set_axis(column_names(list(names), frame.shape[1]), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))


def trim(sheet: Sheet) -> None:
    frame = sheet.frame
    empty = InputError(f"{sheet.name} has no rows of data. If its one row is no header, give --header-row 0.")
    frame = frame.drop(columns=[name for name in frame if name.startswith("unnamed ") and frame[name].isna().all()])
    if frame.empty:
        raise empty
    first = frame.iloc[:, 0]
    unwanted = (first.isna() if pd.api.types.is_numeric_dtype(first) else _is_blank(first)).to_numpy(copy=True)
    unwanted[unwanted] = _is_blank(frame[unwanted]).all(axis=1) if unwanted.any() else False
    if frame.shape[1] > 1 and not pd.api.types.is_numeric_dtype(first):
        # Files that were joined end to end repeat their header.
        unwanted |= (frame.iloc[:, :2].astype(object) == list(frame.columns[:2])).all(axis=1).to_numpy()
    if inner := int(unwanted[: len(unwanted) - np.argmin(unwanted[::-1])].sum()):
        sheet.trimmed.append(f"Left out {inner:,} rows that are empty or repeat the header.")
    frame = frame[~unwanted] if unwanted.any() else frame
    while len(frame) and (what := _footer(frame)):
        sheet.trimmed.append(f"Left out row {frame.index[-1]}, which holds {what}.")
        frame = frame.iloc[:-1]
    if frame.empty:
        raise empty
    sheet.frame = frame
    sheet.notes += sheet.trimmed


def _is_blank(cells: Any) -> Any:
    """Dashes too, as in a line under the header or in a row of units without any."""
    return cells.isna() | cells.isin(["-", "–"])


def _footer(frame: pd.DataFrame) -> str:
    """What the last row holds, if it is no data."""
    label, *rest = frame.iloc[-1]
    if not isinstance(label, str) or looks_numeric(label) or (frame.iloc[:, 0] == label).sum() > 1:
        return ""
    if tidy(label).casefold().rstrip(":") in ("total", "totals", "grand total", "sum"):
        return "totals"
    return "a remark" if len(rest) > 1 and pd.isna(rest).all() else ""
