"""Groups of options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from bench.tasks.literals import literal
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
    },
)
ONE_TASK: Group = ("What to tune", {"task": (str, "--task", "NAME", "A built-in or registered task.")})
DATA: Group = (
    "A dataset of your own",
    {
        "data": (str, "--data", "FILE", "CSV, TSV, space-aligned text, gzip, Parquet, xlsx or ARFF."),
        "target": (str, "--target", "COLUMN", "The column to predict: its name, its number, or `last`."),
        "kind": (str, "--kind", "KIND", "regression or classification."),
        "positive": (str, "--positive", "LABEL", "The class of interest. The default is the rare one."),
        "drop": (_TEXTS, "--drop", "COLUMN", "Leave a column out."),
        "keep": (_TEXTS, "--keep", "COLUMN", "Use a column that would be left out."),
        "categorical": (_TEXTS, "--categorical", "COLUMN", "Treat a column of numbers as categories."),
        "group": (str, "--group", "COLUMN", "Keep each group's rows on one side of every split."),
        "time": (str, "--time", "COLUMN", "Use forward folds, and test on the latest rows."),
        "min_class_rows": (int, "--min-class-rows", "N", "Leave out classes with fewer rows."),
    },
)
XGBOOST: Group = (
    "XGBoost tasks",
    {
        "metric": (str, "--metric", "NAME", "Any scikit-learn scorer."),
        "space": (str, "--space", "FILE", "A ConfigSpace file: JSON, YAML or PCS."),
        "fixed": (_TEXTS, "--set", "NAME=VALUE", "An XGBoost setting that holds in every trial."),
        "folds": (int, "--folds", "N", "The default is 5, and 3 on built-in tasks."),
        "test_size": (float, "--test-size", "SHARE", "The share of rows held out. The default is 0.3."),
        "split_seed": (int, "--split-seed", "N", "Seeds the test split. The default is 420."),
        "fold_seed": (int, "--fold-seed", "N", "Seeds the folds. The default is 42."),
        "stratify": (bool, "--stratify/--no-stratify", "", "Keep the classes' shares in every split."),
        "shuffle": (bool, "--shuffle/--no-shuffle", "", "Shuffle the rows before making the folds."),
    },
)
OBJECTIVE: Group = (
    "An objective of your own",
    {
        "objective": (str, "--objective", "FILE.py:NAME", "A function of a configuration; goes with --space."),
        "maximize": (bool, "--maximize/--no-maximize", "", "Higher scores are better, here or in a table."),
    },
)
TABLE: Group = (
    "A table of evaluated configurations",
    {
        "table": (str, "--table", "FILE", "One row for each configuration."),
        "score": (str, "--score", "COLUMN", "The column of results."),
        "parameters": (_TEXTS, "--parameter", "COLUMN", "A parameter column. The default is all the others."),
        "cost": (str, "--cost", "COLUMN", "The seconds that each evaluation took."),
    },
)
READING: Group = (
    "Reading files",
    {
        "separator": (str, "--separator", "TEXT", "One character, `tab` or `space`."),
        "decimal": (str, "--decimal", "MARK", "A point or a comma."),
        "encoding": (str, "--encoding", "NAME", "If it is not UTF-8, UTF-16 or Windows-1252."),
        "header_row": (int, "--header-row", "N", "The row with the columns' names; 0 if there is none."),
        "sheet": (str, "--sheet", "NAME", "A workbook's sheet."),
        "missing": (_TEXTS, "--missing", "TEXT", "What marks a missing value, instead of ?, NA, NULL and the like."),
    },
)
WORKERS: Group = (
    "Carrying it out",
    {
        "jobs": (int, "--jobs", "N", "Cores to use. The default is all; 1 stays in this process."),
        "timeout": (float, "--timeout", "SECONDS", "Fail any trial that takes longer."),
        "new_versions": (str, "--new-versions", "keep|redo", "What to do with runs from other library versions."),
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
