"""Shares the budget between scouting and thorough trials, by which of them has been finding new bests."""


class Turns:
    """After the k-th scout in a row that reaches the full fidelity in vain, k thorough trials follow.

    A thorough trial that finds a new best earns one more.
    """

    def __init__(self) -> None:
        self._scouts_in_vain = 0
        self._thorough_left = 0

    @property
    def is_thorough(self) -> bool:
        return self._thorough_left > 0

    def take(self) -> None:
        self._thorough_left = max(self._thorough_left - 1, 0)

    def scout_finished(self, is_best: bool) -> None:
        self._scouts_in_vain = 0 if is_best else self._scouts_in_vain + 1
        self._thorough_left = self._scouts_in_vain

    def thorough_finished(self, is_best: bool) -> None:
        self._thorough_left += is_best
