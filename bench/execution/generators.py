"""Seeds the random generators that users' code shares between calls, so that a trial's noise depends on its seed alone.

Otherwise a generator made at the top of a file would give every worker the same noise, and one process other noise.
"""

import ast
import contextlib
import functools
import random
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bench.provenance.fingerprint import contents_of
from bench.provenance.sources import nested_code, origin
from bench.search.streams import derive_seed

# ruff: noqa: NPY002  (users' code draws from numpy's global generator)

_KINDS = (np.random.Generator, np.random.RandomState, random.Random)
_MOST_ITEMS = 100  # a larger container holds data

_SEEDING = {"default_rng", "RandomState", "Generator", "Random", "seed", "manual_seed"}

Salted = tuple[Any, str]  # a generator, and the seed that the user gave it, if that can be told

_of_modules: WeakKeyDictionary[ModuleType, list[Salted]] = WeakKeyDictionary()  # found before any draw from them


def find_generators(*code: Any) -> list[Salted]:
    """Those that the functions, classes or objects hold or name. A library's object keeps its own."""
    found, seen, waiting = [], {}, list(code)
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen:
            seen[id(thing)] = thing
            if _is_torchs(thing) or (isinstance(thing, _KINDS) and not isinstance(thing, random.SystemRandom)):
                found.append((thing, _salt_of(thing)))
            else:
                waiting += _held_by(thing)
    return found


def makes_generators(file: Path) -> bool:
    """Whether its top level makes or seeds one."""
    statements = ast.parse(file.read_bytes()).body if file.suffix == ".py" else []
    nodes = (node for part in statements if not isinstance(part, ast.FunctionDef) for node in ast.walk(part))
    return any(ast.unparse(node.func).rpartition(".")[2] in _SEEDING for node in nodes if isinstance(node, ast.Call))


def generators_of_modules(names: Sequence[str]) -> list[Salted]:
    """Imports modules that the code would import later, by when it would be too late to seed their generators."""
    found = []
    for name in names:
        with contextlib.suppress(Exception):  # the code's own import will report it
            if (module := import_module(name)) not in _of_modules:
                _of_modules[module] = find_generators(*vars(module).values())
            found += _of_modules[module]
    return found


def reseed(generators: Sequence[Salted], seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)
    if (torch := sys.modules.get("torch")) and hasattr(torch, "default_generator"):
        torch.default_generator.manual_seed(seed)
    for position, (generator, salt) in enumerate(generators):
        own = derive_seed(seed, position, salt)
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(own).state
        elif _is_torchs(generator):
            generator.manual_seed(own)
        else:
            generator.seed(own)


@contextlib.contextmanager
def states_restored(generators: Sequence[Salted]) -> Iterator[None]:
    """Leaves the user's own process drawing what it would have drawn without the run."""
    with contextlib.ExitStack() as stack:
        for generator in [np.random, random, *(generator for generator, _ in generators)]:
            if isinstance(generator, np.random.Generator):
                stack.callback(setattr, generator.bit_generator, "state", generator.bit_generator.state)
            elif _is_torchs(generator):
                stack.callback(generator.set_state, generator.get_state())
            elif hasattr(generator, "getstate"):
                stack.callback(generator.setstate, generator.getstate())
            else:
                stack.callback(generator.set_state, generator.get_state(legacy=False))
        if (torch := sys.modules.get("torch")) and hasattr(torch, "default_generator"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def _is_torchs(thing: Any) -> bool:
    return type(thing).__name__ == "Generator" and type(thing).__module__.startswith("torch")


def _salt_of(generator: Any) -> str:
    if isinstance(generator, random.Random) or _is_torchs(generator):
        return ""
    bits = generator.bit_generator if isinstance(generator, np.random.Generator) else generator._bit_generator
    if bits.seed_seq is None:  # RandomState(seed), which keeps no record of its seed
        return str(bits.state["state"]["key"][0])
    entropy = getattr(bits.seed_seq, "entropy", 0)
    is_from_the_system = isinstance(entropy, int) and entropy >= 2**64
    return "" if is_from_the_system else repr((entropy, getattr(bits.seed_seq, "spawn_key", ())))


def _held_by(thing: Any) -> list[Any]:
    if isinstance(thing, list | tuple | dict):
        return list(thing.values() if isinstance(thing, dict) else thing) if len(thing) <= _MOST_ITEMS else []
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, FunctionType):
        cells = [contents_of(cell) for cell in thing.__closure__ or ()]
        return [*cells, *(_named_by(thing) if _is_users(thing.__module__) else ())]
    kind = thing if isinstance(thing, type) else type(thing)
    if isinstance(thing, ModuleType) or not _is_users(kind.__module__):
        return []
    return [*getattr(thing, "__dict__", {}).values(), *kind.__mro__]


def _named_by(function: FunctionType) -> list[Any]:
    names = sorted({name for code in nested_code(function.__code__) for name in code.co_names})
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [value for value in values if isinstance(value, ModuleType) and _is_users(value.__name__)]
    values += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    return [*values, function.__defaults__ or (), function.__kwdefaults__ or {}]


def _is_users(module: str | None) -> bool:
    name = module or "__main__"
    return name == "__main__" or (
        name.partition(".")[0] not in sys.stdlib_module_names and origin(name) in ("user", "none")
    )
