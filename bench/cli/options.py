"""Groups of options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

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
        "loop": (str, "--loop", "own|plain|full", "The aids that models get: those they declare, none, or all."),
        "vary": (_TEXTS, "--vary", "OPTION=A,B", "Run each model with each value. Repeat it to cross options."),
        "design": (str, "--design", "NAME", "One initial design for all, whole optimisers included."),
    },
)
WORKERS: Group = (
    "Carrying it out",
    {
        "jobs": (int, "--jobs", "N", "Cores to use. The default is all; 1 stays in this process."),
        "timeout": (float, "--timeout", "SECONDS", "Fail any trial that takes longer."),
        "retry": (bool, "--retry", "", "Redo failed trials and failed runs."),
        "new_versions": (str, "--new-versions", "keep|redo", "What to do with runs that an upgrade would change."),
        "changed": (str, "--changed", "redo|keep", "What to do with runs from before an edit. The default is redo."),
    },
)
CLUSTER: Group = ("Carrying it out", {"scheduler": (str, "--scheduler", "ADDRESS", "Run on this Dask cluster.")})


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
            if given.get("fixed"):
                given["fixed"] = {name: literal(value) for name, value in assignments(given["fixed"], "--set").items()}
            return command(**{name: value for name, value in given.items() if value is not None and value != []})

        call.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
        return call

    return add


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
