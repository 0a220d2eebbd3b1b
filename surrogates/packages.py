"""A plug-in's file that imports from the package in which it lies."""

import re
from collections.abc import Container
from importlib.util import find_spec
from pathlib import Path

from surrogates.errors import InputError


def enclosing_package(file: Path, but: Container[str]) -> Path | None:
    """The top folder of the package that the file imports from, by its name or by a relative import."""
    imported = {name.decode() for name in re.findall(rb"^\s*(?:from|import)\s+(\.|\w+)", file.read_bytes(), re.M)}
    above = [folder for folder in file.parents if folder.name.isidentifier() and folder.name not in but]
    named = [folder for folder in above if folder.name in imported]
    outermost_first = [folder for folder in reversed(above) if "." in imported and (folder / "__init__.py").is_file()]
    return next(iter(named + outermost_first), None)


def package_name(file: Path, top: Path) -> str:
    """Empty where the top folder only shares its name with something else that Python imports.

    Another copy of the package is refused: one checkout's file would run on another's helpers, and a gate would
    compare a change with itself.
    """
    name = ".".join(file.parent.relative_to(top.parent).parts)
    places = getattr(find_spec(top.name), "submodule_search_locations", None)
    if not places:
        return ""
    if (found := Path(next(iter(places))).resolve()) == top:
        return name
    files = [file, *top.glob("*.py")]
    if any(own.name != "__init__.py" and (found / own.relative_to(top)).exists() for own in files):
        raise InputError(
            f"{file} imports its package {top.name}, but Python finds another copy first, in {found}. For this "
            f"file's copy, set PYTHONPATH={top.parent}. For the other, write {name}.{file.stem}:NAME."
        )
    return ""
