"""Failed trials, for libraries that take only finite losses."""

import math
from collections.abc import Sequence

MARGIN = 0.1  # how far a failure lies above the worst success, as a share of the successes' range


def failure_loss(losses: Sequence[float]) -> float | None:
    """A loss above every success, so that a failure ranks last. None until a trial has succeeded."""
    successes = [loss for loss in losses if math.isfinite(loss)]
    if not successes:
        return None
    best, worst = min(successes), max(successes)
    return worst + MARGIN * (worst - best or abs(worst) or 1.0)


class FiniteLosses:
    """Decides what a library is told of each trial.

    A failure is held back until a trial has succeeded, because no number is known to be bad before then.
    It is told again whenever the successes' range grows, or it would come to look like a good trial.
    """

    def __init__(self) -> None:
        self.losses: list[float] = []
        self._failure: float | None = None

    def add(self, loss: float) -> dict[int, float]:
        """What to tell the library now, by each trial's position: this loss, and any that have changed."""
        self.losses.append(loss)
        before, self._failure = self._failure, failure_loss(self.losses)
        if self._failure is None:
            return {}
        failed = [position for position, earlier in enumerate(self.losses) if not math.isfinite(earlier)]
        changed = dict.fromkeys(failed, self._failure) if self._failure != before else {}
        return changed | {len(self.losses) - 1: self.told(-1)}

    def told(self, position: int) -> float:
        """The finite loss that stands for a trial now. Some trial must have succeeded."""
        assert self._failure is not None
        return self.losses[position] if math.isfinite(self.losses[position]) else self._failure
