"""The commands that run and read studies."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli import options as shared
from bench.cli import task_options
from bench.cli.display import progress, say

StudyFile = Annotated[Path | None, typer.Argument(metavar="[STUDY.toml]", help="A study file. Flags override it.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The default is a folder in results/runs.")]
_ANY_TASK = (
    task_options.DATA,
    task_options.XGBOOST,
    task_options.OBJECTIVE,
    task_options.TABLE,
    task_options.GOALS,
    task_options.COSTS,
    task_options.READING,
)


@shared.with_options(
    shared.GRID, shared.LENGTH, shared.PARALLEL, shared.EARLIER_OR_OTHERS, *_ANY_TASK, shared.WORKERS, shared.CLUSTER
)
def run(
    study: StudyFile = None,
    like: Annotated[Path | None, typer.Option(metavar="BASELINE", help="Rerun this baseline's grid.")] = None,
    out: Out = None,
    report: Annotated[bool, typer.Option(help="Write the HTML report at the end.")] = True,
    **options: Any,
) -> None:
    """Compare surrogates on tasks. The same command again resumes."""
    with progress("full evaluations" if "budget" in options else "trials") as show:
        results = bench.run(study, like=like, out=out, progress=show, **options)
    _show(results, report)
    raise typer.Exit(1 if results.problems else 0)


@shared.with_options(shared.GRID, *_ANY_TASK, shared.WORKERS, shared.CLUSTER)
def diagnose(study: StudyFile = None, out: Out = None, **options: Any) -> None:
    """Score each model's predictions on points that all of them share."""
    from bench.report.formats.terminal import as_text
    from bench.report.model import Document, Section
    from bench.report.study_tables import diagnosis

    with progress() as show:
        found = bench.diagnose(study, out=out, progress=show, **options)
    say("\n" + as_text(Document("", [Section("", [diagnosis(found)])])))
    say(f"\nReport: {bench.load(found.attrs['folder']).report()}")


@shared.with_options(
    task_options.ONE_TASK,
    task_options.DATA,
    task_options.XGBOOST,
    task_options.OBJECTIVE,
    task_options.DIRECTION,
    task_options.READING,
    shared.WORKERS,
    shared.CLUSTER,
)
def record(
    rows: Annotated[int, typer.Option(metavar="N", help="Random configurations to evaluate.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv or .csv.gz.")],
    **options: Any,
) -> None:
    """Record a live task as a table, which replays at no cost."""
    with progress("rows") as show:
        table = bench.record(rows=rows, out=out, progress=show, **options)
    failed = int(table["loss"].isna().sum())
    failures = f", and {failed:,} that failed, which --retry evaluates again" if failed else ""
    say(f"Recorded {len(table) - failed:,} rows with a loss{failures}.")
    say(f"Replay them with: surrobench run --table {out} --score loss")


def merge(
    studies: Annotated[list[Path], typer.Argument(metavar="STUDY...", help="Studies' folders, or exported files.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the merged study.")],
    new_versions: Annotated[
        str | None, typer.Option(metavar="keep", help="Pool runs from other versions without evidence that they agree.")
    ] = None,
    prefer_first: Annotated[
        bool, typer.Option("--prefer-first", help="Where two studies differ on one seed, take the earlier one's run.")
    ] = False,
    report: Annotated[bool, typer.Option(help="Write the HTML report at the end.")] = True,
) -> None:
    """Join studies into one, without running anything again."""
    _show(bench.merge(studies, out=out, new_versions=new_versions, prefer_first=prefer_first), report)


def _show(results: "bench.Results", report: bool) -> None:
    from bench.report.writing import write_table

    say(f"\n{results}\n\nTable: {write_table(results.table(), results.folder)}")
    if report:
        say(f"Report: {results.report()}")
