"""Ranges of numbers: the bounds that ConfigSpace can hold, and steps, which it has dropped."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
from ConfigSpace import OrdinalHyperparameter

from bench.search.parameters import WEIGHTS
from surrogates.errors import InputError

MOST_STEPS = 10_000
DECIMALS = 13  # ConfigSpace rounds every float to these
_LARGEST_FLOAT = 1e290  # rounding a larger one overflows
_LARGEST_INTEGER = 2**63 - 1


def require_holdable(name: object, low: Any, high: Any, integer: bool) -> None:
    """Refuses a bound that ConfigSpace would change silently, or fail on obscurely."""
    for bound in (low, high):
        if isinstance(bound, bool) or not isinstance(bound, int | float) or not abs(bound) < math.inf:
            raise InputError(f"The bounds of {name} must be finite numbers, not {bound!r}.")
        if integer and bound % 1:
            raise InputError(f"{name} is an integer, so its bounds must be whole numbers, not {bound}.")
        if abs(bound) > (_LARGEST_INTEGER if integer else _LARGEST_FLOAT) or (integer and float(bound) != bound):
            limit = "whole numbers exactly only up to 2**53" if integer else f"numbers only up to {_LARGEST_FLOAT:g}"
            raise InputError(f"{name} has the bound {bound}, but ConfigSpace holds {limit}. Give a smaller one.")
    for bound in () if integer else (low, high):
        if abs(round(bound, DECIMALS) - bound) > 1e-3 * min(abs(bound), abs(high - low) or math.inf):
            raise InputError(
                f"{name} has the bound {bound}, which ConfigSpace would round to {round(bound, DECIMALS):g}, since it "
                f"keeps {DECIMALS} decimals. Search its exponent instead, and convert that in your objective."
            )


def stepped(parameter: Any, step: Any) -> Any:
    """The values lower, lower + step, ... of a numeric parameter, each as likely as its scale and prior make it."""
    name, integer = parameter.name, isinstance(parameter.lower, int | np.integer)
    if isinstance(step, bool) or not isinstance(step, int | float) or not 0 < step < math.inf or (integer and step % 1):
        raise InputError(f"The step of {name} must be a {'whole ' * integer}number above 0, not {step!r}.")
    if integer and step == 1:
        return parameter
    # Decimals, so that the third step of 0.1 is 0.3 and not 0.30000000000000004.
    low, high, size = (Decimal(str(number)) for number in (parameter.lower, parameter.upper, step))
    count = math.floor((high - low) / size + Decimal("1e-9")) + 1
    if not 2 <= count <= MOST_STEPS:
        raise InputError(
            f"A step of {step} gives {name} {count:,} values from {low} to {high}, but it must give 2 to "
            f"{MOST_STEPS:,}. Change the step, or leave it out."
        )
    values = [(int if integer else float)(min(low + index * size, high)) for index in range(count)]
    # pdf_values is a density on the parameter's own scale, where a step is 1 / value wide if that scale is log.
    weights = parameter.pdf_values(np.array(values)) / (np.array(values) if parameter.log else 1)
    meta = None if np.ptp(weights) <= 1e-9 * weights.max() else {WEIGHTS: [float(f"{w:.6g}") for w in weights]}
    default = min(values, key=lambda value: abs(value - parameter.default_value))
    return OrdinalHyperparameter(name, values, default_value=default, meta=meta)
