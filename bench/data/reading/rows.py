"""Delimited text as rows of cells, and the checks that no row or cell is lost on the way."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from surrogates.errors import InputError

SPACES = " "
# A cell that opens with a quotation mark, and either never closes it or goes on after it.
_UNCLOSED = re.compile(r'(?:^|\t)"(?:[^"\t\r\n]|"")*+(?:(?=[\t\r\n]|$)|" *[^\s"])', re.M)
_QUOTE_ADVICE = "Look for a quotation mark that is never closed."


def lines_of(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def quotes_are_text(text: str) -> bool:
    """Many writers of TSV quote nothing. A cell then may open with a quotation mark, and yet every line is a row."""
    if '"' not in text or not (unclosed := _UNCLOSED.search(text)):
        return False
    above = text.rfind("\n", 0, unclosed.start() + 1)
    lines = re.split(r"[\r\n]+", text[text.rfind("\n", 0, max(above, 0)) + 1 :])
    return len({line.count("\t") for line in lines if line}) == 1


@dataclass(frozen=True)
class Rows:
    content: bytes  # UTF-8
    separator: str
    quoting: int = csv.QUOTE_MINIMAL

    def __iter__(self) -> Iterator[list[str]]:
        lines = lines_of(self.content)
        if self.separator == SPACES:
            lines = (line.replace("\t", " ").strip() for line in lines)
        try:
            yield from csv.reader(lines, delimiter=self.separator, skipinitialspace=True, quoting=self.quoting)  # type: ignore[arg-type]
        except csv.Error as error:
            raise InputError(f"It is no table of text ({error}). {_QUOTE_ADVICE}") from error

    def require_even(self, start: int, width: int) -> None:
        for number, row in enumerate(islice(self, start, None), start + 1):
            if (1 < len(row) < width and any(row[1:])) or any(row[width:]):
                if any("\n" in cell for cell in row):
                    raise _runs_on(number)
                raise InputError(
                    f"Row {number} has {len(row)} cells, where {width} are expected. Mend the row, put quotes round "
                    "cells that hold the separator, or give --separator or --header-row."
                )

    def require_none_swallowed(self, width: int) -> None:
        """A quoted cell may hold line breaks, but not the whole rows that follow a stray quotation mark."""
        if self.separator == SPACES:
            return
        reader = csv.reader(lines_of(self.content), delimiter=self.separator, skipinitialspace=True, strict=True)
        while True:
            first = reader.line_num + 1
            try:
                row = next(reader)
            except StopIteration:
                return
            except csv.Error as error:  # text follows the closing mark, which is harmless within one line
                if reader.line_num > first and "expected after" in str(error):
                    raise _runs_on(first) from error
                continue
            if reader.line_num > first and any("\n" in cell and self._holds_rows(cell, width) for cell in row):
                raise _runs_on(first)

    def _holds_rows(self, cell: str, width: int) -> bool:
        first, *inner, last = (line.count(self.separator) for line in cell.split("\n"))
        counts = [first + last, *inner]
        if self.separator == "\t":
            return 2 * sum(count >= width - 1 for count in counts) > len(counts) and width > 1
        # Prose holds commas too, so it takes several that fall just as a row's would.
        return set(counts) == {width - 1} and sum(counts) >= 4


def _runs_on(row: int) -> InputError:
    return InputError(f"A quoted cell in row {row} runs on over the rows below it. {_QUOTE_ADVICE}")
