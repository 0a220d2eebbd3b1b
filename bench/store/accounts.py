"""What stored trials have cost their run's budget, which counts full evaluations."""

from collections.abc import Mapping, Sequence
from typing import Any

from bench.core import Fidelity, Trial

ROUNDING = 1e-9  # charges such as 1/3 must add up to a whole evaluation


def fidelity_of(task: Mapping[str, Any]) -> Fidelity | None:
    """From a task's stored description."""
    about = task.get("fidelity")
    return Fidelity(**{key: about[key] for key in Fidelity.__dataclass_fields__ if key in about}) if about else None


def charges(trials: Sequence[Trial], fidelity: Fidelity) -> list[float]:
    """Each trial's share of a full evaluation. `trials` are a run's, from its first."""
    reached: dict[int | None, float] = {trial.trial: trial.fidelity or fidelity.full for trial in trials}
    return [fidelity.charge(trial.fidelity, reached.get(trial.continues, 0.0)) for trial in trials]


def within(trials: Sequence[Trial], fidelity: Fidelity, budget: float) -> list[Trial]:
    """The trials that the run would have had with this budget: those before the first that does not fit."""
    spent = 0.0
    for count, charge in enumerate(charges(trials, fidelity)):
        if (spent := spent + charge) > budget + ROUNDING:
            return list(trials[:count])
    return list(trials)
