"""A study, resolved: the tasks, contestants, seeds and budget of one command."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.search.contestants import ContestantSpec
from bench.search.streams import derive_seed
from bench.study.limits import MOST_RUNS, MOST_TRIALS, MOST_TRIALS_IN_ALL, OVERALL
from bench.tasks.task import Task
from surrogates.errors import InputError, whole_number


@dataclass(frozen=True, eq=False)
class Plan:
    name: str
    tasks: Sequence[Task]
    contestants: Sequence[ContestantSpec]
    seeds: Sequence[int]
    trials: int
    seconds: float | None = None  # a second budget for each run: time in its model and its evaluations
    kind: str = "comparison"  # or "search" (minimize), "tuning" or "recording"; a folder holds one kind
    recipe: Mapping[str, Any] = field(default_factory=dict)  # how to ask for this study again, as plain data

    def __post_init__(self) -> None:
        whole_number("trials", self.trials, 1, MOST_TRIALS)
        for kind, members in (("task", self.tasks), ("surrogate", self.contestants)):
            if not members:
                raise InputError(f"A study needs at least one {kind}.")
            name, count = Counter(member.name for member in members).most_common(1)[0]
            if count > 1:
                raise InputError(f"The {kind} {name!r} is listed {count} times. Give each a name of its own.")
        if any(task.name == OVERALL for task in self.tasks):
            raise InputError(f"The tables call all tasks together {OVERALL!r}. Give your task another name.")
        runs = len(self.tasks) * sum(len(self.seeds_of(contestant)) for contestant in self.contestants)
        if runs > MOST_RUNS or runs * self.trials > MOST_TRIALS_IN_ALL:
            raise InputError(
                f"{runs:,} runs of {self.trials:,} trials are past the limits of {MOST_RUNS:,} runs and "
                f"{MOST_TRIALS_IN_ALL:,} trials in a study. Split it into several folders."
            )
        for task in self.tasks:
            _require_storable(task)
            for contestant in self.contestants:
                contestant.require_support(task.problem, task.name)

    @property
    def is_timed(self) -> bool:
        """Whether seconds are its only real budget."""
        return self.seconds is not None and self.trials == MOST_TRIALS

    def seeds_of(self, contestant: ContestantSpec) -> Sequence[int]:
        return self.seeds[: contestant.seeds]

    def search_seed(self, task: Task, seed: int) -> int:
        """A single search takes the user's own seed. The contestant's name stays out, so that all start alike."""
        return seed if self.kind in ("search", "tuning") else derive_seed(task.name, seed)


def _require_storable(task: Task) -> None:
    for parameter in task.encoding.parameters:
        try:
            json.dumps(getattr(parameter, "values", None))
        except TypeError as error:
            raise InputError(
                f"The choices of {parameter.name} cannot be stored: {error}. Use names as the choices, and look "
                "the objects up in your objective."
            ) from None
