"""Excel's workbooks: finds the sheet with the data, and its header."""

import io
import zipfile
from pathlib import Path

import pandas as pd

from bench.data.reading.header import column_names, find_header
from bench.data.reading.options import Expected, ReadOptions, folded, require_size
from bench.data.reading.sheet import Sheet, text_columns
from surrogates.errors import InputError, unknown


def read_workbook(path: Path | io.BytesIO, expected: Expected, options: ReadOptions) -> Sheet:
    with zipfile.ZipFile(path) as archive:
        require_size(sum(member.file_size for member in archive.infolist()))
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, keep_default_na=False, engine="openpyxl")
    tops = {
        name: cells.head(200).astype(str).fillna("").to_numpy().tolist() for name, cells in sheets.items() if cells.size
    }
    if options.sheet is not None and options.sheet not in tops:
        raise unknown("sheet", options.sheet, tops)
    wanted = {folded(name) for name in expected.names}
    naming = [name for name, rows in tops.items() if any(wanted & set(map(folded, row)) for row in rows[:20])]
    candidates = [options.sheet] if options.sheet else naming or list(tops)
    if len(candidates) != 1:
        raise InputError(f"Its sheets with data are: {', '.join(candidates) or 'none'}. Choose one with --sheet.")
    start, header = find_header(tops[candidates[0]], expected, options)
    cells = sheets[candidates[0]].iloc[start:]
    frame = cells.mask(cells.isin(options.missing_marks)).infer_objects()
    frame = frame.set_axis(column_names(header, frame.shape[1]), axis=1).set_axis(frame.index + 1)
    notes = [f"sheet {candidates[0]}", f"header in row {start}" if header else "no header"]
    return Sheet.of(frame, options, notes=notes, held_as_text=text_columns(frame), typed_by_hand=True)
