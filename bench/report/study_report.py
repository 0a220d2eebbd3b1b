"""A stored study as a document: who won, how surely, and why."""

import pandas as pd

from bench.analysis.accuracy import accuracy_along_runs, summarise_diagnoses
from bench.analysis.comparison import MEASURES
from bench.analysis.curves import Curves
from bench.analysis.findings import Findings
from bench.report import study_figures as figures
from bench.report import study_tables as tables
from bench.report.caveats import caveats
from bench.report.convergence_tables import CONVERGENCE_KEY, convergence_tables, tasks_against_surrogates
from bench.report.drawing import looks as looks_for
from bench.report.model import Block, Code, Document, Plot, Section, Table, Text
from bench.report.provenance import provenance
from bench.report.study_figures import Looks
from bench.report.verdict import verdict
from bench.store.reading import Records

PANELS = 12  # in one figure, which then still fits a page


def study_report(findings: Findings, measure: str) -> Document:
    records, curves = findings.records, findings.curves
    diagnosed = list(records.diagnoses.get("surrogate", []))
    references = {name: about["reference"] for name, about in records.surrogates.items()}
    controls = [name for kind in ("random-search", "no-model") for name in references if references[name] == kind]
    every_look = looks_for(list(dict.fromkeys([*curves.surrogates, *diagnosed])), controls)
    looks = {name: every_look[name] for name in curves.surrogates}
    within = records.trials["run"].isin(curves.run_ids.ravel())
    counted = records.trials if within.all() else records.trials[within]
    sections = []
    if records.tasks:
        sections.append(Section("Verdict", [*verdict(findings, measure), *caveats(findings)]))
    if curves.tasks:
        *by_task, overall = convergence_tables(findings)
        sections += [
            _convergence(curves, looks, overall),
            _certainty(findings, looks, measure),
            _by_task(curves, looks, [tasks_against_surrogates(findings, measure), *by_task]),
            _chosen(records, curves, counted, looks),
        ]
    sections += [_accuracy(records, counted, every_look), _incidents(findings), provenance(records)]
    return Document(f"surrobench: {records.command['name']}", [section for section in sections if section.blocks])


def _in_pages(tasks: list[str]) -> list[tuple[int, list[str]]]:
    return list(enumerate((tasks[start : start + PANELS] for start in range(0, len(tasks), PANELS)), 1))


def _convergence(curves: Curves, looks: Looks, overall: Block) -> Section:
    caption = "Regret as a mean over tasks and seeds, with 95% intervals. Lower is better. Wide axes are logarithmic."
    blocks = [Plot("regret", caption, figures.regret_overall(curves, looks)), overall]
    blocks += [Text(CONVERGENCE_KEY), tables.targets(curves)]
    if len(looks) > 1:
        ranks = Plot("rank", "Each surrogate's rank on each seed, as a mean.", figures.rank_over_trials(curves, looks))
        blocks += [tables.matching(curves), ranks]
    caption = "The same regret, against the time that a run had taken."
    return Section(
        "Convergence", [*blocks, Plot("regret-by-seconds", caption, figures.regret_over_time(curves, looks))]
    )


def _certainty(findings: Findings, looks: Looks, measure: str) -> Section:
    if len(looks) < 2:
        return Section("", [])
    comparisons = {name: findings.comparison(name) for name in dict.fromkeys([measure, *MEASURES])}
    caption = f"Mean ranks by {MEASURES[measure]}. A bar joins surrogates that the paired tests do not tell apart."
    method = (
        "The test for these tasks flips the sign of each paired difference, on one task and seed. The test for new "
        "tasks is Wilcoxon's, on one mean for each dataset. The win share is how often one beats the other on the "
        "same seed, with a tie as half. Seeds to decide assumes that the measured gap is the true one."
    )
    diagram = Plot("critical-difference", caption, figures.critical_difference(comparisons[measure], looks))
    return Section(
        "How surely", [diagram, *(tables.pairwise(c, name) for name, c in comparisons.items()), Text(method)]
    )


def _by_task(curves: Curves, looks: Looks, task_tables: list[Table]) -> Section:
    caption = "Regret on each task, with 95% intervals over seeds."
    plots = [
        Plot(f"tasks-{n}", caption, figures.regret_by_task(curves, page, looks)) for n, page in _in_pages(curves.tasks)
    ]
    return Section("Task by task", [*plots, *task_tables] if len(curves.tasks) > 1 else task_tables[1:])


def _chosen(records: Records, curves: Curves, trials: pd.DataFrame, looks: Looks) -> Section:
    scores = tables.chosen_scores(records, records.runs.loc[curves.run_ids.ravel()])
    tested = scores[scores["test"].notna()]
    caption = (
        "Each run's chosen configuration, on the folds and on the test split; the grey line marks equal scores. Where "
        "better scores on the folds bring no better test scores, the search is fitting the folds."
    )
    blocks: list[Block | None] = [tables.best_configurations(scores) if len(scores) else None]
    for number, page in _in_pages(list(tested["task"].unique())):
        metrics = {task: records.tasks[task]["metric"] for task in page}
        blocks.append(Plot(f"test-{number}", caption, figures.validation_against_test(tested, metrics, looks)))
    blocks.append(tables.importances(records, trials))
    return Section("What was found", [block for block in blocks if block])


def _accuracy(records: Records, trials: pd.DataFrame, looks: Looks) -> Section:
    blocks: list[Block] = []
    if trials["observed"].notna().any():
        caption = (
            "Each model's predictions for its own proposals, made before they were evaluated. A search picks points "
            "that look alike, so these correlations run lower than on shared points."
        )
        blocks.append(
            Plot("forecasts", caption, figures.accuracy_along_runs(accuracy_along_runs(trials, records.budget), looks))
        )
    if len(records.diagnoses):
        caption = "Every model, trained on the same points and scored on the same unseen ones. A lower CRPS is better."
        plot = Plot("diagnosis", caption, figures.diagnosis(summarise_diagnoses(records.diagnoses)[0], looks))
        blocks += [plot, tables.diagnosis(records.diagnoses)]
    elif blocks:
        blocks.append(Text("`surrobench diagnose`, with the same options and folder, adds accuracy on shared points."))
    return Section("Why: the models' accuracy", blocks)


def _incidents(findings: Findings) -> Section:
    records = findings.records
    if not len(records.trials) and not (records.runs["status"] == "failed").any():
        return Section("", [])
    table = tables.incidents(records) or Text("No trial or run failed, and no model fell back on a random draw.")
    return Section("Failures and fallbacks", [table, *map(Code, findings.problems)])
