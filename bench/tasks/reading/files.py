"""Any table that a user brings, as a frame with tidy column names and no empty rows or columns."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import arff
import numpy as np
import pandas as pd
import pyarrow.parquet

from bench.tasks.reading.cells import looks_numeric, tidy
from bench.tasks.reading.delimited import read_delimited
from bench.tasks.reading.encoding import decoded
from bench.tasks.reading.header import column_names, find_header
from bench.tasks.reading.options import MOST_BYTES, ReadOptions, folded, require_within_limits
from surrogates.errors import InputError, unknown

_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".pkl", ".feather", ".npy", ".xz", ".bz2")


@dataclass
class Sheet:
    frame: pd.DataFrame  # indexed by row number, as the user would count
    name: str
    decimal: str | None
    missing: list[str]
    notes: list[str]


def read_sheet(source: Any, options: ReadOptions, expected: Sequence[str] = (), as_text: Sequence[str] = ()) -> Sheet:
    """`source` is a path, a frame or an array. `expected` names help to find the header."""
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        try:
            frame, decimal, how = _read_file(path, expected, as_text, options)
        except InputError as error:
            raise InputError(f"Cannot read {path}. {error}") from error
        except (OSError, EOFError, ValueError, KeyError, zlib.error, zipfile.BadZipFile, arff.ArffException) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read {path}: {cause}. Check the path, and that the file is whole.") from error
        sheet = Sheet(frame, stem(path), decimal, options.missing_marks, [f"Read {path.name}: {how}."])
    else:
        sheet = Sheet(frame_of(source), "data", options.decimal, options.missing_marks, [])
    require_within_limits(sheet.name, *sheet.frame.shape)
    _trim(sheet)
    return sheet


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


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


def _read_file(
    path: Path, expected: Sequence[str], as_text: Sequence[str], options: ReadOptions
) -> tuple[pd.DataFrame, str | None, str]:
    zipped = path.suffix.lower() == ".gz"
    kind = Path(path.stem if zipped else path).suffix.lower()
    if kind in _UNREAD:
        raise InputError(f"{kind} files are not read. Save it as CSV, TSV, Parquet, xlsx or ARFF; gzip is fine.")
    _require_size(path.stat().st_size)
    if kind in (".parquet", ".pq"):
        facts = pyarrow.parquet.read_metadata(path)
        require_within_limits("It", facts.num_rows, facts.num_columns)
        return frame_of(pd.read_parquet(path)), options.decimal, "Parquet"
    if kind in (".xlsx", ".xlsm"):
        return _read_workbook(path, expected, options)
    content = _gunzip(path) if zipped else path.read_bytes()
    if kind == ".arff":
        return _read_arff(decoded(content, options.encoding)), ".", "ARFF"
    return read_delimited(content, path if path.is_file() and not zipped else None, expected, as_text, options)


def _require_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"It holds over {MOST_BYTES // 2**30} GB, which is the limit. Give a sample of it.")


def _gunzip(path: Path) -> bytes:
    content = io.BytesIO()
    with gzip.open(path) as packed:
        while content.write(packed.read(2**24)):
            _require_size(content.tell())
    return content.getvalue()


def _read_arff(text: str) -> pd.DataFrame:
    parsed = arff.loads(text)
    frame = frame_of(pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]]))
    declared = zip(frame.columns, parsed["attributes"], strict=True)
    return frame.astype({name: "category" for name, (_, kind) in declared if isinstance(kind, list)})


def _read_workbook(path: Path, expected: Sequence[str], options: ReadOptions) -> tuple[pd.DataFrame, str | None, str]:
    with zipfile.ZipFile(path) as archive:
        _require_size(sum(member.file_size for member in archive.infolist()))
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, keep_default_na=False, engine="openpyxl")
    tops = {name: cells.head(200).astype(str).to_numpy().tolist() for name, cells in sheets.items() if cells.size}
    if options.sheet is not None and options.sheet not in tops:
        raise unknown("sheet", options.sheet, tops)
    wanted = {folded(name) for name in expected}
    naming = [name for name, rows in tops.items() if any(wanted & set(map(folded, row)) for row in rows[:20])]
    candidates = [options.sheet] if options.sheet else naming or list(tops)
    if len(candidates) != 1:
        raise InputError(f"Its sheets with data are: {', '.join(candidates) or 'none'}. Choose one with --sheet.")
    start, header = find_header(tops[candidates[0]], expected, options)
    cells = sheets[candidates[0]].iloc[start:]
    frame = cells.mask(cells.isin(options.missing_marks)).infer_objects()
    frame = frame.set_axis(column_names(header, frame.shape[1]), axis=1).set_axis(frame.index + 1)
    return (frame, options.decimal, f"sheet {candidates[0]}, " + (f"header in row {start}" if header else "no header"))


def _trim(sheet: Sheet) -> None:
    frame = sheet.frame
    frame = frame.drop(columns=[name for name in frame if name.startswith("unnamed ") and frame[name].isna().all()])
    if frame.empty:
        raise InputError(f"{sheet.name} has no rows of data. A table needs a header and some rows.")
    first = frame.iloc[:, 0]
    unwanted = first.isna().to_numpy(copy=True)
    unwanted[unwanted] = frame[unwanted].isna().all(axis=1)
    if frame.shape[1] > 1 and not pd.api.types.is_numeric_dtype(first):
        # Files that were joined end to end repeat their header.
        unwanted |= (frame.iloc[:, :2].astype(object) == list(frame.columns[:2])).all(axis=1).to_numpy()
    if inner := int(unwanted[: len(unwanted) - np.argmin(unwanted[::-1])].sum()):
        sheet.notes.append(f"Left out {inner:,} rows that are empty or repeat the header.")
    frame = frame[~unwanted] if unwanted.any() else frame
    while len(frame) and (what := _footer(frame)):
        sheet.notes.append(f"Left out row {frame.index[-1]}, which holds {what}.")
        frame = frame.iloc[:-1]
    if frame.empty:
        raise InputError(f"{sheet.name} has no rows of data. A table needs a header and some rows.")
    sheet.frame = frame


def _footer(frame: pd.DataFrame) -> str:
    """What the last row holds, if it is no data."""
    label, *rest = frame.iloc[-1]
    if not isinstance(label, str) or looks_numeric(label) or (frame.iloc[:, 0] == label).sum() > 1:
        return ""
    if tidy(label).casefold().rstrip(":") in ("total", "totals", "grand total", "sum"):
        return "totals"
    return "a remark" if len(rest) > 1 and pd.isna(rest).all() else ""
