"""Frames as CSV in which no cell can act as a formula."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def as_csv(frame: pd.DataFrame) -> str:
    frame = frame.rename(columns=_inert)
    for position, kind in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            frame.isetitem(position, frame.iloc[:, position].astype(object).map(_inert))
    return frame.to_csv(index=False, lineterminator="\n")
