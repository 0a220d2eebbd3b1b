"""A document as plain text of a given width, without its figures."""

import textwrap
from itertools import zip_longest

import rich.text
from rich.cells import cell_len
from rich.console import Console

from bench.report.model import Code, Document, Table, Text

WIDTH = 100


def as_text(document: Document, width: int = WIDTH) -> str:
    parts = []
    for block in (block for section in document.sections for block in section.blocks):
        if isinstance(block, Table):
            parts.append(f"{_wrapped(block.caption, width)}\n{_table(block, width)}")
        elif isinstance(block, Text):
            parts.append(_wrapped(block.text, width))
        elif isinstance(block, Code):
            parts.append(block.text)
    return "\n\n".join(parts)


def _wrapped(text: str, width: int) -> str:
    """By the columns that characters take, which are two for Chinese ones."""
    lines = rich.text.Text(text).wrap(Console(), width)
    return "\n".join(line.plain.rstrip() for line in lines)


def _table(table: Table, width: int) -> str:
    columns = [[" ".join(cell.split()) for cell in column] for column in zip(table.header, *table.rows, strict=True)]
    # A heading wraps rather than widen its column.
    widths = [max(map(cell_len, column[1:] + column[0].split())) for column in columns]
    # What does not fit beside the others goes into a second table below, so that nothing is cut.
    groups = [list(range(table.labels))]
    for index in range(table.labels, len(columns)):
        if sum(widths[i] + 1 for i in groups[-1]) + widths[index] > width and len(groups[-1]) > table.labels:
            groups.append(list(range(table.labels)))
        groups[-1].append(index)
    lines = []
    for group in groups:
        gap = "  " if sum(widths[i] + 2 for i in group) - 2 <= width else " "
        headings = [textwrap.wrap(columns[i][0], widths[i])[::-1] for i in group]
        rows = [*list(zip_longest(*headings, fillvalue=""))[::-1], ["-" * widths[i] for i in group]]
        for row in [*rows, *zip(*(columns[i][1:] for i in group), strict=True)]:
            cells = (_padded(cell, widths[i], i < table.labels) for cell, i in zip(row, group, strict=True))
            lines.append(gap.join(cells).rstrip())
    return "\n".join(lines)


def _padded(cell: str, width: int, left: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return cell + padding if left else padding + cell
