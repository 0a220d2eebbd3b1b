"""From what a user names, a model or a whole optimiser, to a contestant that a run can use."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ConfigSpace import ConfigurationSpace

from bench.core import Contestant, Problem, Proposal, Trial
from bench.search.loop import LoopOptions, ModelSearch
from bench.search.space import Space
from surrogates.building import construct, validate
from surrogates.contract import ContractError, is_optimiser, name_of
from surrogates.errors import InputError, unknown, whole_number
from surrogates.loading import OURS


class AskAndTell:
    """The contestant that a class with `ask` and `tell` becomes."""

    supports: frozenset[str] = frozenset()

    def __init__(self, problem: Problem, target: Any, settings: Mapping[str, Any], seed: int) -> None:
        self._space = problem.space
        self._optimiser = construct(target, settings, seed, space=problem.space.source, draws=problem.draws)

    def suggest(self, number: int, pending: Sequence[Proposal]) -> Proposal:
        config = self._optimiser.ask()
        try:
            return Proposal(config=self._space.clean(config))
        except InputError as error:
            raise ContractError(f"{name_of(self._optimiser)}.ask proposed an illegal configuration. {error}") from None

    def observe(self, trial: Trial) -> None:
        self._optimiser.tell(dict(trial.config), math.inf if trial.error else trial.loss)


@dataclass(frozen=True, eq=False)
class ContestantSpec:
    """How to build a contestant. Each run builds its own."""

    name: str
    target: Any  # a class, or a model that each run copies
    reference: str = ""  # the name or path that it was given by; empty for an object
    settings: Mapping[str, Any] = field(default_factory=dict)  # for its constructor
    options: Mapping[str, Any] = field(default_factory=dict)  # for the loop
    seeds: int | None = None  # it runs on only the first so many of the study's seeds

    def __post_init__(self) -> None:
        validate(self.target, self.settings)
        self._loop_options()
        if self.seeds is not None:
            whole_number(f"seeds of {self.name}", self.seeds, 1, 2**31)
        # Ours are cheap to build, and check their settings as they are built.
        if self.settings and self.target.__module__.partition(".")[0] in OURS:
            self.build(Problem(space=Space(ConfigurationSpace({"x": (0.0, 1.0)}))), seed=0)

    def build(self, problem: Problem, seed: int) -> Contestant:
        if is_optimiser(self.target):
            return AskAndTell(problem, self.target, self.settings, seed)
        return ModelSearch(problem, self.target, self.settings, seed, self._loop_options())

    def require_support(self, problem: Problem, task: str) -> None:
        adapter = AskAndTell if is_optimiser(self.target) else ModelSearch
        if lacking := problem.needs - adapter.supports:
            raise InputError(f"{task} has {min(lacking)}, which {self.name} does not support. Leave one of them out.")

    def demands(self, cores: int) -> tuple[int, int]:
        """The workers, and the threads for each, that it can use. A heavy model states its own."""
        threads = whole_number(f"threads of {self.name}", getattr(self.target, "threads", 1), 1, 1024)
        most = whole_number(f"max_workers of {self.name}", getattr(self.target, "max_workers", cores), 1, 100_000)
        return max(1, min(most, cores // threads)), threads

    def _loop_options(self) -> LoopOptions:
        for key in self.options:
            if key not in LoopOptions.__dataclass_fields__:
                raise unknown("option", key, [*LoopOptions.__dataclass_fields__, "settings"])
            if is_optimiser(self.target):
                raise InputError(f"{self.name} has its own loop, so {key!r} does not apply. Use its settings.")
        return LoopOptions(**self.options)
