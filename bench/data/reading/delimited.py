"""CSV, TSV and space-aligned text. Libraries detect the encoding and the separator, and the result is checked."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import clevercsv
import pandas as pd

from bench.data.reading.cells import decimal_mark, looks_numeric
from bench.data.reading.encoding import decoded
from bench.data.reading.header import column_names, find_header
from bench.data.reading.options import ReadOptions, folded, require_within_limits
from surrogates.errors import InputError

SPACES = " "
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": SPACES, "spaces": SPACES}
_SAMPLE_LINES = 200
_ZEROED_BLOCK = 256  # fewer zero bytes are the padding that databases put in a cell


def read_delimited(
    content: bytes, file: Path | None, expected: Sequence[str], as_text: Sequence[str], options: ReadOptions
) -> tuple[pd.DataFrame, str | None, str]:
    """The frame, indexed by the file's rows; the decimal mark, if known; and how it was read, in words."""
    if (hole := content.find(bytes(_ZEROED_BLOCK))) >= 0:
        row = len(content[: hole + 1].splitlines())
        raise InputError(f"Row {row} holds a block of zero bytes, so the file is damaged. Restore it from a copy.")
    encoding = "utf-8"
    if options.encoding or not content.isascii() or b"\0" in content:
        text, encoding = decoded(content, options.encoding)
        stored, content = content, text.replace("\0", "").encode()
        file = file if content == stored else None
    lines = list(islice(_lines(content), _SAMPLE_LINES))
    separator = _SEPARATORS.get(options.separator or "", options.separator) or _separator(lines)
    if len(separator) != 1:
        raise InputError(f"--separator must be one character, `tab` or `space`, not {separator!r}.")
    rows = list(islice(_rows(_lines(content), separator), _SAMPLE_LINES))
    start, header = find_header(rows, expected, options)
    width = len(header or rows[start])
    require_within_limits("It", content.count(b"\n") - start, width)
    names = column_names(header, width)
    cells = [cell for row in rows[start : start + max(5, 1500 // width)] for cell in row]
    decimal = options.decimal or decimal_mark(cells)
    if decimal is None and separator == ";":  # such files mostly come from where 1.234 is over a thousand
        for cell in cells:
            if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell.strip()):
                raise InputError(f"Is the point in {cell} a decimal one? Say so with --decimal . or --decimal ,")
    texts = {folded(name) for name in as_text}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            warnings.simplefilter("error", pd.errors.ParserWarning)  # it would drop the cells of a long row
            frame = pd.read_csv(
                file or io.BytesIO(content),  # pandas reads a file on several threads
                compression=None,
                sep=r"\s+" if separator == SPACES else separator,
                header=None,
                names=names,
                index_col=False,
                skiprows=start,
                skip_blank_lines=False,
                skipinitialspace=True,
                decimal=decimal or ".",
                keep_default_na=False,
                na_values=options.missing_marks,
                dtype={name: str for name in names if folded(name) in texts},
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        _require_even_rows(content, separator, start, width)
        raise InputError(f"{str(error).strip()} Look for a quotation mark that is never closed.") from error
    # pandas pads a short row, which would shift its cells into the wrong columns unseen.
    if (frame[names[-1]].isna() & frame[names[:2]].notna().all(axis=1)).any():
        _require_even_rows(content, separator, start, width)
    frame.index += start + 1
    how = "spaces" if separator == SPACES else repr(separator)
    how = f"separated by {how}, " + (f"header in row {start}" if header else "no header")
    how += ", decimal commas" if decimal == "," else ""
    return frame, decimal, how if encoding in ("utf-8", "ascii") else f"{how}, in {encoding} (--encoding changes that)"


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _rows(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(
            f"It is no table of text ({error}). Look for a quotation mark that is never closed."
        ) from error


def _separator(lines: list[str]) -> str:
    if lines and (stated := re.fullmatch(r"sep=(.)\n", lines[0])):  # Excel's own first line
        return stated[1]
    sample = "".join(lines[: max(5, 6000 // max(map(len, lines), default=1))])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample.strip() else None
    separator = dialect.delimiter if dialect else ""
    # A tab before a last column of names does not make space-aligned numbers one cell.
    last = next((line for line in reversed(lines) if line.strip()), "")
    words = last.partition(separator or "\n")[0].split()
    return SPACES if not separator or sum(map(looks_numeric, words)) > 3 else separator


def _require_even_rows(content: bytes, separator: str, start: int, width: int) -> None:
    for number, row in enumerate(islice(_rows(_lines(content), separator), start, None), start + 1):
        if (1 < len(row) < width and any(row[1:])) or any(row[width:]):
            raise InputError(
                f"Row {number} has {len(row)} cells, where {width} are expected. Mend the row, put quotes round "
                "cells that hold the separator, or give --separator or --header-row."
            )
