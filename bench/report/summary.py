"""The convergence tables and the verdict: what a run ends with. It draws nothing, so it loads no matplotlib."""

from bench.analysis.comparison import REGRETS
from bench.analysis.findings import Findings
from bench.report.caveats import caveats
from bench.report.convergence_tables import CONVERGENCE_KEY, overall_table, task_tables
from bench.report.fairness import effects_blocks, parts_in_words
from bench.report.family_tables import families_against_surrogates, is_large
from bench.report.model import Block, Document, Section, Text
from bench.report.verdict import verdict


def summary(findings: Findings) -> Document:
    blocks: list[Block] = [] if is_large(findings) else list(task_tables(findings))
    blocks += [table for measure in REGRETS for table in families_against_surrogates(findings, measure)]
    blocks += overall_table(findings)
    if blocks:
        blocks.append(Text(CONVERGENCE_KEY))
    if is_large(findings):
        blocks.append(Text(f"The results on each of the {len(findings.curves.tasks):,} tasks are in table.csv."))
    blocks += [*verdict(findings, "area"), *effects_blocks(findings.effects("area"), "area")[:2]]
    return Document("", [Section("", [*blocks, *parts_in_words(findings.records), *caveats(findings)])])
