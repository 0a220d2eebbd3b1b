"""A contestant's name in the tables: its model's, then the options that set it apart."""

from collections.abc import Mapping
from typing import Any

from bench.search.modes import sources_of
from surrogates.contract import name_of, shown
from surrogates.registry import PARTS


def label(option: str, value: Any) -> str:
    """A user's part goes by the name after the colon, so that moving its file renames nothing."""
    if option == "earlier":
        return "+".join(source.name for source in sources_of(value)) or "none"
    if option not in PARTS or isinstance(value, int):
        return shown(value)
    return value.rpartition(":")[2] if isinstance(value, str) else name_of(value)


def with_options(name: str, labels: Mapping[str, str]) -> str:
    """For example, xgboost(rounds=20) and an acquisition give xgboost(rounds=20, acquisition=lcb)."""
    if not labels:
        return name
    return f"{name[:-1]}, {_listed(labels)})" if name.endswith(")") else f"{name}({_listed(labels)})"


def without_options(name: str, labels: Mapping[str, str]) -> str:
    """Undoes `with_options`."""
    if labels and name.endswith(ending := f", {_listed(labels)})"):
        return name.removesuffix(ending) + ")"
    return name.removesuffix(f"({_listed(labels)})") if labels else name


def _listed(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{option}={text}" for option, text in labels.items())
