"""A document as one HTML file that needs nothing else."""

import base64
from functools import cache
from typing import Any

import jinja2

from bench.report.model import Document, Plot


def _image(plot: Plot) -> str:
    from bench.report.drawing import rendered  # a document without figures needs no matplotlib

    return "data:image/svg+xml;base64," + base64.b64encode(rendered(plot.draw(), "svg")).decode()


@cache
def _template(name: str) -> Any:
    loader = jinja2.PackageLoader("bench.report.formats")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals |= {"kind": lambda block: type(block).__name__, "image": _image}
    return environment.get_template(name)


def as_html(document: Document) -> str:
    return _template("page.html").render(document=document)


def as_html_fragment(document: Document) -> str:
    """For a notebook, which has styles of its own."""
    return _template("sections.html").render(document=document)
