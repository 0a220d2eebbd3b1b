"""The convergence tables and the verdict: what a run ends with. It draws nothing, so it loads no matplotlib."""

from bench.analysis.comparison import REGRETS
from bench.analysis.findings import Findings
from bench.report.caveats import caveats
from bench.report.convergence_tables import convergence_key, overall_table, task_tables
from bench.report.fairness import effects_blocks, parts_in_words
from bench.report.family_tables import families_against_surrogates, is_large
from bench.report.groups import marked, once_each, verdicts
from bench.report.model import Block, Document, Section, Text
from bench.report.modes import speedup_blocks, warm_blocks


def summary(findings: Findings) -> Document:
    groups = findings.groups
    blocks = once_each(block for name, group in groups.items() for block in marked(_tables(group), name))
    blocks += [*speedup_blocks(findings), *verdicts(findings, "area")]
    for name, group in groups.items():
        blocks += marked([*warm_blocks(group), *effects_blocks(group.effects("area"), "area")[:2]], name)
    return Document("", [Section("", [*blocks, *parts_in_words(findings.records), *caveats(findings)])])


def _tables(findings: Findings) -> list[Block]:
    blocks: list[Block] = [] if is_large(findings) else list(task_tables(findings))
    blocks += [table for measure in REGRETS for table in families_against_surrogates(findings, measure)]
    blocks += overall_table(findings)
    if blocks:
        blocks.append(Text(convergence_key(findings)))
    if is_large(findings):
        blocks.append(Text(f"The results on each of the {len(findings.curves.tasks):,} tasks are in table.csv."))
    return blocks
