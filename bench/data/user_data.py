"""A user's table as a dataset, with every guess written down."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset
from bench.data.labels import MOST_CLASSES, labels_of, target_column
from bench.data.reading.categories import category, positions
from bench.data.reading.columns import (
    CONSTANT,
    DATES,
    FREE_TEXT,
    ID,
    Column,
    judged,
    note_spellings,
    require_finite,
    typed,
)
from bench.data.reading.options import find_column
from bench.data.reading.sheet import Sheet
from bench.data.roles import Roles
from surrogates.contract import Array
from surrogates.errors import InputError, unknown

FEWEST_ROWS = 10


def understand(sheet: Sheet, target: str | int, roles: Roles) -> Dataset:
    """Adds what it understood to the sheet's notes."""
    names = list(sheet.frame.columns)
    target = find_column(names, target, "target")
    drop, keep, categorical = (
        {find_column(names, n) for n in given} for given in (roles.drop, roles.keep, roles.categorical)
    )
    group, time = (None if name is None else find_column(names, name) for name in (roles.group, roles.time))
    y, classes, kind = _target(sheet, target, roles, target in categorical)
    aside = dict.fromkeys(drop, "as asked") | {group: "the groups", time: "the time"}
    aside = {name: why for name, why in aside.items() if name in drop or name not in keep}
    columns = [judged(sheet, n, n in categorical, n in keep) for n in names if n != target and n not in aside]
    features = [column for column in columns if not column.useless]
    left_out = {c.name: c.useless for c in columns if c.useless} | {n: aside[n] for n in names if n in aside}
    described = ", ".join(f"{name} ({why})" for name, why in left_out.items())
    constants = sum(column.useless == CONSTANT for column in columns)
    used = f" ({len(features):,} used)" if constants else ""
    if not features:
        raise InputError(f"No column is left to predict {target} from. Left out: {described or 'none'}. Use --keep.")
    X = np.empty((len(y), len(features)), np.float32, order="F")
    blanks = {}
    for position, column in enumerate(features):
        require_finite(column, sheet.frame.index)
        note_spellings(sheet, column)
        X[:, position] = column.numbers()
        blanks[column.name] = np.count_nonzero(np.isnan(X[:, position]))
    data = Dataset(
        X,
        y,
        tuple(column.name for column in features),
        target,
        classes,
        {c.name: tuple(c.values.categories) for c in features if c.is_categorical},
        _ranks(sheet, group, "group"),
        _ranks(sheet, time, "time"),
        tuple(n for n, why in left_out.items() if why in (ID, FREE_TEXT, "the groups", "the time", "as asked")),
        tuple(names) if sheet.header == "none" else (),
        {c.name: replace(c.type, complete=not blanks[c.name]) for c in features},
    )
    sheet.notes.append(f"{len(y):,} rows, {len(features) + constants:,} features{used}. Target {target}: {kind}")
    if data.is_binary:
        sheet.notes.append(f"The positive class is {classes[1]} (--positive changes that).")
    if data.categories:
        sheet.notes.append(f"Categorical: {_some(list(data.categories))} (--categorical adds more).")
    if gaps := [f"{name} ({count:,})" for name, count in blanks.items() if count]:
        sheet.notes.append(f"Missing values, which XGBoost takes as they are: {_some(gaps)}.")
    if left_out:
        sheet.notes.append(f"Left out: {described}. --keep brings one back.")
    if dates := [name for name, why in left_out.items() if why == DATES]:
        sheet.notes.append(f"{dates[0]} holds dates. If the model is to predict later rows, give --time {dates[0]!r}.")
    if leaks := _leaks(data):
        sheet.notes.append(f"{_some(leaks)} alone nearly predicts {target}. If it is not known beforehand, --drop it.")
    return data


def _some(names: list[str]) -> str:
    return ", ".join(names[:30]) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")


def _target(sheet: Sheet, name: str, roles: Roles, categorical: bool) -> tuple[Array, tuple[Any, ...], str]:
    """Drops from the sheet the rows that cannot be learnt from."""
    column, kind = target_column(sheet, name, roles.kind, categorical)
    values = _keep_rows(
        sheet, column.numbers(), ~np.isnan(column.numbers()), f"without a value of {name} (see --missing)"
    )
    require_finite(Column(name, values), sheet.frame.index)
    distinct = np.unique(values)
    if len(distinct) < 2:
        raise InputError(f"The target {name} has one value only, so there is nothing to predict. Check --target.")
    if kind == "regression":
        if column.is_categorical:
            raise InputError(
                f"Regression needs numbers, but {name} holds {column.values.categories[0]!r}. Drop --kind."
            )
        if roles.positive is not None:
            raise InputError(f"--positive is for two classes, but {name} has {len(distinct):,} values.")
        return values, (), f"regression, {len(distinct):,} distinct values (--kind changes that)."
    if len(distinct) > MOST_CLASSES:
        raise InputError(
            f"The target {name} has {len(distinct):,} classes, such as {category(sheet.frame[name].iloc[0])!r}, and "
            f"the limit is {MOST_CLASSES}. Check --target; for numbers, give --kind regression."
        )
    labels = labels_of(sheet, column, values)
    index = np.searchsorted(distinct, values)
    counts = np.bincount(index)
    kept = [int(i) for i in np.flatnonzero(counts >= roles.min_class_rows)]
    if len(kept) < 2:
        raise InputError(f"Fewer than two classes have {roles.min_class_rows} rows. Lower --min-class-rows.")
    index = _keep_rows(sheet, index, np.isin(index, kept), "of classes below --min-class-rows")
    order = _positive_last(kept, labels, counts, roles.positive)
    y = np.argsort(order)[np.searchsorted(kept, index)].astype(np.float64)
    shown = ", ".join(f"{labels[i]}: {counts[i]:,}" for i in order)
    return y, tuple(labels[i] for i in order), f"{len(order)} classes, {shown} (--kind changes that)."


def _keep_rows(sheet: Sheet, values: Any, wanted: Any, reason: str) -> Any:
    if not wanted.all():
        sheet.notes.append(f"Left out {(~wanted).sum():,} rows {reason}.")
        sheet.frame = sheet.frame[wanted]
    if wanted.sum() < FEWEST_ROWS:
        raise InputError(f"{sheet.name} has {wanted.sum()} usable rows, and at least {FEWEST_ROWS} are needed.")
    return values[wanted]


def _positive_last(kept: list[int], labels: list[Any], counts: Any, positive: Any) -> list[int]:
    if positive is None:
        # The rare class is the one of interest. Between even ones it is the later: 1, yes, true.
        return kept[::-1] if len(kept) == 2 and counts[kept[1]] > 1.5 * counts[kept[0]] else kept
    if len(kept) != 2:
        raise InputError(f"--positive is for two classes, but the target has {len(kept)}.")
    names = [category(labels[i]).casefold() for i in kept]
    wanted = category(positive).casefold()
    [place] = positions([wanted], names, "--positive", by_value=True)
    if place < 0:
        raise unknown("class", positive, [labels[i] for i in kept])
    return kept if place == 1 else kept[::-1]


def _ranks(sheet: Sheet, name: str | None, role: str) -> Any:
    if name is None:
        return None
    column = typed(sheet.untyped(name) if role == "time" else sheet, name, categorical=role == "group")
    if role == "group":
        note_spellings(sheet, column)
    if role == "time" and column.is_categorical:
        raise InputError(f"The time column {name} must hold dates or numbers, not {column.values.categories[0]!r}.")
    if (blank := pd.isna(column.values)).any():
        raise InputError(f"Row {sheet.frame.index[blank.argmax()]} has no {name}, but every row needs its {role}.")
    return np.unique(column.numbers(), return_inverse=True)[1]


def _leaks(data: Dataset) -> list[str]:
    """The columns along which neighbouring rows have nearly the same target."""
    rows = np.random.default_rng(0).permutation(len(data.y))[: 20_000 if len(data.columns) < 500 else 1000]
    y = data.y[rows]
    steps = np.diff(y[np.argsort(data.X[rows], axis=0, kind="stable")], axis=0)
    if data.classes:
        # Even a perfect column changes class once for each class.
        found = (steps != 0).mean(axis=0) - (len(data.classes) - 1) / len(y)
        by_chance = 1 - np.square(data.class_counts(rows) / len(y)).sum()
    else:
        found, by_chance = np.square(steps).mean(axis=0), 2 * y.var()
    return [name for name, value in zip(data.columns, found, strict=True) if value < 0.03 * by_chance]
