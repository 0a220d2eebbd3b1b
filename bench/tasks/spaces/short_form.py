"""A space as a study file writes it: a range or some choices for each name."""

from collections.abc import Mapping
from typing import Any

from ConfigSpace import Categorical, ConfigurationSpace, Constant, Float, InCondition, Integer, OrdinalHyperparameter

from surrogates.errors import InputError, unknown

_KEYS = ("low", "high", "log", "choices", "ordered", "when")


def short_form_space(entries: Mapping[str, Any]) -> ConfigurationSpace:
    parameters = {name: _parameter(name, entry) for name, entry in entries.items()}
    space = ConfigurationSpace()
    space.add(list(parameters.values()))
    for name, entry in entries.items():
        if isinstance(entry, Mapping) and "when" in entry:
            if not isinstance(entry["when"], Mapping) or len(entry["when"]) != 1:
                raise InputError(f'`when` of {name} must name one parent, as in {{ booster = ["dart"] }}.')
            [(parent, values)] = entry["when"].items()
            if parent not in parameters:
                raise unknown("parent", parent, parameters)
            space.add(
                InCondition(parameters[name], parameters[parent], values if isinstance(values, list) else [values])
            )
    return space


def _parameter(name: str, entry: Any) -> Any:
    if isinstance(entry, tuple) and len(entry) == 2:
        entry = {"low": entry[0], "high": entry[1]}
    elif isinstance(entry, list):
        if len(entry) == 2 and all(type(value) in (int, float) for value in entry):
            raise InputError(
                f"{name} = {entry} could be a range or two choices. Write {{ low = {entry[0]}, high = {entry[1]} }} "
                f"or {{ choices = {entry} }}."
            )
        entry = {"choices": entry}
    if not isinstance(entry, Mapping):
        return Constant(name, entry)
    for key in entry:
        if key not in _KEYS:
            raise unknown(f"key of {name}:", key, _KEYS)
    if "choices" in entry:
        return (OrdinalHyperparameter if entry.get("ordered") else Categorical)(name, entry["choices"])
    low, high, log = entry.get("low"), entry.get("high"), entry.get("log", False)
    if not (isinstance(low, int | float) and isinstance(high, int | float) and low < high and (low > 0 or not log)):
        raise InputError(
            f"{name} needs `choices`, or numbers with low < high (and low > 0 on a log scale), not {entry}."
        )
    return (Integer if isinstance(low, int) and isinstance(high, int) else Float)(name, (low, high), log=log)
