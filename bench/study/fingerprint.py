"""Digests of whatever produced a run, so that stored work is never passed off as new.

Code in a file counts by its source, with the user's modules that it imports. Code in a script or a
notebook counts by its bytecode and the values that it reads, so that the rest of the script may change.
Libraries are kept apart, by version: an upgrade is the user's to judge.
"""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from itertools import pairwise
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np
from ConfigSpace import ConfigurationSpace

from bench.study.sources import library_version, origin, read_source

# These find and name things. They decide no result, and change whenever a name is added.
_PLUMBING = ("bench", "surrogates", "surrogates.registry", "surrogates.errors", "surrogates.loading")
_CLASS_NOISE = ("__dict__", "__doc__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl")


class Fingerprint:
    """With `with_our_code` off, the digest is the same in every release of surrobench."""

    def __init__(self, *things: Any, with_our_code: bool = True) -> None:
        self.libraries: dict[str, str] = {}
        self.user_modules: set[str] = set()
        self._with_our_code = with_our_code
        self._hash = hashlib.sha256()
        self._modules: set[str] = set()
        self._visited: dict[int, Any] = {}  # holds each object, so that no id is used twice
        self._add(things)
        self.digest = self._hash.hexdigest()[:20]

    def _write(self, text: object) -> None:
        self._hash.update(f"{text}\x1f".encode(errors="backslashreplace"))

    def _add(self, thing: Any) -> None:
        if thing is None or isinstance(thing, str | bytes | int | float | complex):
            self._write(repr(thing))
        elif isinstance(thing, np.ndarray) and thing.dtype != object:
            self._write((thing.dtype.str, thing.shape))
            self._hash.update(np.ascontiguousarray(thing).view(np.uint8).data if thing.size else b"")
        elif isinstance(thing, tuple):
            self._add_all(thing)
        elif id(thing) in self._visited:
            self._write("again")
        else:
            self._visited[id(thing)] = thing
            self._add_composite(thing)

    def _add_all(self, things: Any) -> None:
        self._write(len(things))
        for thing in things:
            self._add(thing)

    def _add_composite(self, thing: Any) -> None:
        if isinstance(thing, list):
            self._add_all(thing)
        elif isinstance(thing, dict):
            self._add_all(sorted(thing.items(), key=lambda item: repr(item[0])))
        elif isinstance(thing, set | frozenset):
            self._add_all(sorted(thing, key=repr))
        elif isinstance(thing, ConfigurationSpace):
            self._add_all(
                [thing.to_serialized_dict()[part] for part in ("hyperparameters", "conditions", "forbiddens")]
            )
        elif isinstance(thing, ModuleType):
            self._add_module(thing.__name__)
        elif isinstance(thing, CodeType):
            self._add((thing.co_code, thing.co_consts, thing.co_names))
        elif isinstance(thing, FunctionType | type):
            self._add_definition(thing)
        elif isinstance(thing, staticmethod | classmethod | property):
            self._add(thing.fget if isinstance(thing, property) else thing.__func__)
        elif _is_data(thing):
            self._write(joblib.hash(thing))
        else:
            self._add_instance(thing)

    def _add_instance(self, thing: Any) -> None:
        self._add(type(thing))
        self._add(getattr(thing, "__wrapped__", None))
        try:
            parts = thing.__reduce_ex__(4)
        except Exception:  # a lock or an open file, which holds no data of its own
            return
        self._add(parts if isinstance(parts, str) else [list(p) if isinstance(p, Iterator) else p for p in parts[1:]])

    def _add_definition(self, thing: Any) -> None:
        module = thing.__module__ or "builtins"
        typed_in = module == "__main__" or (module not in sys.modules and origin(module) == "none")
        self._write(thing.__qualname__)
        if not typed_in:
            self._add_module(module)
            if origin(module) != "user" and not getattr(thing, "__closure__", None):
                return
        if isinstance(thing, type):
            self._add((thing.__bases__, getattr(thing, "fingerprint", None)))
            if typed_in or "<locals>" in thing.__qualname__:
                self._add({k: v for k, v in vars(thing).items() if k not in (*_CLASS_NOISE, "__module__")})
            return
        read, scratch = _names_used(thing.__code__)
        cells = zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True)
        self._add((thing.__defaults__, thing.__kwdefaults__, getattr(thing, "fingerprint", None)))
        self._add({name: _contents(cell) for name, cell in cells if name not in scratch})
        if typed_in or thing.__name__ == "<lambda>":
            self._add(thing.__code__)
            self._add({name: thing.__globals__[name] for name in read - scratch if name in thing.__globals__})
            for name in sorted(name.removeprefix("import ") for name in read if name.startswith("import ")):
                self._add_module(name)

    def _add_module(self, name: str) -> None:
        if name in self._modules or name in _PLUMBING:
            return
        self._modules.add(name)
        kind = origin(name)
        if kind == "library":
            self.libraries.update([library_version(name.partition(".")[0])])
        elif (kind == "user" or (kind == "ours" and self._with_our_code)) and (source := read_source(name)):
            self._write(source.digest)
            if kind == "user":
                self.user_modules.add(name)
                # A dataset that the module read as it was imported.
                self._add({k: v for k, v in getattr(sys.modules.get(name), "__dict__", {}).items() if _is_data(v)})
            for imported in source.imports:
                self._add_module(imported)


def _is_data(thing: Any) -> bool:
    return isinstance(thing, np.ndarray) or (
        type(thing).__name__ in ("DataFrame", "Series") and hasattr(thing, "shape")
    )


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _names_used(code: CodeType) -> tuple[set[str], set[str]]:
    """The outer names that code reads, and those that are its own scratch: a counter, or a list of calls."""
    read, scratch = set(), set()
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for step, following in pairwise(steps):
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            scratch.add(step.argval)
        elif step.opname == "IMPORT_NAME":
            read.add(f"import {step.argval}")
        elif step.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME"):
            read.add(step.argval)
            if following.opname in ("LOAD_ATTR", "LOAD_METHOD") and following.argval == "append":
                scratch.add(step.argval)
    for constant in code.co_consts:
        if inspect.iscode(constant):
            inner = _names_used(constant)
            read, scratch = read | inner[0], scratch | inner[1]
    return read, scratch
