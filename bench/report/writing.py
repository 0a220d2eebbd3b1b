"""Writes a document into a folder, in any of its formats."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd

from bench.report.formats.latex import as_fragment, as_latex
from bench.report.formats.markdown import as_markdown
from bench.report.formats.spreadsheet import as_csv
from bench.report.model import Document
from bench.report.outputs import write_outputs
from surrogates.errors import unknown

SUFFIXES = {"html": ".html", "md": ".md", "latex": ".tex", "csv": ".csv"}


def write_document(
    document: Document, folder: Path, kind: str, main_table: pd.DataFrame, stem: str = "report", owner: str = "study"
) -> Path:
    """Returns the main file. Figures and further tables go into a folder beside it. See outputs.py for `owner`."""
    if kind not in SUFFIXES:
        raise unknown("format", kind, SUFFIXES)
    parts = dict(_parts(document, kind))

    @cache
    def as_page() -> str:
        from bench.report.formats.html import as_html

        return as_html(document)

    def files_of(stem: str) -> dict[str, bytes]:
        beside = f"{stem}-files"
        if kind in ("html", "csv"):
            text = as_page() if kind == "html" else as_csv(main_table)
        else:
            text = (as_markdown if kind == "md" else as_latex)(document, beside)
        files = {f"{beside}/{name}": part for name, part in parts.items()} | {f"{stem}{SUFFIXES[kind]}": text}
        return {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}

    return write_outputs(folder, stem, owner, files_of)


def write_table(table: pd.DataFrame, folder: Path) -> Path:
    """A study's table.csv."""
    return write_outputs(folder, "table", "study", lambda stem: {f"{stem}.csv": as_csv(table).encode()})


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
