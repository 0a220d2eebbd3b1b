"""Groups of options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from bench.tuning.literals import literal
from surrogates.errors import InputError

Command = Callable[..., Any]
Group = tuple[str, Mapping[str, tuple[Any, str, str, str]]]  # a heading; by name: type, flag, metavar, help

_TEXTS = list[str]
GRID: Group = (
    "What to compare",
    {
        "suite": (str, "--suite", "NAME", "A set of tasks. The default is quick."),
        "tasks": (_TEXTS, "--task", "NAME", "A task, or FILE.py:NAME. Repeat it for more."),
        "surrogates": (_TEXTS, "--surrogate", "NAME", "A name, FILE.py:Class or module:Class. Repeat it for more."),
        "loop": (str, "--loop", "own|plain|full", "The priors and spreads that models get: their own, none, or all."),
        "vary": (_TEXTS, "--vary", "OPTION=A,B", "Run each model with each value. Repeat it to cross options."),
        "design": (str, "--design", "NAME", "How all choose their first trials, outside optimisers included."),
    },
)
LENGTH: Group = (
    "How long each run is, and how many",
    {
        "trials": (int, "--trials", "N", "Evaluations in each run."),
        "budget": (float, "--budget", "N", "In place of --trials: the cost of N full evaluations, at any fidelity."),
        "seeds": (int, "--seeds", "N", "Runs of each surrogate on each task."),
        "first_seed": (int, "--first-seed", "N", "The default is 0."),
    },
)
PARALLEL: Group = (
    "Several trials at once",
    {
        "parallel": (list[int], "--parallel", "N", "Simulate N workers in each run. Repeat it to compare several N."),
        "batch": (bool, "--batch/--no-batch", "", "Wait for all N trials before suggesting the next N."),
    },
)
EARLIER: Group = (
    "Learning from earlier searches",
    {"earlier": (_TEXTS, "--earlier", "SOURCE", "A study's folder, an export or a table. Repeat it for more.")},
)
EARLIER_OR_OTHERS: Group = (
    EARLIER[0],
    {
        "earlier": (
            *EARLIER[1]["earlier"][:3],
            "A study's folder, an export or a table. Repeat it for more. With `others`, or `others:TASKSxROWS`, each "
            "model runs cold, and warm from the other tasks of each task's family.",
        )
    },
)
RESULTS = "Results"
LIKE: Group = (GRID[0], {"like": (Path, "--like", "BASELINE", "Run the tasks, surrogates and seeds of this baseline.")})
WORKERS: Group = (
    "Where it runs, and what is done again",
    {
        "jobs": (int, "--jobs", "N", "Cores to use. The default is all; 1 stays in this process."),
        "timeout": (float, "--timeout", "SECONDS", "Fail any trial that takes longer."),
        "retry": (bool, "--retry", "", "Redo failed trials and failed runs."),
        "new_versions": (str, "--new-versions", "keep|redo", "What to do with runs that an upgrade would change."),
        "changed": (str, "--changed", "redo|keep", "What to do with runs from before an edit. The default is redo."),
    },
)
CLUSTER: Group = (WORKERS[0], {"scheduler": (str, "--scheduler", "ADDRESS", "Run on this Dask cluster.")})


def with_options(*groups: Group) -> Callable[[Command], Command]:
    """Adds the groups' options to a command. Those that the user gave arrive in its `**options`."""

    def add(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    kind | None, typer.Option(flag, metavar=metavar or None, help=text, rich_help_panel=heading)
                ],
            )
            for heading, options in groups
            for name, (kind, flag, metavar, text) in options.items()
        ]

        @functools.wraps(command)
        def call(**given: Any) -> Any:
            return command(**_as_in_python({k: value for k, value in given.items() if value not in (None, [])}))

        call.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
        return call

    return add


def _as_in_python(given: dict[str, Any]) -> dict[str, Any]:
    for key, flag in (("fixed", "--set"), ("at_most", "--at-most"), ("at_least", "--at-least")):
        if key in given:
            given[key] = {name: literal(value) for name, value in assignments(given[key], flag).items()}
    if len(given.get("score", ())) == 1:
        [given["score"]] = given["score"]
    if "maximize" in given:
        given["maximize"] = [name for name in given["maximize"] if name] or True
    if given.pop("no_maximize", False):
        given["maximize"] = False
    if "fidelity" in given and "table" not in given and "," in given["fidelity"]:
        given["fidelity"] = [literal(part.strip()) for part in given["fidelity"].split(",")]
    if "budget" in given and given["budget"].is_integer():
        given["budget"] = int(given["budget"])
    return given


class OptionalNames(TyperCommand):
    """Lets `--maximize` stand alone or before a score's name. typer has no option whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def is_name(word: str) -> bool:
            is_score = ("--score", word) in pairwise(args) or f"--score={word}" in args
            return is_score or not (word.startswith("-") or word.endswith(".toml") or Path(word).is_file())

        words = [
            "--maximize=" if word == "--maximize" and not is_name(following) else word
            for word, following in pairwise([*args, "--"])
        ]
        directions = [word for word in words if word.startswith(("--maximize", "--no-maximize"))]
        if directions[-1:] != ["--no-maximize"]:  # the last one counts
            words = [word for word in words if word != "--no-maximize"]
        return super().parse_args(ctx, words)


def assignments(texts: list[str], flag: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, sign, value = (part.strip() for part in text.partition("="))
        if not (name and sign and value):
            raise InputError(f"{flag} takes NAME=VALUE, not {text!r}.")
        if name in found:
            raise InputError(f"{flag} names {name} twice. Give it once.")
        found[name] = value
    return found
