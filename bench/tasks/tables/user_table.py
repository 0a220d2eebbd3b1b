"""A user's table of evaluated configurations: which columns are what, and each configuration's score."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from ConfigSpace import ConfigurationSpace

from bench.data.reading.cells import as_numbers, category
from bench.data.reading.columns import Column, judged, require_finite
from bench.data.reading.options import find_column, folded
from bench.data.reading.sheet import Sheet
from bench.search.parameters import Choice, Numeric
from bench.search.space import Space
from bench.tasks.tables.inferred_space import describe_space, infer_space
from bench.tasks.tables.table import Table, legal_cells
from surrogates.contract import Array
from surrogates.errors import InputError

MOST_TABLE_ROWS = 2_000_000
_COST_NAMES = ("seconds", "evaluate seconds", "mean fit time", "duration", "runtime", "elapsed", "time")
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
    guess = next((n for usual in _COST_NAMES for n in names if folded(n) == usual and n not in (score, *chosen)), None)
    cost = find_column(names, cost, "cost column") if cost else guess
    if score in chosen:
        raise InputError(f"{score} is the score, so it cannot be a parameter too.")
    scores = as_numbers(sheet.frame[score], sheet.decimal, sheet.missing, required=True)
    scores = np.where(np.isfinite(scores) & ~_cut_short(sheet), scores, np.nan)
    if np.isnan(scores).all():
        raise InputError(f"The column {score} holds no finite number. Check --score.")
    costs = _seconds(sheet, cost) if cost else np.zeros(len(scores))
    columns = None
    if space is None:
        space, columns = infer_space(_parameter_columns(sheet, chosen, [n for n in names if n not in (score, cost)]))
    arrays = Space(space)
    try:
        columns = columns or {p.name: _cells_for(p, sheet, find_column(names, p.name)) for p in arrays.parameters}
        table = _merged(Table(arrays, legal_cells(arrays, columns), scores, costs), sheet)
    except InputError as error:
        raise InputError(f"A row of {sheet.name} does not fit the space. {error}") from error
    sheet.notes.append(f"{len(table.scores):,} configurations. Score: {score}. Cost: {cost or 'none (see --cost)'}.")
    sheet.notes += describe_space(space)
    return table


def _cut_short(sheet: Sheet) -> Any:
    """Optuna's pruned trials have a score, but not one that compares with the finished ones'."""
    if "state" not in sheet.frame:
        return np.zeros(len(sheet.frame), bool)
    cut = sheet.frame["state"].astype(str).isin(["PRUNED", "FAIL", "RUNNING", "WAITING"]).to_numpy()
    if cut.any():
        sheet.notes.append(f"The scores of {cut.sum():,} rows were dropped, because their state is not COMPLETE.")
    return cut


def _seconds(sheet: Sheet, name: str) -> Array:
    cells = sheet.frame[name]
    if not pd.api.types.is_numeric_dtype(cells) and cells.astype(str).str.contains(r"\d:\d\d:\d\d").any():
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
    for column in columns:
        require_finite(column, sheet.frame.index)
    return columns


def _cells_for(parameter: Numeric | Choice, sheet: Sheet, name: str) -> Array:
    """A column as a `Table` holds it for a given parameter."""
    if isinstance(parameter, Numeric):
        return as_numbers(sheet.frame[name], sheet.decimal, sheet.missing, required=True)
    rows, written = pd.factorize(sheet.frame[name])
    known = {category(choice): choice for choice in parameter.values}
    codes = [parameter.encode(known.get(category(cell), cell)) for cell in written.tolist()]
    return np.append(codes, parameter.encode(None) if None in parameter.values else np.nan)[rows]


def _merged(table: Table, sheet: Sheet) -> Table:
    if failed := int(np.isnan(table.scores).sum()):
        sheet.notes.append(f"{failed:,} rows have no score, and replay as failed trials.")
    cells = pd.DataFrame(table.cells)
    if not (repeats := cells.duplicated()).any():
        return table
    sheet.notes.append(f"{repeats.sum():,} rows repeat a configuration, which gets the mean of its scores.")
    groups = cells.groupby(list(cells), sort=False, dropna=False).ngroup()
    means = pd.DataFrame({"score": table.scores, "cost": table.costs}).groupby(groups, sort=False).mean()
    return Table(table.space, table.cells[~repeats], means["score"].to_numpy(), means["cost"].to_numpy())
