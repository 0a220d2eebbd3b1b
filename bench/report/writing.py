"""Writes a document into a folder, in any of its formats."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from bench.report.files import write_file
from bench.report.formats.latex import as_fragment, as_latex
from bench.report.formats.markdown import as_markdown
from bench.report.formats.spreadsheet import as_csv
from bench.report.model import Document
from surrogates.errors import unknown

SUFFIXES = {"html": ".html", "md": ".md", "latex": ".tex", "csv": ".csv"}


def write_document(document: Document, folder: Path, kind: str, main_table: pd.DataFrame, stem: str = "report") -> Path:
    """Returns the main file. Figures and further tables go into a folder beside it."""
    if kind not in SUFFIXES:
        raise unknown("format", kind, SUFFIXES)
    parts = f"{stem}-files"
    for name, content in _parts(document, kind):
        write_file(folder / parts / name, content)
    if kind == "html":
        from bench.report.formats.html import as_html

        text = as_html(document)
    else:
        text = as_csv(main_table) if kind == "csv" else (as_markdown if kind == "md" else as_latex)(document, parts)
    return write_file(folder / f"{stem}{SUFFIXES[kind]}", text)


def _parts(document: Document, kind: str) -> Iterator[tuple[str, str | bytes]]:
    if figure_kind := {"md": "svg", "latex": "pdf"}.get(kind):
        from bench.report.drawing import rendered

        yield from ((f"{plot.name}.{figure_kind}", rendered(plot.draw(), figure_kind)) for plot in document.plots)
    for table in document.tables:
        if kind == "latex":
            yield f"{table.name}.tex", as_fragment(table)
        elif kind == "csv":
            yield (
                f"{table.name}.csv",
                as_csv(pd.DataFrame(table.rows, columns=table.header) if table.data is None else table.data),
            )
