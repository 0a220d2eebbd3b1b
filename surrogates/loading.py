"""Turns `FILE.py:NAME` and `module:NAME` into the object that they name."""

import hashlib
import importlib
import re
import sys
import traceback
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from surrogates.errors import InputError, unknown

OURS = ("bench", "surrogates")

# Modules that plug-in files imported from their own folders. They are dropped before the next
# load, so that a long-lived process never runs an edited file against its stale neighbours.
_neighbours: set[str] = set()
_folders: list[str] = []  # those that were put on the path for them, the latest first


def load(reference: str) -> Any:
    # The last colon separates, so that C:\models\mine.py:Mine works.
    location, _, name = reference.rpartition(":")
    if not location or not name.replace(".", "_").isidentifier():
        raise InputError(f"{reference!r} names no object. Write FILE.py:NAME or module:NAME.")
    found: Any = _run_file(Path(location)) if location.endswith(".py") else _import(location)
    for part in name.split("."):
        if not hasattr(found, part):
            public = [key for key, value in vars(found).items() if callable(value) and key[0] != "_"]
            raise unknown(f"name in {location}:", part, public)
        found = getattr(found, part)
    return found


def _import(name: str) -> ModuleType:
    # Last on the path, where the working folder cannot hide an installed package.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise InputError(f"Could not import {name}: {_describe(error)}") from error


def _run_file(path: Path) -> ModuleType:
    path = path.expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path before the colon.")
    folder, name = _place_in_its_package(path) or (path.parent, "")
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)
    # Behind installed packages, which it must not hide, but ahead of other plug-ins' folders.
    if str(folder) not in sys.path or str(folder) in _folders:
        _folders[:] = dict.fromkeys([str(folder), *_folders])
        sys.path[:] = [entry for entry in sys.path if entry not in _folders] + _folders
    importlib.invalidate_caches()
    if name:
        _require_own_package(path, folder, name)
    before = set(sys.modules)
    # Cached bytecode misses an edit that keeps the size and falls in the same second.
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(name) if name else _run_alone(path)
    except (Exception, SystemExit) as error:
        raise InputError(f"Could not load {path}: {_describe(error)}") from error
    finally:
        sys.dont_write_bytecode = writes_bytecode
        _neighbours.update(loaded for loaded in set(sys.modules) - before if _lies_in(folder, loaded))


def _run_alone(path: Path) -> ModuleType:
    module = ModuleType(f"_surrobench_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def _place_in_its_package(path: Path) -> tuple[Path, str] | None:
    """The folder above the package and the module's full name, if the file imports from a package that it lies in."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    if not packages or (top := packages[-1]).name in OURS:
        return None
    if not re.search(rf"^\s*(from\s+\.|(from|import)\s+{re.escape(top.name)}\b)".encode(), path.read_bytes(), re.M):
        return None
    return top.parent, ".".join(path.relative_to(top.parent).with_suffix("").parts).removesuffix(".__init__")


def _require_own_package(path: Path, folder: Path, name: str) -> None:
    """Or one checkout's file would run on another's helpers, and a gate would compare a change with itself."""
    top = name.partition(".")[0]
    found = getattr(find_spec(top), "origin", None)
    if found and Path(found).resolve() != folder / top / "__init__.py":
        raise InputError(
            f"{path} imports its package {top}, but Python finds another copy first, in {Path(found).parent}. For "
            f"this file's copy, set PYTHONPATH={folder}. For the other, write {name}:NAME."
        )


def _lies_in(folder: Path, module_name: str) -> bool:
    top = module_name.partition(".")[0]
    file = Path(getattr(sys.modules[module_name], "__file__", None) or "")
    return top not in OURS and (file == folder / f"{top}.py" or file.is_relative_to(folder / top))


def _describe(error: BaseException) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != __file__ and "importlib" not in frame.filename
    ]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
