"""Spaces from ConfigSpace's files and from a study file's own short form, and spaces in words."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from ConfigSpace import Categorical, ConfigurationSpace, Constant, Float, InCondition, Integer, OrdinalHyperparameter

from bench.search.parameters import Numeric
from bench.search.space import MOST_PARAMETERS, Space
from bench.tasks.reading.encoding import decoded
from surrogates.errors import InputError, unknown

MOST_SPACE_BYTES = 10 * 2**20
_KEYS = ("low", "high", "log", "choices", "ordered", "when")


def make_space(given: Any) -> ConfigurationSpace:
    """From a space, a path, or a mapping in the short form."""
    if isinstance(given, ConfigurationSpace):
        return given
    if not isinstance(given, Mapping | str | Path):
        raise InputError(f"A space must be a ConfigurationSpace, a file or a table of parameters, not {given!r:.80}.")
    where = "the space" if isinstance(given, Mapping) else f"the space in {given}"
    try:
        with warnings.catch_warnings(action="ignore"):  # about old formats, which are read correctly
            space = _inline(given) if isinstance(given, Mapping) else _from_file(Path(given).expanduser())
        Space(space)
    except InputError as error:
        raise InputError(f"Cannot read {where}. {error}") from error
    except Exception as error:  # ConfigSpace reports a bad file by whatever error its parser meets
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise InputError(f"Cannot read {where}: {cause}. See docs/own-problems.md for the formats.") from error
    return space


def _from_file(path: Path) -> ConfigurationSpace:
    kind = path.suffix.lower()
    if kind not in (".json", ".yaml", ".yml", ".pcs"):
        raise InputError("Its name must end in .json, .yaml or .pcs.")
    if path.stat().st_size > MOST_SPACE_BYTES:
        raise InputError(f"It holds over {MOST_SPACE_BYTES // 2**20} MB, which is the limit for a space.")
    text = decoded(path.read_bytes())
    if kind == ".pcs":
        return _from_pcs(text.splitlines())
    content = json.loads(text) if kind == ".json" else yaml.safe_load(text)
    if not isinstance(content, dict) or not content.get("hyperparameters"):
        raise InputError(
            "It has no list of `hyperparameters` at its top. Write it with ConfigSpace's to_json or to_yaml."
        )
    _require_few(len(content["hyperparameters"]))
    for entry in content["hyperparameters"]:
        if str(entry.get("type")).startswith("normal") and None in (entry.get("lower"), entry.get("upper")):
            raise InputError(f"{entry.get('name')} is a normal parameter without bounds. Give it `lower` and `upper`.")
        # YAML reads 1e-5, written without a point, as text.
        entry |= {key: float(entry[key]) for key in ("lower", "upper") if isinstance(entry.get(key), str)}
    return ConfigurationSpace.from_serialized_dict(content)


def _from_pcs(lines: list[str]) -> ConfigurationSpace:
    from ConfigSpace.read_and_write import pcs, pcs_new

    statements = [text for line in lines if (text := " ".join(line.partition("#")[0].split()))]
    declared = [text for text in statements if "|" not in text and not text.startswith("{")]
    _require_few(len(declared))
    is_new = any(text.split()[1:2] in (["real"], ["integer"], ["categorical"], ["ordinal"]) for text in declared)
    space = (pcs_new if is_new else pcs).read(statements)
    if skipped := [text for text in declared if text.split()[0].partition("[")[0].partition("{")[0] not in space]:
        raise InputError(f"The line {skipped[0]!r} declares no parameter. Mend it, or make it a comment with #.")
    return space


def _require_few(count: int) -> None:
    if count > MOST_PARAMETERS:
        raise InputError(f"It has {count:,} parameters, and the limit is {MOST_PARAMETERS:,}.")


def _inline(entries: Mapping[str, Any]) -> ConfigurationSpace:
    _require_few(len(entries))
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


def describe_space(source: ConfigurationSpace) -> list[str]:
    lines = []
    for parameter in Space(source).parameters:
        if isinstance(parameter, Numeric):
            what = (
                f"{parameter.kind} from {parameter.lower:.6g} to {parameter.upper:.6g}" + ", log scale" * parameter.log
            )
        elif parameter.kind == "ordinal":
            what = f"a grid of {parameter.size} values from {parameter.values[0]} to {parameter.values[-1]}"
            what += ", log-spaced" * _is_log_spaced(parameter.values)
        else:
            what = "one of " + ", ".join(map(str, parameter.values[:12])) + ", ..." * (parameter.size > 12)
        when = "".join(f"; active if {str(c).partition(' | ')[2]}" for c in source.parent_conditions_of[parameter.name])
        lines.append(f"  {parameter.name}: {what}{when}")
    return lines


def _is_log_spaced(values: list[Any]) -> bool:
    if len(values) < 3 or not all(isinstance(value, int | float) and value > 0 for value in values):
        return False
    steps, log_steps = np.diff(values), np.diff(np.log(values))
    return bool(log_steps.std() / abs(log_steps.mean()) < steps.std() / abs(steps.mean()))
