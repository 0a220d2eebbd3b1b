"""A space from whatever the user gives: ConfigSpace's files, above all."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from ConfigSpace import ConfigurationSpace

from bench.data.reading.encoding import decoded
from bench.search.space import MOST_PARAMETERS, Space
from bench.tasks.spaces.short_form import short_form_space
from surrogates.errors import InputError

MOST_SPACE_BYTES = 10 * 2**20


def make_space(given: Any) -> ConfigurationSpace:
    """From a space, a path, or a mapping in the short form."""
    if isinstance(given, ConfigurationSpace):
        return given
    if not isinstance(given, Mapping | str | Path):
        raise InputError(f"A space must be a ConfigurationSpace, a file or a table of parameters, not {given!r:.80}.")
    where = "the space" if isinstance(given, Mapping) else f"the space in {given}"
    try:
        with warnings.catch_warnings(action="ignore"):  # about old formats, which are read correctly
            if isinstance(given, Mapping):
                _require_few(len(given))
                space = short_form_space(given)
            else:
                space = _from_file(Path(given).expanduser())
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
    text, _ = decoded(path.read_bytes())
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
