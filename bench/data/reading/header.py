"""Finds the header among a table's first rows, below any title."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from bench.data.reading.cells import looks_numeric, tidy
from bench.data.reading.options import MISSING, Expected, ReadOptions, folded
from surrogates.errors import InputError


def find_header(rows: list[list[str]], expected: Expected, options: ReadOptions) -> tuple[int, list[str] | None]:
    """The index of the first row of data, and the header if there is one."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    if not any(filled):
        raise InputError("It is empty. A table needs a header and some rows.")
    if options.header_row:
        if options.header_row > len(rows):
            raise InputError(f"--header-row is {options.header_row}, but there are only {len(rows)} rows.")
        return options.header_row, rows[options.header_row - 1]
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    wide = [index for index, count in enumerate(filled) if count > usual / 2 and count >= min(usual, 2)]
    if options.header_row == 0:
        return wide[0], None
    names = {folded(name) for name in expected.names if not looks_numeric(name)} - {"first", "last"}
    for index in wide[:20] if names else ():
        if names & {folded(tidy(cell)) for cell in rows[index]}:
            return index + 1, rows[index]
    first, body = rows[wide[0]], [rows[index] for index in wide[1:]]
    if any(tidy(cell) in expected.categories and not looks_numeric(cell) for cell in first):
        return wide[0], None
    return (wide[0] + 1, first) if _is_header(first, body) else (wide[0], None)


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    cells = [tidy(cell) for cell in first]
    if not body:
        return not any(map(looks_numeric, cells))
    if len(cells) > 2 and [cell for cell in cells if cell] == [str(n) for n in range(sum(map(bool, cells)))]:
        return True  # pandas' own names

    @cache  # and on demand, since one column usually decides and there may be thousands
    def below(index: int) -> list[str]:
        return [tidy(row[index]) for row in body[:50] if index < len(row)]

    def heads_numbers(index: int) -> bool:
        return cells[index] not in ("", *MISSING) and 2 * sum(map(looks_numeric, below(index))) > len(below(index))

    if any(not looks_numeric(cell) and heads_numbers(index) for index, cell in enumerate(cells)):
        return True
    return not any(heads_numbers(index) or (cell and cell in below(index)) for index, cell in enumerate(cells))


def column_names(header: Sequence[object] | None, width: int) -> list[str]:
    """A column without a name goes by its position."""
    given = [tidy(cell) for cell in header or ()]
    blank = "{}" if header is None else "unnamed {}"
    names = [given[i] if i < len(given) and given[i] else blank.format(i + 1) for i in range(width)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two columns are called {repeated[0]!r}. Rename one, or give --header-row if that is data.")
    return names
