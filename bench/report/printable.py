"""What the public results share."""

from bench.report.formats.terminal import as_text
from bench.report.model import Document


class Printable:
    """Prints as text in a terminal and as HTML in a notebook."""

    def summary(self) -> Document:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.summary())

    def _repr_html_(self) -> str:
        from bench.report.formats.html import as_html_fragment

        return as_html_fragment(self.summary())
