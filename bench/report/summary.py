"""The convergence tables and the verdict: what a run ends with. It draws nothing, so it loads no matplotlib."""

from bench.analysis.findings import Findings
from bench.report.caveats import caveats
from bench.report.convergence_tables import CONVERGENCE_KEY, convergence_tables
from bench.report.model import Block, Document, Section, Text
from bench.report.verdict import verdict


def summary(findings: Findings) -> Document:
    blocks: list[Block] = list(convergence_tables(findings))
    if blocks:
        blocks.append(Text(CONVERGENCE_KEY))
    return Document("", [Section("", [*blocks, *verdict(findings, "area"), *caveats(findings)])])
