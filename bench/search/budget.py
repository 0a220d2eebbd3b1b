"""What a run may spend, and on how many workers."""

from collections.abc import Iterable
from dataclasses import dataclass

from bench.core import Fidelity, Proposal, Trial

ROUNDING = 1e-9  # in full evaluations: three thirds must fit into one


def charge_of(proposal: Proposal, continued: Proposal | None, fidelity: Fidelity | None) -> float:
    """What a trial takes from the budget, in full evaluations. `continued` is the trial that it goes on from."""
    if fidelity is None:
        return 1.0
    return fidelity.charge(proposal.fidelity, (continued.fidelity or 0.0) if continued else 0.0)


@dataclass(frozen=True, kw_only=True)
class Budget:
    trials: int
    seconds: float | None = None  # in the contestant and in evaluations
    evaluations: float | None = None  # the cost that the run may spend at any fidelity, in full evaluations
    workers: int | None = None  # trials at once. None is one, without a clock
    batch: bool = False  # all workers wait for the slowest
    real: bool = False  # the workers are processes on the wall clock. Otherwise they are simulated

    @property
    def keeps_costs(self) -> bool:
        return self.workers is not None or self.evaluations is not None

    def allows(self, evaluations: float) -> bool:
        return self.evaluations is None or evaluations <= self.evaluations + ROUNDING

    def covered(self, trials: Iterable[Trial], fidelity: Fidelity | None) -> list[Trial]:
        """Those of a run's trials that lie within this budget, in the order of their numbers."""
        within: dict[int | None, Trial] = {}
        charged = 0.0
        for trial in sorted(trials, key=lambda trial: trial.trial):
            charged += charge_of(trial, within.get(trial.continues), fidelity)
            if trial.trial > self.trials or not self.allows(charged):
                break
            within[trial.trial] = trial
        return list(within.values())
