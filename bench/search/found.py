"""Which of a run's trials count as found."""

from collections.abc import Iterable
from itertools import compress

from bench.core import Goals, Trial
from bench.search.objectives.fronts import on_front


def is_feasible(trial: Trial, goals: Goals) -> bool:
    """Whether it succeeded and kept every limit."""
    return not trial.error and all(excess <= 0 for excess in goals.violations(trial.values or {}))


def found(trials: Iterable[Trial], goals: Goals) -> list[Trial]:
    """Those that are feasible and at full fidelity."""
    succeeded = [trial for trial in trials if trial.fidelity is None and not trial.error]
    return [trial for trial in succeeded if is_feasible(trial, goals)] if goals.have_limits else succeeded


def best_of(trials: Iterable[Trial], goals: Goals) -> Trial | None:
    """The found trial with the lowest loss, and of equals the first."""
    return min(found(trials, goals), key=lambda trial: (trial.loss, trial.trial), default=None)


def front_of(trials: Iterable[Trial], goals: Goals) -> list[Trial]:
    """The found trials that no other dominates, by their first score. Of equal ones, the first counts."""
    if not goals.are_several:
        return [best] if (best := best_of(trials, goals)) else []
    ranked = sorted(found(trials, goals), key=lambda trial: (goals.losses(trial.values or {}), trial.trial))
    return list(compress(ranked, on_front([goals.losses(trial.values or {}) for trial in ranked]))) if ranked else []
