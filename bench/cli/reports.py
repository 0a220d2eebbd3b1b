"""The commands that read a stored study."""

from pathlib import Path
from typing import Annotated

import typer

import bench
from bench.cli.display import say
from bench.cli.options import RESULTS

_PART, _VERDICT = "Only a part of the study", "The verdict"
Tasks = Annotated[
    list[str] | None,
    typer.Option("--task", metavar="NAME", help="Only this task or family. Repeat it for more.", rich_help_panel=_PART),
]
Surrogates = Annotated[
    list[str] | None,
    typer.Option("--surrogate", metavar="NAME", help="Only this surrogate. Repeat it for more.", rich_help_panel=_PART),
]


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder, or a packed study.")],
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="html|md|latex|csv",
            help="The default is html. Repeat it for more.",
            rich_help_panel=RESULTS,
        ),
    ] = None,
    by: Annotated[
        str,
        typer.Option(
            metavar="area|final|test",
            help="What the verdict rests on: a regret, or the test split.",
            rich_help_panel=_VERDICT,
        ),
    ] = "area",
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare all with this surrogate only.", rich_help_panel=_VERDICT)
    ] = None,
    tasks: Tasks = None,
    surrogates: Surrogates = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The default is the study's folder.", rich_help_panel=RESULTS)
    ] = None,
) -> None:
    """Write a study's report: who won, how surely, and why."""
    results = bench.load(folder, tasks=tasks, surrogates=surrogates)
    for kind in formats or ["html"]:
        say(results.report(kind, by=by, against=against, out=out))


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE.xz", help="The file to write.", rich_help_panel=RESULTS)],
    tasks: Tasks = None,
    surrogates: Surrogates = None,
) -> None:
    """Pack a study into one small file, to publish or to send."""
    say(bench.load(folder, tasks=tasks, surrogates=surrogates).export(out))
