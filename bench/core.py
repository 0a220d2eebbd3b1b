"""The few types that every layer speaks. Importing this loads no numerical library."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from bench.search.space import Space

Config = dict[str, Any]  # a value for each active parameter


class Exhausted(Exception):
    """Raised by `ask` when every configuration of a finite space has been proposed."""


class SearchFailed(RuntimeError):
    """The surrogate failed, or no trial succeeded. `trials` holds what had been evaluated."""

    def __init__(self, message: str, trials: Any = None) -> None:
        super().__init__(message)
        self.trials = trials


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """All that a contestant may know of a task."""

    space: "Space"
    # Given a seed, yields distinct random configurations. Only a task that cannot evaluate its whole space has it.
    draws: Callable[[int], Iterator[Config]] | None = None
    objectives: Sequence[str] = ("loss",)
    constraints: Mapping[str, tuple[float, float]] | None = None  # the lowest and highest allowed, by value's name
    fidelity: tuple[float, float] | None = None  # the lowest and the full one
    earlier: Sequence[Any] = ()  # the trials of earlier tasks

    @property
    def needs(self) -> frozenset[str]:
        """What a contestant must support in order to take part."""
        features = {
            "several objectives": len(self.objectives) > 1,
            "constraints": self.constraints,
            "fidelities": self.fidelity,
            "earlier tasks": self.earlier,
        }
        return frozenset(name for name, present in features.items() if present)


@dataclass(kw_only=True)
class Proposal:
    """What to evaluate."""

    config: Config
    fidelity: float | None = None  # None is the full one
    continues: int | None = None  # the number of the trial that this one goes on from


@dataclass(kw_only=True)
class Result:
    """What an evaluation gave."""

    loss: float = math.nan  # lower is better; NaN if the evaluation failed
    error: str = ""
    evaluate_seconds: float = math.nan
    cost: float | None = None  # on the run's clock, where the task declares one
    values: Mapping[str, float] | None = None  # further objectives and constraints, by name
    curve: Mapping[float, float] | None = None  # the loss at each lower fidelity that was passed on the way
    details: dict[str, Any] | None = None  # whatever else the task learnt

    @staticmethod
    def of(loss: Any, *, error: str = "", evaluate_seconds: float = math.nan) -> "Result":
        """From what an objective returned. NaN and infinity are failures, and anything but a number is a TypeError."""
        if not hasattr(loss, "__float__") or isinstance(loss, str):
            raise TypeError(f"The objective must return one number, but returned {loss!r:.80}.")
        if math.isfinite(loss := float(loss)) and not error:
            return Result(loss=loss, evaluate_seconds=evaluate_seconds)
        return Result(error=error or f"The objective returned {loss}.", evaluate_seconds=evaluate_seconds)

    @property
    def status(self) -> str:
        return "failed" if self.error else "ok"


@dataclass(kw_only=True)
class Forecast:
    """What the model expected before an evaluation, and what came, all on the model's scale."""

    mean: float = math.nan
    std: float = math.nan
    observed: float = math.nan
    percentile: float = math.nan  # the probability that the model gave to a loss this low or lower
    fallback: str = ""  # why the configuration was drawn at random, where the model should have chosen


@dataclass(kw_only=True)
class Trial(Forecast, Result, Proposal):
    """A proposal, its result and the forecast. It keeps this form from the loop to the store."""

    trial: int  # its number in the run, from 1
    suggest_seconds: float = 0.0  # the contestant's time, in suggesting and in observing it
    start: float | None = None  # on the run's clock, where trials overlap
    end: float | None = None

    @property
    def seconds(self) -> float:
        return self.suggest_seconds + (0.0 if math.isnan(self.evaluate_seconds) else self.evaluate_seconds)

    @property
    def result(self) -> Result:
        return Result(**{name: getattr(self, name) for name in Result.__dataclass_fields__})


class Contestant(Protocol):
    """A model in the shared loop, or a whole optimiser, as a run sees it."""

    def suggest(self, number: int, pending: Sequence[Proposal]) -> Proposal:
        """`number` counts the suggestions from 1. `pending` are proposals that have no result yet."""

    def observe(self, trial: Trial) -> Forecast | None:
        """Learns from a trial, which need not be its own proposal, and returns what it had expected of it."""
