"""A task: something to minimise or maximise over a space."""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from ConfigSpace import ConfigurationSpace

from bench.core import Config, Fidelity, Goals, Problem, Proposal, Result
from bench.search.run import Snapper
from bench.search.space import Space
from bench.tasks.evaluation import attempt
from surrogates.errors import InputError


def _own_copy(config: Config) -> Config:
    """An objective may change what it is given, and a choice may be a list or a dict."""
    return {name: copy.deepcopy(value) if type(value) in (dict, list) else value for name, value in config.items()}


class _WholeSpace:
    """Every configuration can be evaluated as it is."""

    def snap(self, proposal: Proposal) -> Proposal:
        return proposal

    def use(self, proposal: Proposal) -> None:
        pass


@dataclass(eq=False)
class Task:
    """`objective(config)` returns a score, which is minimised unless `maximize` is set.

    An objective that names a `seed` parameter gets a different one for each trial, the same for every
    contestant. `test(config)` scores the chosen configuration on data that the search never saw.
    `anchors` are the best known score and the median score of a random configuration; without them,
    regret is anchored on the study's own trials.
    """

    name: str
    objective: Callable[..., float]
    space: ConfigurationSpace
    _: KW_ONLY
    maximize: bool = False
    metric: str = "score"
    test: Callable[[Config], float] | None = None
    anchors: tuple[float, float] | None = None
    dataset: str = ""  # tasks that name one dataset count once in claims about new tasks
    fingerprint: object = None  # change it when something that the harness cannot see has changed
    notes: Sequence[str] = ()  # what was understood of the user's input, shown before any work
    family: str = ""  # the benchmark that it belongs to, by which large reports are grouped
    credit: str = ""  # who made its data, as a citation for the report
    misread_before: Sequence[str] = ()  # how release 0.1 misread its file, which makes that release's baselines void

    repeats_its_losses: ClassVar[bool] = True  # so a new release can be checked by evaluating a stored trial again

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A task's name must be text, not {self.name!r}. Write Task(name, objective, space).")
        if not callable(self.objective):
            raise InputError(f"The objective of {self.name} must be a function, not {self.objective!r:.80}.")
        self.encoding = Space(self.space)
        self.goals = Goals()
        self.fidelities: Fidelity | None = None
        if self.anchors is not None and (np.shape(self.anchors) != (2,) or not np.isfinite(self.anchors).all()):
            raise InputError(f"anchors must be two numbers, the best score and the median, not {self.anchors!r}.")
        if self.anchors is not None and self.to_loss(self.anchors[0]) > self.to_loss(self.anchors[1]):
            raise InputError(f"anchors must be (best score, median score), but the best of {self.anchors} is worse.")

    def to_loss(self, score: float) -> float:
        """Also turns a loss back into a score."""
        return -score if self.maximize else score

    @property
    def problem(self) -> Problem:
        return Problem(space=self.encoding)

    def snapper(self) -> Snapper:
        return _WholeSpace()

    def evaluate(self, proposal: Proposal, seed: int) -> Result:
        keywords = {"seed": seed} if self._takes_seed else {}
        return self._as_loss(attempt(self.objective, _own_copy(proposal.config), **keywords))

    def evaluate_on_test(self, config: Config) -> Result:
        assert self.test is not None
        return self._as_loss(attempt(self.test, _own_copy(config)))

    def definition(self) -> Any:
        """All that decides a configuration's loss, apart from the harness's own code."""
        definition = getattr(self.objective, "definition", None)
        return definition() if definition else (self.objective, self.test)

    def _as_loss(self, result: Result) -> Result:
        result.loss = self.to_loss(result.loss)
        return result

    @cached_property
    def _takes_seed(self) -> bool:
        try:
            bound = getattr(self.objective, "keywords", {})  # by functools.partial
            return "seed" in inspect.signature(self.objective).parameters and "seed" not in bound
        except ValueError:  # some callables written in C have no signature
            return False
