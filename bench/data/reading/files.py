"""Reads any table that a user brings, by the reader for its kind."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import arff
import pandas as pd
import pyarrow.parquet

from bench.data.reading.delimited import read_delimited
from bench.data.reading.encoding import decoded
from bench.data.reading.header import column_names
from bench.data.reading.options import ReadOptions, require_size, require_within_limits
from bench.data.reading.sheet import Sheet, frame_of, sheet_of, trim
from bench.data.reading.workbook import read_workbook
from surrogates.errors import InputError

_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".pkl", ".feather", ".npy", ".xz", ".bz2")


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
        sheet = Sheet(frame, _stem(path), decimal, options.missing_marks, [f"Read {path.name}: {how}."])
        if not options.header_row and list(frame) == column_names(None, frame.shape[1]):
            sheet.header = "none"
    else:
        sheet = sheet_of(source, options)
    require_within_limits(sheet.name, *sheet.frame.shape)
    trim(sheet)
    return sheet


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _read_file(
    path: Path, expected: Sequence[str], as_text: Sequence[str], options: ReadOptions
) -> tuple[pd.DataFrame, str | None, str]:
    zipped = path.suffix.lower() == ".gz"
    kind = Path(path.stem if zipped else path).suffix.lower()
    if kind in _UNREAD:
        raise InputError(f"{kind} files are not read. Save it as CSV, TSV, Parquet, xlsx or ARFF; gzip is fine.")
    require_size(path.stat().st_size)
    if kind in (".parquet", ".pq"):
        facts = pyarrow.parquet.read_metadata(path)
        require_within_limits("It", facts.num_rows, facts.num_columns)
        return frame_of(pd.read_parquet(path)), options.decimal, "Parquet"
    if kind in (".xlsx", ".xlsm"):
        return read_workbook(path, expected, options)
    content = _gunzip(path) if zipped else path.read_bytes()
    if kind == ".arff":
        text, encoding = decoded(content, options.encoding)
        return _read_arff(text), ".", f"ARFF in {encoding}"
    return read_delimited(content, path if path.is_file() and not zipped else None, expected, as_text, options)


def _gunzip(path: Path) -> bytes:
    content = io.BytesIO()
    with gzip.open(path) as packed:
        while content.write(packed.read(2**24)):
            require_size(content.tell())
    return content.getvalue()


def _read_arff(text: str) -> pd.DataFrame:
    parsed = arff.loads(text)
    frame = frame_of(pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]]))
    declared = zip(frame.columns, parsed["attributes"], strict=True)
    return frame.astype({name: "category" for name, (_, kind) in declared if isinstance(kind, list)})
