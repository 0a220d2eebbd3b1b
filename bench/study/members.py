"""A plan's tasks and contestants as the store knows them: by fingerprint, and as plain descriptions."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bench.search.optimizer import Optimizer
from bench.study.fingerprint import Fingerprint
from bench.study.parcels import pack
from bench.study.plan import Contestant, Plan
from bench.study.sources import origin, read_source
from bench.tasks.task import Task
from surrogates.building import spread_source
from surrogates.contract import is_optimiser
from surrogates.errors import InputError


@dataclass(eq=False)
class Member:
    thing: Any  # a Task or a Contestant
    key: str  # unique across studies, because workers on a cluster keep what they were sent
    digest: str
    libraries: dict[str, str]
    user_modules: set[str]
    description: dict[str, Any]

    @cached_property
    def parcel(self) -> bytes:
        return pack(self.thing, self.user_modules)


def task_member(task: Task, plan: Plan) -> Member:
    _require_storable(task)
    # The identity leaves our own code out, so that a baseline outlives a release.
    identity = Fingerprint(task.definition(), task.space, task.maximize, task.fingerprint, with_our_code=False)
    objective = task.objective if hasattr(task.objective, "__code__") else type(task.objective)
    code = Fingerprint(identity.digest, type(task), objective, list(plan.start), plan.single)
    description = {
        "name": task.name,
        "identity": identity.digest,
        "metric": task.metric,
        "maximize": task.maximize,
        "dataset": task.dataset or task.name,
        "anchors": task.anchors and [task.to_loss(float(score)) for score in task.anchors],
        "has_test": task.test is not None,
        "parameters": [
            {
                "name": p.name,
                "kind": p.kind,
                "log": getattr(p, "log", False),
                "values": getattr(p, "values", None),
            }
            for p in task.arrays.parameters
        ],
        "notes": list(task.notes),
    }
    libraries, modules = identity.libraries | code.libraries, identity.user_modules | code.user_modules
    return Member(task, f"task-{task.name}-{code.digest}", code.digest, libraries, modules, description)


def contestant_member(contestant: Contestant) -> Member:
    target = contestant.target
    loop = None if is_optimiser(target) else Optimizer
    code = Fingerprint(
        target,
        getattr(target, "fingerprint", None),
        dict(contestant.settings),
        dict(contestant.options),
        loop,
    )
    libraries = code.libraries
    # An installed plug-in is often rebuilt without a new version number.
    if origin(module := target.__module__) == "library" and (source := read_source(module)):
        libraries = libraries | {module: f"source {source.digest[:8]}"}
    description = {
        "name": contestant.name,
        "reference": contestant.reference,
        "fingerprint": code.digest,
        "settings": json.loads(json.dumps(dict(contestant.settings), default=repr)),
        "options": dict(contestant.options),
        "spread": spread_source(target),
    }
    key = f"contestant-{contestant.name}-{code.digest}"
    return Member(contestant, key, code.digest, libraries, code.user_modules, description)


def _require_storable(task: Task) -> None:
    for parameter in task.arrays.parameters:
        try:
            json.dumps(getattr(parameter, "values", None))
        except TypeError as error:
            raise InputError(
                f"The choices of {parameter.name} cannot be stored: {error}. Use names as the choices, and look "
                "the objects up in your objective."
            ) from None
