"""The wall clock of one call of `tune`."""

import math
import time


class Clock:
    """`started` is a reading of `time.monotonic`. Without `seconds`, time never runs out."""

    def __init__(self, seconds: float | None = None, started: float | None = None) -> None:
        self.seconds = seconds or math.inf
        self.end = (time.monotonic() if started is None else started) + self.seconds

    @property
    def is_limited(self) -> bool:
        return self.seconds < math.inf

    def left(self) -> float:
        return self.end - time.monotonic()

    def less(self, seconds: float) -> "Clock":
        """A clock that runs out so much earlier."""
        earlier = Clock(self.seconds)
        earlier.end = self.end - seconds
        return earlier
