"""Tasks and contestants, packed for processes that cannot import the user's code."""

import io
import marshal
import pickle
import sys
from collections.abc import Mapping
from importlib.abc import InspectLoader, MetaPathFinder
from importlib.util import decode_source, spec_from_loader
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from surrogates.errors import InputError


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        # cloudpickle blanks the file's name, without which a traceback shows no line of the user's code.
        return (
            (marshal.loads, (marshal.dumps(thing),)) if isinstance(thing, CodeType) else super().reducer_override(thing)
        )


class _ShippedModules(MetaPathFinder, InspectLoader):
    """The last resort for a module that the user's code imports inside a function, far from the user's disk."""

    def __init__(self) -> None:
        self.sources: dict[str, tuple[bool, bytes]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return spec_from_loader(name, self) if name in self.sources else None

    def is_package(self, name: str) -> bool:
        return self.sources[name][0]

    def get_source(self, name: str) -> str:
        return decode_source(self.sources[name][1])


_SHIPPED = _ShippedModules()


def pack(thing: Any, user_files: Mapping[str, Path]) -> bytes:
    """The user's code travels by value, so a worker needs no shared disk and sees no later edit."""
    files = {name: file for name, file in user_files.items() if file.suffix == ".py"}
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in files if name in sys.modules and name not in already]
    payload = io.BytesIO()
    pickle.dump({name: (file.name == "__init__.py", file.read_bytes()) for name, file in files.items()}, payload)
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(payload).dump(thing)
    except (TypeError, ValueError, AttributeError, RecursionError, pickle.PicklingError) as error:
        raise InputError(
            f"{thing.name} cannot be sent to a worker: {error}. Create locks, files and connections inside "
            "the function that uses them, or run in this process with --jobs 1 and no --timeout."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return payload.getvalue()


def unpack(payload: bytes) -> Any:
    stream = io.BytesIO(payload)
    _SHIPPED.sources |= pickle.load(stream)
    if _SHIPPED not in sys.meta_path:
        sys.meta_path.append(_SHIPPED)
    return pickle.load(stream)
