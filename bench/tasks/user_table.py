"""A user's table of evaluated configurations: which columns are what, and each configuration's score."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from ConfigSpace import ConfigurationSpace

from bench.search.space import Config, Space
from bench.tasks.reading.cells import as_numbers, category
from bench.tasks.reading.columns import Column, judged
from bench.tasks.reading.options import find_column, folded
from bench.tasks.reading.sheet import Sheet
from bench.tasks.table import Table
from bench.tasks.table_space import describe_space, infer_space
from surrogates.contract import Array
from surrogates.errors import InputError

MOST_TABLE_ROWS = 2_000_000
_COST_NAMES = ("seconds", "time", "runtime", "duration", "elapsed", "evaluate seconds", "mean fit time")
# What Optuna, scikit-learn and people write beside a score. A model that saw these would see the answer.
_MEASUREMENT = re.compile(
    r"((mean|std|rank|split\d+) .*(score|time)|((train|test|val|valid|validation|cv) )?(score|loss|error|accuracy|auc)"
    r"|seed|number|duration|seconds|runtime|elapsed)"
)


def read_table(
    sheet: Sheet,
    score: str,
    parameters: Sequence[str] = (),
    cost: str | None = None,
    space: ConfigurationSpace | None = None,
) -> Table:
    """Adds what it understood to the sheet's notes."""
    names = list(sheet.frame.columns)
    if len(sheet.frame) > MOST_TABLE_ROWS:
        raise InputError(
            f"{sheet.name} has {len(sheet.frame):,} rows; the limit is {MOST_TABLE_ROWS:,}. Give a sample."
        )
    score = find_column(names, score, "score column")
    chosen = [find_column(names, name, "parameter column") for name in parameters or list(space or ())]
    chosen = chosen or [name for name in names if name.startswith(("param_", "params_"))]  # scikit-learn's, Optuna's
    guess = next((n for n in names if folded(n) in _COST_NAMES and n not in (score, *chosen)), None)
    cost = find_column(names, cost, "cost column") if cost else guess
    if score in chosen:
        raise InputError(f"{score} is the score, so it cannot be a parameter too.")
    marks = sheet.frame.isna() | sheet.frame.isin(["-", "–"])
    sheet.frame = sheet.frame[~marks.all(axis=1)]  # a rule, or a row of units without any
    scores = as_numbers(sheet.frame[score], sheet.decimal, sheet.missing, required=True)
    scores = np.where(np.isfinite(scores) & ~_cut_short(sheet), scores, np.nan)
    if np.isnan(scores).all():
        raise InputError(f"The column {score} holds no finite number. Check --score.")
    costs = _seconds(sheet, cost) if cost else np.zeros(len(scores))
    if space is None:
        columns = _parameter_columns(sheet, chosen, [n for n in names if n not in (score, cost)])
        space, values = infer_space(columns, sheet)
    else:
        values = {name: _values_for(space[name], sheet, find_column(names, name)) for name in space}
    table = _merged(space, _configs(space, values, sheet), scores, costs, sheet)
    sheet.notes.append(f"{len(table.configs):,} configurations. Score: {score}. Cost: {cost or 'none (see --cost)'}.")
    sheet.notes += describe_space(space)
    return table


def _cut_short(sheet: Sheet) -> Any:
    """Optuna's pruned trials have a score, but not one that compares with the finished ones'."""
    states = sheet.frame.get("state", pd.Series("", sheet.frame.index)).astype(str)
    cut = states.isin(["PRUNED", "FAIL", "RUNNING", "WAITING"]).to_numpy()
    if cut.any():
        sheet.notes.append(f"The scores of {cut.sum():,} rows were dropped, because their state is not COMPLETE.")
    return cut


def _seconds(sheet: Sheet, name: str) -> Array:
    cells = sheet.frame[name]
    if pd.api.types.is_timedelta64_dtype(cells) or cells.astype(str).str.contains(r"\d:\d\d:\d\d").any():
        return pd.to_timedelta(cells, errors="coerce").dt.total_seconds().to_numpy()
    return as_numbers(cells, sheet.decimal, sheet.missing, required=True)


def _is_measurement(sheet: Sheet, name: str) -> bool:
    is_number = pd.api.types.is_numeric_dtype(sheet.frame[name])
    return bool(_MEASUREMENT.fullmatch(folded(name))) if is_number else folded(name) in ("state", "status", "params")


def _parameter_columns(sheet: Sheet, chosen: list[str], candidates: list[str]) -> list[Column]:
    columns = [
        Column(n, None, "a measurement")
        if not chosen and _is_measurement(sheet, n)
        else judged(sheet, n, keep=bool(chosen))
        for n in chosen or candidates
    ]
    if left_out := [f"{column.name} ({column.useless})" for column in columns if column.useless]:
        sheet.notes.append(f"Left out: {', '.join(left_out)}. --parameter names the parameters instead.")
    columns = [column for column in columns if not column.useless and not pd.isna(column.values).all()]
    if not columns:
        raise InputError(
            f"{sheet.name} has no parameter columns beside {left_out or 'its score'}. Name them with --parameter."
        )
    return columns


def _values_for(parameter: Any, sheet: Sheet, name: str) -> list[Any]:
    """A column's cells as the values of a given parameter."""
    cells = sheet.frame[name]
    if hasattr(parameter, "lower"):
        return [None if v != v else v for v in as_numbers(cells, sheet.decimal, sheet.missing, required=True).tolist()]
    choices = getattr(parameter, "choices", None) or getattr(parameter, "sequence", None) or [parameter.value]
    known = {category(choice): choice for choice in choices}
    return [None if pd.isna(cell) else known.get(category(cell), cell) for cell in cells.tolist()]


def _configs(source: ConfigurationSpace, values: dict[str, list[Any]], sheet: Sheet) -> list[Config]:
    space = Space(source)
    rows = zip(*(values[name] for name in space.index), strict=True)
    configs = [{name: v for name, v in zip(space.index, row, strict=True) if v is not None} for row in rows]
    try:
        return space.clean_all(configs)
    except InputError as error:
        raise InputError(f"A row of {sheet.name} does not fit the space. {error}") from error


def _merged(space: ConfigurationSpace, configs: list[Config], scores: Array, costs: Array, sheet: Sheet) -> Table:
    keys = pd.Series([repr(config) for config in configs])
    if failed := int(np.isnan(scores).sum()):
        sheet.notes.append(f"{failed:,} rows have no score, and replay as failed trials.")
    if (repeats := keys.duplicated()).any():
        sheet.notes.append(f"{repeats.sum():,} rows repeat a configuration, which gets the mean of its scores.")
        means = pd.DataFrame({"score": scores, "cost": costs}).groupby(keys, sort=False).mean()
        configs = [configs[row] for row in np.flatnonzero(~repeats)]
        scores, costs = means["score"].to_numpy(), means["cost"].to_numpy()
    return Table(space, configs, scores, costs)
