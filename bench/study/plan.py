"""A study, resolved: the tasks, contestants, seeds and budget of one command."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ConfigSpace import ConfigurationSpace

from bench.search.optimizer import Optimizer, loop_options
from bench.search.space import Config
from bench.search.streams import derive_seed
from bench.study.limits import MOST_RUNS, MOST_TRIALS, MOST_TRIALS_IN_ALL, OVERALL
from bench.tasks.task import Task
from surrogates.building import validate
from surrogates.errors import InputError, whole_number
from surrogates.loading import OURS


@dataclass(frozen=True, eq=False)
class Contestant:
    name: str
    target: Any  # a class, or a model that each run copies
    reference: str = ""  # the name or path that it was given by; empty for an object
    settings: Mapping[str, Any] = field(default_factory=dict)  # for its constructor
    options: Mapping[str, Any] = field(default_factory=dict)  # for the loop
    seeds: int | None = None  # it runs on only the first so many of the study's seeds

    def __post_init__(self) -> None:
        validate(self.target, self.settings)
        if self.seeds is not None:
            whole_number(f"seeds of {self.name}", self.seeds, 1, MOST_RUNS)
        loop_options(self.target, self.options)
        if self.settings and self.target.__module__.partition(".")[0] in OURS:  # ours are cheap to build, and check
            Optimizer(ConfigurationSpace({"x": (0.0, 1.0)}), self.target, settings=self.settings)

    def demands(self, cores: int) -> tuple[int, int]:
        """The workers, and the threads for each, that it can use. A heavy model states its own."""
        threads = whole_number(f"threads of {self.name}", getattr(self.target, "threads", 1), 1, 1024)
        most = whole_number(f"max_workers of {self.name}", getattr(self.target, "max_workers", cores), 1, 100_000)
        return max(1, min(most, cores // threads)), threads


@dataclass(frozen=True, eq=False)
class Plan:
    name: str
    tasks: Sequence[Task]
    contestants: Sequence[Contestant]
    seeds: Sequence[int]
    trials: int
    seconds: float | None = None  # a second budget for each run: time in its model and its evaluations
    start: Sequence[Config] = ()  # evaluated first, before anything is proposed
    single: bool = False  # one search on the user's own seed, as opposed to a comparison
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

    @property
    def is_timed(self) -> bool:
        """Whether seconds are its only real budget."""
        return self.seconds is not None and self.trials == MOST_TRIALS

    def seeds_of(self, contestant: Contestant) -> Sequence[int]:
        return self.seeds[: contestant.seeds]

    def search_seed(self, task: Task, seed: int) -> int:
        """The contestant's name stays out, so that all contestants start alike."""
        return seed if self.single else derive_seed(task.name, seed)
