"""Which of a run's trials count as found."""

from collections.abc import Iterable

from bench.core import Goals, Trial


def is_feasible(trial: Trial, goals: Goals) -> bool:
    """Whether it succeeded and kept every limit."""
    return not trial.error and all(excess <= 0 for excess in goals.violations(trial.values or {}))


def found(trials: Iterable[Trial], goals: Goals) -> list[Trial]:
    """Those that are feasible and at full fidelity."""
    return [trial for trial in trials if trial.fidelity is None and is_feasible(trial, goals)]


def best_of(trials: Iterable[Trial], goals: Goals) -> Trial | None:
    """The found trial with the lowest loss, and of equals the first."""
    return min(found(trials, goals), key=lambda trial: (trial.loss, trial.trial), default=None)
