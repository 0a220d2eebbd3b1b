"""The space that a table's parameter columns span, and that space in words."""

from typing import Any

import numpy as np
from ConfigSpace import Categorical, ConfigurationSpace, Float, InCondition, Integer, OrdinalHyperparameter

from bench.search.parameters import Numeric
from bench.search.space import Space
from bench.tasks.reading.columns import Column, require_finite
from bench.tasks.reading.sheet import Sheet

MOST_GRID_VALUES = 32


def _plain_values(column: Column) -> list[Any]:
    """None stands for a blank."""
    if column.is_categorical:
        return [value if isinstance(value, str) else None for value in column.values]
    whole = not (column.values[~np.isnan(column.values)] % 1).any() and np.nanmax(np.abs(column.values)) < 2**53
    # A grid's 0.6 is often written 5.999999999999999778e-01, and read as its neighbour.
    return [None if v != v else int(v) if whole else float(f"{v:.14g}") for v in column.values.tolist()]


def infer_space(columns: list[Column], sheet: Sheet) -> tuple[ConfigurationSpace, dict[str, list[Any]]]:
    for column in columns:
        require_finite(column, sheet.frame.index)
    values = {column.name: _plain_values(column) for column in columns}
    parameters = {name: _parameter(name, cells) for name, cells in values.items()}
    conditions = []
    for name in [column.name for column in columns]:
        active = np.array([value is not None for value in values[name]])
        if active.all():
            continue
        parent = next((p for p in parameters if _decides(parameters[p], values[p], active)), None)
        if parent is None:  # nothing in the table says when it is blank, so that is a choice of its own
            parent = f"{name} is set"
            values[parent], parameters[parent] = active.tolist(), Categorical(parent, [False, True])
        allowed = sorted({value for value, on in zip(values[parent], active, strict=True) if on})
        conditions.append(InCondition(parameters[name], parameters[parent], allowed))
    space = ConfigurationSpace()
    space.add(list(parameters.values()), conditions)
    return space, values


def _parameter(name: str, cells: list[Any]) -> Any:
    present = [cell for cell in cells if cell is not None]
    distinct = sorted(set(present))
    if isinstance(distinct[0], str) or len(distinct) == 1:
        return Categorical(name, distinct)
    whole = isinstance(distinct[0], int)
    if len(distinct) <= min(MOST_GRID_VALUES, len(present) / 2) and not (whole and (np.diff(distinct) == 1).all()):
        return OrdinalHyperparameter(name, distinct)
    low, high, middle = distinct[0], distinct[-1], float(np.median(present))
    log = bool(
        low > 0
        and high / low >= 10
        and abs(np.log(middle / low) / np.log(high / low) - 0.5) < abs((middle - low) / (high - low) - 0.5)
    )
    if not whole:  # ConfigSpace rounds bounds to 13 decimals, and `Numeric.clean` allows for that
        low, high = (max(low, 1e-13) if log else low), max(high, low + 1e-12)
    return (Integer if whole else Float)(name, (low, high), log=log)


def _decides(parent: Any, cells: list[Any], active: Any) -> bool:
    """Whether the parent's value alone says in which rows the child is blank."""
    on = {cell for cell, is_on in zip(cells, active, strict=True) if is_on}
    off = {cell for cell, is_on in zip(cells, active, strict=True) if not is_on}
    few = parent.size <= MOST_GRID_VALUES and len(on | off) <= len(cells) / 2
    return few and None not in on and off != {None} and not on & off


def describe_space(source: ConfigurationSpace) -> list[str]:
    lines = []
    for parameter in Space(source).parameters:
        if isinstance(parameter, Numeric):
            what = f"{parameter.kind} from {parameter.lower:.6g} to {parameter.upper:.6g}"
            what += ", log scale" if parameter.log else ""
        elif parameter.kind == "ordinal":
            what = f"a grid of {parameter.size} values from {parameter.values[0]} to {parameter.values[-1]}"
            what += ", log-spaced" if _is_log_spaced(parameter.values) else ""
        else:
            what = "one of " + ", ".join(map(str, parameter.values[:12])) + (", ..." if parameter.size > 12 else "")
        when = "".join(f"; active if {str(c).partition(' | ')[2]}" for c in source.parent_conditions_of[parameter.name])
        lines.append(f"  {parameter.name}: {what}{when}")
    return lines


def _is_log_spaced(values: list[Any]) -> bool:
    if len(values) < 3 or not all(isinstance(value, int | float) and value > 0 for value in values):
        return False
    steps, log_steps = np.diff(values), np.diff(np.log(values))
    return bool(log_steps.std() / abs(log_steps.mean()) < steps.std() / abs(steps.mean()))
