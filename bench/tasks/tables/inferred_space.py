"""The space that a table's parameter columns span, and that space in words."""

from typing import Any

import numpy as np
from ConfigSpace import Categorical, ConfigurationSpace, Float, InCondition, Integer, OrdinalHyperparameter

from bench.data.reading.columns import Column
from bench.search.parameters import Numeric, parameter_for
from bench.search.space import Space
from bench.tasks.spaces.ranges import DECIMALS
from bench.tasks.tables.table import value_of
from surrogates.contract import Array

MOST_GRID_VALUES = 32
MOST_ROUNDED_VALUES = 20_000


def infer_space(columns: list[Column]) -> tuple[ConfigurationSpace, dict[str, Array]]:
    """The space, and each of its parameters' cells as a `Table` holds them."""
    parameters, cells = {}, {}
    for column in columns:
        parameters[column.name], cells[column.name] = _parameter(column)
    conditions = []
    for column in columns:
        active = ~np.isnan(cells[column.name])
        if active.all():
            continue
        parent = next((name for name in parameters if _decides(parameters[name], cells[name], active)), None)
        if parent is None:  # nothing in the table says when it is blank, so that is a choice of its own
            parent = f"{column.name} is set"
            cells[parent], parameters[parent] = active.astype(np.float64), Categorical(parent, [False, True])
        coding = parameter_for(parameters[parent])
        allowed = [value_of(coding, cell) for cell in np.unique(cells[parent][active])]
        conditions.append(InCondition(parameters[column.name], parameters[parent], allowed))
    space = ConfigurationSpace()
    space.add(list(parameters.values()), conditions)
    return space, cells


def _parameter(column: Column) -> tuple[Any, Array]:
    if column.is_categorical:
        return Categorical(column.name, list(column.values.categories)), column.numbers()
    values = _rounded(column.values)
    present = np.sort(values[~np.isnan(values)])
    distinct = present[np.diff(present, prepend=-np.inf) > 0]
    whole = (distinct == np.floor(distinct)).all() and np.abs(distinct).max() < 2**53
    is_grid = len(distinct) <= min(MOST_GRID_VALUES, len(present) / 2)
    # ConfigSpace rounds a range's bounds, which would make one value of all that lie beyond them.
    beyond = (distinct <= max(round(distinct[0], DECIMALS), 1e-13 * (distinct[0] > 0))).sum() > 1 and distinct[0] >= 0
    if len(distinct) == 1 or beyond or (is_grid and not (whole and (np.diff(distinct) == 1).all())):
        choices = distinct.astype(int if whole else float).tolist()
        indices = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
        return (Categorical if len(choices) == 1 else OrdinalHyperparameter)(column.name, choices), indices
    low, high, middle = float(distinct[0]), float(distinct[-1]), float(np.median(present))
    log = bool(
        low > 0
        and high / low >= 10
        and abs(np.log(middle / low) / np.log(high / low) - 0.5) < abs((middle - low) / (high - low) - 0.5)
    )
    if whole:
        return Integer(column.name, (int(low), int(high)), log=log), values
    # ConfigSpace rounds bounds to 13 decimals, and `Numeric.clean` allows for that.
    return Float(column.name, (max(low, 1e-13) if log else low, max(high, low + 1e-12)), log=log), values


def _rounded(values: Array) -> Array:
    """A grid's 0.6 is often written 5.999999999999999778e-01, and read as its neighbour."""
    if len(distinct := np.unique(values)) > MOST_ROUNDED_VALUES:
        return values
    rounded = [value if value % 1 == 0 else float(f"{value:.14g}") for value in distinct.tolist()]
    return np.array(rounded)[np.searchsorted(distinct, values)]


def _decides(parent: Any, cells: Array, active: Any) -> bool:
    """Whether the parent's value alone says in which rows the child is blank."""
    if parent.size > MOST_GRID_VALUES or np.isnan(cells[active]).any() or np.isnan(cells[~active]).all():
        return False
    on, off = np.unique(cells[active]), np.unique(cells[~active])
    return len(on) + len(off) <= len(cells) / 2 and not np.isin(on, off).any()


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
