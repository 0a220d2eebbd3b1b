"""The commands that run and read studies."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli import options as shared
from bench.cli import task_options
from bench.cli.display import progress, say

StudyFile = Annotated[Path | None, typer.Argument(metavar="[STUDY.toml]", help="A study file. Flags override it.")]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The folder to write. The default is one in results/runs.", rich_help_panel=shared.RESULTS
    ),
]
Report = Annotated[bool, typer.Option(help="Write the HTML report at the end.", rich_help_panel=shared.RESULTS)]
_DISAGREEING = "Where the studies disagree"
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
    shared.GRID,
    shared.LIKE,
    shared.LENGTH,
    shared.PARALLEL,
    shared.EARLIER_OR_OTHERS,
    shared.WORKERS,
    shared.CLUSTER,
    *_ANY_TASK,
)
def run(study: StudyFile = None, out: Out = None, report: Report = True, **options: Any) -> None:
    """Compare surrogates on tasks. The same command again resumes."""
    with progress("full evaluations" if _has_budget(study, options) else "trials") as show:
        results = bench.run(study, out=out, progress=show, **options)
    _show(results, report)
    raise typer.Exit(1 if results.problems else 0)


@shared.with_options(shared.GRID, shared.WORKERS, shared.CLUSTER, *_ANY_TASK)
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
    rows: Annotated[
        int, typer.Option(metavar="N", help="Random configurations to evaluate.", rich_help_panel=shared.RESULTS)
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="The table. It ends in .csv or .csv.gz.", rich_help_panel=shared.RESULTS),
    ],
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
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the merged study.", rich_help_panel=shared.RESULTS)
    ],
    new_versions: Annotated[
        str | None,
        typer.Option(
            metavar="keep",
            help="Pool runs from other versions without evidence that they agree.",
            rich_help_panel=_DISAGREEING,
        ),
    ] = None,
    prefer_first: Annotated[
        bool,
        typer.Option(
            "--prefer-first",
            help="Where two studies differ on one seed, take the earlier one's run.",
            rich_help_panel=_DISAGREEING,
        ),
    ] = False,
    report: Report = True,
) -> None:
    """Join studies into one, without running anything again."""
    _show(bench.merge(studies, out=out, new_versions=new_versions, prefer_first=prefer_first), report)


def _has_budget(study: Path | None, options: dict[str, Any]) -> bool:
    """Flags override a study file, which overrides a baseline."""
    from bench.gate.baselines import read_baseline
    from bench.study.options import read_study

    for stated in (options, read_study(study.expanduser()) if study else {}):
        if stated.keys() & {"trials", "budget"}:
            return "budget" in stated
    return "like" in options and bool(read_baseline(options["like"].expanduser()).header.budget)


def _show(results: "bench.Results", report: bool) -> None:
    say(f"\n{results}\n\nTable: {results.table_file}")
    if report:
        say(f"Report: {results.report()}")
