"""Tasks and contestants, packed for processes that cannot import the user's code."""

import pickle
import sys
from collections.abc import Iterable
from typing import Any

import cloudpickle

from surrogates.errors import InputError


def pack(thing: Any, user_modules: Iterable[str]) -> bytes:
    """The user's code travels by value, so a worker needs no shared disk and sees no later edit."""
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in user_modules if name in sys.modules and name not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(thing)
    except (TypeError, ValueError, AttributeError, RecursionError, pickle.PicklingError) as error:
        raise InputError(
            f"{thing.name} cannot be sent to a worker: {error}. Create locks, files and connections inside "
            "the function that uses them, or run in this process with --jobs 1 and no --timeout."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
