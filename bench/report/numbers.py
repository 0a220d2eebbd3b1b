"""Numbers rounded to their precision, and lists in words."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

BLANK = "–"


def plain(value: float, digits: int = 3) -> str:
    """To significant digits, without an exponent unless the number is extreme."""
    if math.isnan(value):
        return BLANK
    if value == 0 or not 1e-4 <= abs(value) < 1e7:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def fixed(value: float, places: int = 3) -> str:
    return BLANK if math.isnan(value) else f"{value:z.{places}f}"


def with_intervals(values: Iterable[float], margins: Iterable[float]) -> list[str]:
    """A column of `value ±margin`, all to the one decimal place at which the typical margin starts to matter."""
    pairs = list(zip(values, margins, strict=True))
    # A margin at the limit of floating point is the rounding error of equal values.
    known = [margin for value, margin in pairs if margin > 1e-12 * abs(value)]
    if not known:
        return [plain(value, 4) for value, _ in pairs]
    places = -math.floor(math.log10(float(np.median(known)) / 2))
    if not -6 <= places <= 6:
        return [f"{plain(value)} ±{margin:.0e}" if margin > 0 else plain(value) for value, margin in pairs]
    shown = max(places, 0)
    return [
        BLANK if math.isnan(value) else f"{value:z.{shown}f}" + ("" if math.isnan(margin) else f" ±{margin:.{shown}f}")
        for value, margin in pairs
    ]


def whole(value: float, otherwise: str = BLANK) -> str:
    return otherwise if math.isnan(value) else f"{value:,.0f}"


def percent(value: float, signed: bool = False) -> str:
    return BLANK if math.isnan(value) else f"{value:{'+' * signed}z.0%}"


def p_value(value: float, otherwise: str = BLANK) -> str:
    return otherwise if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def listed(names: Sequence[str]) -> str:
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
