"""Installed packages by their content, since people reinstall their own under the same version number."""

import importlib.metadata
from functools import cache
from pathlib import Path
from typing import Any

from bench.provenance.digests import digest_of_files

MOST_FILES = 1000  # larger packages are libraries, which count by their version
_COMPILED = (".so", ".pyd", ".dylib", ".dll")


def package_state(name: str, place: Path) -> dict[str, Any] | None:
    """None for a library that counts by its version alone: a large one, or a compiled one from an index."""
    distribution = _distribution(place)
    is_own = distribution is None or _is_local(distribution)
    files = []
    for file in place.rglob("*") if place.is_dir() else [place]:
        if "__pycache__" not in file.parts and file.is_file():
            files.append(file)
        if not is_own and (len(files) > MOST_FILES or file.suffix in _COMPILED):
            return None
    if len(files) > 5 * MOST_FILES:
        return None
    requirements = (distribution.requires or []) if distribution and is_own else []
    return {
        "digest": digest_of_files(sorted(files), place),
        "version": distribution and distribution.version,
        "own": is_own,
        "requires": [text for text in requirements if "extra ==" not in text],
    }


def _distribution(place: Path) -> importlib.metadata.Distribution | None:
    name = place.name.partition(".")[0]
    beside = [str(place.parent)]
    return next(iter(importlib.metadata.distributions(name=name, path=beside)), None) or next(
        (found for other in _providers().get(name, ()) for found in importlib.metadata.distributions(name=other)), None
    )


@cache
def _providers() -> Any:
    return importlib.metadata.packages_distributions()


def _is_local(distribution: importlib.metadata.Distribution) -> bool:
    """Installed from a folder, a file or a repository (PEP 610), or by hand. conda builds all its packages so."""
    if distribution.read_text("INSTALLER") is None:
        return "dist-packages" not in str(distribution.locate_file(""))  # Debian's own
    return distribution.read_text("direct_url.json") is not None and "conda" not in str(
        distribution.read_text("INSTALLER")
    )
