"""The convergence tables and the verdict: what a run ends with. It draws nothing, so it loads no matplotlib."""

from bench.analysis.convergence import convergence_table
from bench.analysis.curves import Curves
from bench.report import study_tables
from bench.report.model import Block, Code, Document, Section, Text
from bench.report.verdict import caveats, verdict
from bench.study.plan import OVERALL
from bench.study.records import Records


def convergence_blocks(records: Records, curves: Curves) -> list[Block]:
    """Each task's table, then the overall one."""
    table = convergence_table(records, curves)
    tasks = [*curves.tasks, OVERALL] if curves.tasks else []
    return [study_tables.convergence(records, table, task, number) for number, task in enumerate(tasks, 1)]


def problems(records: Records) -> list[str]:
    """What makes a study count as failed: a surrogate's failure, or a task on which no trial succeeded."""
    runs, trials = records.runs, records.trials
    failed = runs[runs["status"] == "failed"].drop_duplicates("surrogate")
    found = [
        f"{run.surrogate} failed on {run.task}, seed {run.seed}:\n{run.error.rstrip()}" for run in failed.itertuples()
    ]
    for task, of_task in runs.groupby("task", sort=False):
        if of_task["trials"].any() and of_task["best_loss"].isna().all():
            found.append(
                f"Every trial on {task} failed. The first error:\n{trials.loc[trials['task'] == task, 'error'].iloc[0]}"
            )
    return found


def summary(records: Records, curves: Curves) -> Document:
    tables = convergence_blocks(records, curves)
    blocks = [*tables, *[Text(study_tables.CONVERGENCE_KEY)] * bool(tables)]
    return Document("", [Section("", [*blocks, *verdict(records, curves, "area"), *caveats(records, curves)])])


def provenance(records: Records) -> Section:
    blocks: list[Block] = []
    if command := records.command["recipe"].get("command"):
        blocks += [Text("This command makes it again:"), Code(command)]
    for task, about in records.tasks.items():
        if about["notes"]:
            blocks += [Text(f"What was understood of {task}:"), Code("\n".join(about["notes"]))]
    for name, about in records.surrogates.items():
        if settings := about["options"] | about["settings"]:
            blocks.append(Text(f"{name} is {about['reference'] or 'an object'} with {settings}."))
    described = [
        f"{e['processor']}, {e['cores']} cores, {e['system']}, on {e['started'][:10]}; "
        + ", ".join(f"{name} {version}" for name, version in e["versions"].items())
        for e in records.environments
    ]
    return Section("How it was made", blocks + [Text(f"Run on {text}.") for text in dict.fromkeys(described)])
