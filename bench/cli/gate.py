"""The commands of the regression gate."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.display import say
from bench.cli.options import RESULTS, assignments
from bench.cli.reports import Surrogates, Tasks
from surrogates.errors import unknown

_SIDE = "A study's folder or a baseline file."
_MARGINS = "How much worse is too much"


def baseline(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A finished study.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file to write.", rich_help_panel=RESULTS)],
    tasks: Tasks = None,
    surrogates: Surrogates = None,
) -> None:
    """Write a baseline to commit, for later comparisons."""
    say(bench.baseline(folder, out, tasks=tasks, surrogates=surrogates))


def compare(
    baseline: Annotated[Path, typer.Argument(help=_SIDE)],
    candidate: Annotated[Path, typer.Argument(help=_SIDE)],
    surrogate: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Compare only these.")] = None,
    margin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TASK=]SHARE",
            help="The rise in regret to tolerate, overall or on a task. The default is 12%.",
            rich_help_panel=_MARGINS,
        ),
    ] = None,
    time_margin: Annotated[
        str | None,
        typer.Option(metavar="SHARE|off", help="The same for time. The default is 75%.", rich_help_panel=_MARGINS),
    ] = None,
    kind: Annotated[
        str, typer.Option("--format", metavar="text|md|json", help="How to print the verdict.", rich_help_panel=RESULTS)
    ] = "text",
) -> None:
    """Did it get worse? Exits with 0 (pass), 1 (regression), 2 (incomparable) or 3 (inconclusive)."""
    if kind not in ("text", "md", "json"):
        raise unknown("format", kind, ["text", "md", "json"])
    by_task = assignments([text for text in margin or [] if "=" in text], "--margin")
    margins: dict[str, Any] = {"task_margins": by_task}
    if overall := [text for text in margin or [] if "=" not in text]:
        margins["margin"] = overall[-1]
    if time_margin:
        margins["time_margin"] = None if time_margin == "off" else time_margin
    verdict = bench.compare(baseline, candidate, surrogates=surrogate or (), **margins)
    say({"text": verdict.__repr__, "md": verdict.to_markdown, "json": verdict.to_json}[kind]())
    raise typer.Exit(verdict.exit_code)
