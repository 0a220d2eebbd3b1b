"""The options of a task: the same ones on the command line, in a study file and in Python."""

from typing import Any

from pydantic import Field

from bench.checked_options import CheckedOptions, Texts
from bench.data.reading.options import ReadOptions
from bench.data.roles import Roles
from surrogates.errors import InputError


class XGBoostOptions(CheckedOptions):
    metric: str | None = None
    space: Any = None
    fixed: dict[str, Any] = Field(default_factory=dict)
    folds: Any = None
    test_size: float | None = None
    split_seed: int | None = Field(None, ge=0, lt=2**32)
    fold_seed: int | None = Field(None, ge=0, lt=2**32)
    stratify: bool | None = None
    shuffle: bool | None = None


XGBOOST = tuple(XGBoostOptions.model_fields)
_APPLIES_TO = {
    "task": XGBOOST,
    "data": ("target", "learner", *XGBOOST, *ReadOptions.model_fields, *Roles.model_fields),
    "table": ("score", "parameters", "cost", "categorical", "maximize", "space", *ReadOptions.model_fields),
    "objective": ("space", "maximize", "metric", "anchors"),
}
OWN_SOURCES = frozenset(_APPLIES_TO) - {"task"}


class TaskOptions(XGBoostOptions, Roles, ReadOptions):
    name: str | None = None
    task: str | None = None
    data: Any = None
    table: Any = None
    objective: Any = None
    target: Any = None
    learner: Any = None
    score: str | None = None
    parameters: Texts = Field(default_factory=list)
    cost: str | None = None
    maximize: bool = False
    anchors: tuple[float, float] | None = None

    def given(self, *keys: str) -> dict[str, Any]:
        return {key: getattr(self, key) for key in keys if key in self.model_fields_set}

    def source(self) -> str:
        """Which of task, data, table and objective this is. Every other option must go with that one."""
        sources = list(self.given(*_APPLIES_TO))
        if len(sources) != 1:
            came = " and ".join(sources or self.model_fields_set) or "nothing"
            raise InputError(f"A task needs exactly one of task, data, table and objective, but this one has {came}.")
        if stray := self.model_fields_set - {"name", sources[0], *_APPLIES_TO[sources[0]]}:
            owners = [source for source, keys in _APPLIES_TO.items() if min(stray) in keys]
            raise InputError(f"{min(stray)} goes with {' or '.join(owners)}, not with {sources[0]}.")
        return sources[0]
