"""The anchors of regret that ship with the built-in tasks: the best known score, and a random configuration's median.

Versions of XGBoost draw rows and cut bins differently, so one configuration has different scores under each. A task
that trains XGBoost therefore has several sets of anchors. Each set lists the versions that it was measured or checked
on, and the scores of a few fixed configurations (the probes), by which it is recognised under any other version.
The floors of later sets give the same searches the same regret as the first: see tests/benchmarks/shipped_data.py.
"""

import json
from importlib.resources import files
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace
from ConfigSpace.util import deactivate_inactive_hyperparameters

from bench.search.space import Config
from bench.tasks.task import Task

PROBES = 8
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def _shipped(name: str) -> Any:
    return json.loads(files(__package__).joinpath("anchors.json").read_text("utf-8")).get(name)


def shipped_anchors(name: str) -> tuple[float, float] | None:
    """For a task whose scores depend on no library."""
    anchors = _shipped(name)
    return anchors and (anchors["best"], anchors["median"])


def xgboost_anchors(task: Task, version: str) -> tuple[float, float] | None:
    """The shipped anchors that hold for a task under the installed version of XGBoost, or None if none do."""
    sets = _shipped(task.name) or []
    holding = [anchors for anchors in sets if version in anchors["xgboost"]]
    if sets and not holding:
        holding = sets_that_hold(sets, probe_scores(task))
    return (holding[0]["best"], holding[0]["median"]) if holding else None


def known_to_differ(name: str, one_version: str, other_version: str) -> bool:
    """Whether these two versions of XGBoost were found to score the task differently."""
    sets = _shipped(name)
    versions = {one_version, other_version}
    return isinstance(sets, list) and sum(bool(versions & set(anchors["xgboost"])) for anchors in sets) > 1


def sets_that_hold(sets: list[dict[str, Any]], scores: list[float]) -> list[dict[str, Any]]:
    return [anchors for anchors in sets if np.allclose(scores, anchors["probes"], rtol=1e-5, atol=1e-6)]


def probe_scores(task: Task) -> list[float]:
    try:
        return [task.objective(_probe(task.space, number)) for number in range(1, PROBES + 1)]
    except ValueError:  # XGBoost's errors are of this kind. The task's own trials will show the message.
        return [np.nan] * PROBES


def _probe(space: ConfigurationSpace, number: int) -> Config:
    """Multiples of the golden ratio spread evenly, and depend on no library's random generator."""
    values = {}
    for position, parameter in enumerate(sorted(space.values(), key=lambda parameter: parameter.name), 1):
        choices = getattr(parameter, "choices", None)
        share = number * position * _GOLDEN_RATIO % 1
        values[parameter.name] = choices[number % len(choices)] if choices else parameter.to_value(share)
    active = deactivate_inactive_hyperparameters(values, space)
    return {name: np.asarray(value).item() for name, value in active.items()}
