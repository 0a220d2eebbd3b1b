"""Surrogate models on plain arrays, and the registry that names them. Importing this is cheap."""

from collections.abc import Mapping
from typing import Any

from surrogates.errors import InputError
from surrogates.registry import names, register, resolve

__all__ = ["InputError", "check", "names", "register", "resolve"]


def check(surrogate: Any, settings: Mapping[str, Any] | None = None) -> list[str]:
    """Runs the contract's checks and returns their names. Raises an AssertionError that says what to mend."""
    from surrogates import checks  # it loads numpy and ConfigSpace

    __tracebackhide__ = True
    return checks.check(surrogate, settings)
