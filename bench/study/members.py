"""A plan's tasks and contestants as the store knows them: by fingerprint, and as plain descriptions."""

import contextlib
import json
import logging
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from bench.execution.payloads import pack
from bench.provenance.fingerprint import Fingerprint, by_name
from bench.provenance.sources import file_of, origin, read_source
from bench.search.contestants import ContestantSpec
from bench.search.optimizer import Optimizer
from bench.study.plan import Plan
from bench.tasks.task import Task
from surrogates.building import spread_source
from surrogates.contract import is_optimiser, shown
from surrogates.errors import InputError

log = logging.getLogger("surrobench")

# For runs made in this process: a digest after them, and the one before. See `own_changes_forgiven`.
_before_running: dict[str, str] = {}


class Member:
    """`inputs` are all that decides its part in a run."""

    description: dict[str, Any]

    def __init__(self, thing: Any, *inputs: Any) -> None:
        self.thing, self.inputs, self.found = thing, inputs, Fingerprint(*inputs)
        self.digest = _before_running.get(self.found.digest, self.found.digest)
        self.key = f"{type(thing).__name__}-{thing.name}-{self.digest}"
        self.libraries = dict(self.found.libraries)
        if self.found.opaque:
            log.warning(
                f"{thing.name} uses a {min(self.found.opaque)}, in which a change would go unseen. When it changes, "
                "change a `fingerprint` attribute on your function or class, or use another --out."
            )

    @cached_property
    def payload(self) -> bytes:
        return pack(self.thing, self.found.user_files)


def task_member(task: Task, plan: Plan) -> Member:
    defining = task.definition(), task.space, task.maximize, task.fingerprint
    ours = type(task), type(task.objective), getattr(task.objective, "costs", None), list(plan.start), plan.kind
    member = Member(task, defining, ours)
    member.description = {
        "name": task.name,
        "fingerprint": member.digest,
        "identity": identity(task),
        "metric": task.metric,
        "maximize": task.maximize,
        "dataset": task.dataset or task.name,
        "anchors": task.anchors and [task.to_loss(float(score)) for score in task.anchors],
        "parameters": [
            {"name": p.name, "kind": p.kind, "values": getattr(p, "values", None)} for p in task.encoding.parameters
        ],
        "notes": list(task.notes),
        "family": task.family,
        "credit": task.credit,
        "misread_before": list(task.misread_before),
    }
    return member


def identity(task: Task) -> str:
    """What a baseline knows a task by, on any machine and in any release."""
    return Fingerprint(task.definition(), task.space, task.maximize, task.fingerprint, portable=True).digest


def contestant_member(contestant: ContestantSpec, plan: Plan) -> Member:
    target = contestant.target
    settings = dict(contestant.settings), dict(contestant.options)
    loop = None if is_optimiser(target) else Optimizer
    member = Member(contestant, target, getattr(target, "fingerprint", None), *map(by_name, settings), loop)
    # An installed plug-in is often rebuilt without a new version number.
    if origin(module := target.__module__) == "library" and (source := read_source(module, file_of(module))):
        member.libraries[module] = f"source {source.digest[:8]}"
    member.description = {
        "name": contestant.name,
        "reference": contestant.reference,
        "fingerprint": member.digest,
        "settings": json.loads(json.dumps(settings[0], default=shown)),
        "options": settings[1],
        "own_loop": is_optimiser(target),
        "spread": spread_source(target),
        "seeds": list(plan.seeds_of(contestant)),
    }
    return member


def require_distinct_modules(members: Sequence[Member]) -> None:
    """A module that is imported inside a function is found by its name alone, so two of one name would mix."""
    for name in {name for member in members for name in member.found.late_imports}:
        files = {str(member.found.user_files[name]) for member in members if name in member.found.user_files}
        if len(files) > 1:
            raise InputError(f"{' and '.join(sorted(files))} share a name. Import it at the top of each file.")


@contextlib.contextmanager
def own_changes_forgiven(members: Sequence[Member]) -> Iterator[None]:
    """What users' code changes as it runs here, such as a counter or a cache, is no reason to redo its runs."""
    unloaded = {name for member in members for name in member.found.user_files if name not in sys.modules}
    try:
        yield
    finally:
        for name in unloaded & sys.modules.keys():  # so that the next run imports the file as it is by then
            package, _, attribute = name.rpartition(".")
            getattr(sys.modules.get(package), "__dict__", {}).pop(attribute, None)
            del sys.modules[name]
        for member in members:
            if (after := Fingerprint(*member.inputs)).sources == member.found.sources:
                _before_running[after.digest] = member.digest
