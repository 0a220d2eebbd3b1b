"""The commands that tune XGBoost on one dataset."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli import options as shared
from bench.cli import task_options
from bench.cli.display import progress, say
from bench.cli.studies import Out

_DATASET = task_options.ONE_TASK, task_options.DATA, task_options.XGBOOST, task_options.READING


@shared.with_options(*_DATASET, shared.EARLIER, shared.WORKERS)
def tune(
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="The default is 50, unless --seconds is given.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="N", help="End after about this long, report included.")
    ] = None,
    surrogate: Annotated[str, typer.Option(metavar="NAME")] = "xgboost",
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    threshold: Annotated[
        str | None,
        typer.Option(metavar="METRIC|VALUE", help="For two classes: the score that picks it, or a probability."),
    ] = None,
    average: Annotated[
        int | None, typer.Option(metavar="N", help="Average up to so many good trials. The default is 8.")
    ] = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Tune XGBoost on one dataset, save the model, and explain the result."""
    started = time.monotonic()  # before the numerical libraries are loaded, which takes seconds
    with progress("seconds" if seconds and not trials else "trials") as show:
        options |= {"trials": trials, "seconds": seconds, "average": average, "started": started}
        tuned = bench.tune(surrogate=surrogate, seed=seed, threshold=threshold, out=out, progress=show, **options)
    say(f"\n{tuned}\n\nModel: {tuned.folder / 'model.json'}\nReport: {tuned.report()}")


@shared.with_options(*_DATASET)
def sweep(
    param: Annotated[
        list[str], typer.Option(metavar="NAME=VALUES", help="A list a,b,c or a range start:stop:step. Once or twice.")
    ],
    around: Annotated[Path | None, typer.Option(metavar="DIR", help="Hold the others at this tuned result.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Cores to use. The default is all.")] = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Vary one or two parameters, and draw the score."""
    with progress("trainings") as show:
        swept = bench.sweep(
            params=shared.assignments(param, "--param"), around=around, jobs=jobs, out=out, progress=show, **options
        )
    say(f"\n{swept}\n\nTable: {swept.report('csv')}\nReport: {swept.report()}")


@shared.with_options(task_options.READING)
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `tune` wrote.")],
    file: Annotated[Path, typer.Argument(help="New rows, with the columns of the training data in any order.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV file. The default is standard output.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="COLUMN", help="Another column to carry along.")
    ] = None,
    **options: Any,
) -> None:
    """Score new rows with a tuned model."""
    from bench.report.formats.spreadsheet import as_csv

    predictions = bench.predict(folder, file, out=out, ids=ids or (), **options)
    if out is None:
        sys.stdout.write(as_csv(predictions))
    else:
        say(f"Wrote {len(predictions):,} predictions to {out}")
