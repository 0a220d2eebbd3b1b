"""The commands that read a stored study."""

from pathlib import Path
from typing import Annotated

import typer

import bench
from bench.cli.display import say


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder, or a packed study.")],
    formats: Annotated[
        list[str] | None, typer.Option("--format", metavar="html|md|latex|csv", help="Repeatable.")
    ] = None,
    by: Annotated[str, typer.Option(metavar="area|final", help="The regret that the verdict rests on.")] = "area",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The default is the study's folder.")] = None,
) -> None:
    """Write a study's report: who won, how surely, and why."""
    results = bench.load(folder)
    for kind in formats or ["html"]:
        say(results.report(kind, by=by, out=out))


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE.xz")],
) -> None:
    """Pack a study into one small file, to publish or to send."""
    say(bench.load(folder).export(out))
