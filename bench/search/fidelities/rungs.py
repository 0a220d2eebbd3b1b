"""The rungs: the few fidelities at which a model's trials run."""

import math

from bench.core import Fidelity

# Shares of the full fidelity, and the least ratio between two rungs at which the lower one is worth a stop.
# Where a task cannot resume, each rung is paid from scratch, so a middle one would add a third to the cost.
WHEN_RESUMING = (1 / 3, 1 / 9), 2.0
FROM_SCRATCH = (1 / 9,), 3.0


class Rungs:
    """Numbered from 0, the cheapest, to `top`, the full fidelity. A narrow range may leave only the top."""

    def __init__(self, fidelity: Fidelity) -> None:
        shares, least_ratio = WHEN_RESUMING if fidelity.resumes else FROM_SCRATCH
        self.levels = [fidelity.full]
        for share in shares:
            wanted = share * fidelity.full
            level = max(round(wanted) if fidelity.whole else wanted, fidelity.lowest)
            if level * least_ratio <= self.levels[0]:
                self.levels.insert(0, level)
        self.top = len(self.levels) - 1

    def fidelity(self, rung: int) -> float | None:
        """In the form that a proposal has."""
        return None if rung == self.top else self.levels[rung]

    def nearest(self, fidelity: float | None) -> int | None:
        """The rung that stands for a trial's fidelity, which a table or a user may have chosen.

        Only the full fidelity counts as the top, so without lower rungs a partial result has none.
        """
        if fidelity is None:
            return self.top
        return min(range(self.top), key=lambda rung: abs(math.log(self.levels[rung] / fidelity)), default=None)
