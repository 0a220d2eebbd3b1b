"""`run --like`: joins what a command asks for with the grid of a baseline."""

from typing import Any

from bench.gate.baselines import Header
from bench.gate.rerunning import follow_baseline
from bench.study.options import StudyOptions, shared_options
from bench.study.twins import named_sources
from bench.study.varying import parse_vary
from bench.tasks.earlier.others import Others
from surrogates.errors import InputError


def take_grid(described: StudyOptions, header: Header) -> None:
    """What the command asks for overrides the baseline. What it merely repeats changes nothing."""
    if len(described.parallel) > 1:
        described.vary, described.parallel = parse_vary(described.vary or {}) | {"parallel": described.parallel}, []
    for stored in header.surrogates:
        stored.options = {k: v for k, v in stored.options.items() if not _overrides(described, k, stored.options)}
    _find_sources(described, header)
    follow_baseline(described, header)


def _overrides(described: StudyOptions, option: str, stored: dict[str, Any]) -> bool:
    is_varied = any(str(pair).startswith(f"{option}=") for pair in stored.get("varied", ()))
    return option in shared_options(described) and not is_varied


def _find_sources(described: StudyOptions, header: Header) -> None:
    """A baseline holds only the names of earlier sources, so the command must say where they are."""
    given = named_sources(described.earlier)
    held: set[str] = set()
    for stored in header.surrogates:
        if not (names := stored.options.get("earlier")):
            continue
        held.update(names)
        if not all(map(Others.is_meant, names)):
            sources = [source for source in given if source.name in names]
            if sorted(source.name for source in sources) != sorted(names):
                raise InputError(
                    f"In the baseline, {stored.name} starts from {', '.join(names)}. Give each again with --earlier."
                )
            stored.options["earlier"] = sorted(sources, key=lambda source: names.index(source.name))
    described.earlier = [source for source in given if source.name not in held]
