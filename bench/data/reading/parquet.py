"""Parquet files, and the folders of them that Spark, Dask and pandas write."""

import io
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.dataset
import pyarrow.parquet

from bench.data.reading.options import ReadOptions, require_size, require_within_limits
from bench.data.reading.sheet import Sheet, frame_of_arrow, index_as_columns, sheet_of
from surrogates.errors import InputError


def read_parquet(source: Path | io.BytesIO, options: ReadOptions) -> Sheet:
    untyped: list[str] = []
    if isinstance(source, Path) and source.is_dir():
        table, untyped = _read_folder(source)
    else:
        with pyarrow.parquet.ParquetFile(source) as file:
            _require_fit([file.metadata])
            table = file.read()
    stored = frame_of_arrow(table)
    if stored.index.names == [None] and not pd.api.types.is_integer_dtype(stored.index):
        stored = stored.rename_axis("index")
    elif stored.index.nlevels > 1:
        stored = stored.rename_axis([name or f"level_{i}" for i, name in enumerate(stored.index.names)])
    frame = index_as_columns(stored)
    sheet = sheet_of(frame, options)
    sheet.declared, sheet.held_as_text = sheet.held_as_text - set(untyped), set()
    sheet.header, sheet.notes = "names", ["Parquet"]
    if indexed := [str(name) for name in frame if name not in stored]:
        sheet.misread.append(f"It lost the columns stored as an index: {', '.join(indexed)}.")
    return sheet


def _read_folder(folder: Path) -> tuple[pyarrow.Table, list[str]]:
    """Its rows, and the columns that exist only in folders' names, such as year=2024, with no type on record."""
    found = pyarrow.dataset.dataset(folder, format="parquet", partitioning="hive", exclude_invalid_files=False)
    parts = list(found.get_fragments())
    if not parts:
        raise InputError("It is a folder without Parquet files. Give the table's file.")
    _require_fit([part.metadata for part in parts])
    # The library takes the columns from the first file alone, and reads month=01 as a number.
    inside = pyarrow.unify_schemas([part.physical_schema for part in parts], promote_options="permissive")
    keys = pyarrow.schema([(name, pyarrow.string()) for name in found.schema.names if name not in inside.names])
    partitioning = pyarrow.dataset.partitioning(keys, flavor="hive")
    files, schema = sorted(found.files, key=_as_counted), pyarrow.unify_schemas([inside, keys])
    whole = pyarrow.dataset.dataset(
        files, schema, "parquet", partitioning=partitioning, partition_base_dir=folder.as_posix()
    )
    recorded = (inside.pandas_metadata or {}).get("columns", [])
    texts = {column["name"] for column in recorded if column["pandas_type"] in ("unicode", "object", "categorical")}
    return whole.to_table(), [name for name in keys.names if name not in texts]


def _as_counted(path: str) -> str:
    """Dask's part.2 comes before its part.10."""
    return re.sub(r"(?<=part[.-])\d+", lambda digits: digits[0].zfill(12), path)


def _require_fit(files: list[Any]) -> None:
    rows, columns = sum(file.num_rows for file in files), max(file.num_columns for file in files)
    require_within_limits("It", rows, columns)
    unpacked = sum(file.row_group(group).total_byte_size for file in files for group in range(file.num_row_groups))
    require_size(max(unpacked, 4 * rows * columns))  # a repeated value takes no room until it is read
