"""From what a user names, a model or a whole optimiser, to a contestant that a run can use."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ConfigSpace import ConfigurationSpace

from bench.core import Config, Contestant, EarlierTask, Forecast, Problem, Proposal, Trial
from bench.search.ask_and_tell import AskAndTell
from bench.search.designs import initial_vectors
from bench.search.guides import Kit
from bench.search.loop import ModelSearch
from bench.search.modes import MODE_OPTIONS, Mode, require_combinable, sources_of
from bench.search.naming import without_options
from bench.search.objectives.guide import require_usable_parts
from bench.search.parameters import python_value
from bench.search.parts import LOOP_VERSION, OPTIONS, LoopParts, checked_loop
from bench.search.space import Space
from surrogates.aided import Aids
from surrogates.building import lacks_spread, spread_source, validate
from surrogates.construction import construct
from surrogates.contract import is_optimiser, name_of, shown
from surrogates.conversation import required_by, supported_by
from surrogates.errors import InputError, unknown, whole_number
from surrogates.loading import OURS
from surrogates.registry import PARTS
from surrogates.spreads import OWN
from surrogates.wrapping import declared_aids


class WithStart:
    """Proposes the given configurations first, and then leaves the search to the contestant."""

    def __init__(self, contestant: Contestant, start: Sequence[Config]) -> None:
        self._contestant, self._start = contestant, iter(start)

    def suggest(self, number: int, pending: Sequence[Proposal]) -> Proposal:
        if (config := next(self._start, None)) is not None:
            return Proposal(config=config)
        return self._contestant.suggest(number, pending)

    def observe(self, trial: Trial) -> Forecast | None:
        return self._contestant.observe(trial)


@dataclass(frozen=True, eq=False)
class ContestantSpec:
    """How to build a contestant. Each run builds its own."""

    name: str
    target: Any  # a class, or a model that each run copies
    reference: str = ""  # the name or path that it was given by; empty for an object
    settings: Mapping[str, Any] = field(default_factory=dict)  # for its constructor
    options: Mapping[str, Any] = field(default_factory=dict)  # for the loop, for its mode, and `start`
    seeds: int | None = None  # it runs on only the first so many of the study's seeds
    varied: Mapping[str, str] = field(default_factory=dict)  # its value of each option that the study crosses
    # Resolved once, so that a worker gets users' parts and never reads their files. None with a loop of its own.
    parts: LoopParts | None = field(init=False)
    mode: Mode = field(init=False)

    def __post_init__(self) -> None:
        validate(self.target, self.settings)
        object.__setattr__(self, "options", self._options_that_apply())
        object.__setattr__(self, "mode", Mode.of(self.options))
        object.__setattr__(self, "parts", self._resolved_parts())
        if self.seeds is not None:
            whole_number(f"seeds of {self.name}", self.seeds, 1, 2**31)
        # Ours are cheap to build, and check their settings as they are built.
        if self.settings and self.target.__module__.partition(".")[0] in OURS:
            space = ConfigurationSpace({"x": (0.0, 1.0)})
            construct(self.target, self.settings, 0, space=space)

    def build(self, problem: Problem, seed: int) -> Contestant:
        contestant: Contestant
        if is_optimiser(self.target) or self.parts is None:
            contestant = AskAndTell(problem, self.target, self.settings, seed, self.parts)
        else:
            contestant = ModelSearch(
                Kit(problem=problem, target=self.target, settings=self.settings, seed=seed, parts=self.parts)
            )
        return WithStart(contestant, start) if (start := self._start_in(problem.space, "the space")) else contestant

    @property
    def supports(self) -> frozenset[str]:
        return supported_by(self.target) if is_optimiser(self.target) else ModelSearch.supports

    @property
    def uses_fidelities(self) -> bool:
        """Whether it spends a budget at any fidelity. Otherwise every trial of its runs is a full evaluation."""
        return self.mode.fidelities and "fidelities" in self.supports

    def problem_in(self, problem: Problem, budgeted: bool, earlier: Sequence[EarlierTask] = ()) -> Problem:
        """What a run of it knows of a task's problem."""
        fidelity = problem.fidelity if budgeted and self.uses_fidelities else None
        return replace(problem, fidelity=fidelity, earlier=earlier or problem.earlier)

    def require_support(self, problem: Problem, task: str, budgeted: bool = False) -> None:
        """Refuses every pairing of this contestant and its mode with a task's problem that cannot be run."""
        if self.mode.batch and self.mode.parallel is None:
            raise InputError("batch waits for all parallel workers, so it needs their number. Give parallel too.")
        if budgeted and problem.fidelity is None:
            raise InputError(f"{task} has no fidelity on which to spend a budget. Give trials in place of budget.")
        needs = replace(problem, fidelity=problem.fidelity if budgeted else None).needs
        require_combinable(needs | ({"earlier tasks"} if self.mode.is_warm else set()), task)
        if self.mode.is_warm and "earlier tasks" not in self.supports:
            raise InputError(f"{self.name} cannot learn from earlier tasks. Leave out its `earlier`.")
        if "earlier tasks" in required_by(self.target) and not (self.mode.is_warm or problem.earlier):
            raise InputError(f"{self.name} needs earlier tasks. Give --earlier others, or name a source.")
        if lacking := needs - {"fidelities"} - self.supports:
            raise InputError(f"{task} has {min(lacking)}, which {self.name} does not support. Leave one of them out.")
        if self.parts is not None and not is_optimiser(self.target):
            require_usable_parts(self.parts, problem.goals)
        self._start_in(problem.space, task)

    def demands(self, cores: int) -> tuple[int, int]:
        """The workers, and the threads for each, that it can use. A heavy model states its own."""
        threads = whole_number(f"threads of {self.name}", getattr(self.target, "threads", 1), 1, 1024)
        most = whole_number(f"max_workers of {self.name}", getattr(self.target, "max_workers", cores), 1, 100_000)
        return max(1, min(most, cores // threads)), threads

    def definition(self) -> tuple[Any, ...]:
        """Every object that decides its behaviour."""
        # Resolved parts stand for the options that name them, so the path to a part's file does not count.
        options = {key: value for key, value in self.options.items() if key == "start"} | self.mode.stated()
        defining = self.target, getattr(self.target, "fingerprint", None), dict(sorted(self.settings.items())), options
        if self.parts is None:
            return defining
        if is_optimiser(self.target):
            return (*defining, self.parts.design.target, self.parts.initial, initial_vectors)
        return (*defining, self.parts.definition())

    def describe(self) -> dict[str, Any]:
        """Plain data for the store. `settings` and `options` are enough to build it again."""
        options = {
            key: f":{name_of(value)}" if key in PARTS and not isinstance(value, str | int) else value
            for key, value in self.options.items()
            if key not in MODE_OPTIONS
        } | self.mode.stated()
        if self.varied:
            options["varied"] = [f"{option}={text}" for option, text in self.varied.items()]
        return {
            "name": self.name,
            "reference": self.reference,
            "settings": json.loads(json.dumps(dict(self.settings), default=shown)),
            "options": json.loads(json.dumps(options, default=_plain)),
            "own_loop": is_optimiser(self.target),
            "loop_version": None if is_optimiser(self.target) else LOOP_VERSION,
            "spread": spread_source(self.target, self.parts.aids.spread if self.parts else None),
            "parts": {"model": without_options(self.name, self.varied)} | self._part_names(),
            "varied": dict(self.varied),
            "parallel": self.mode.parallel,
            "batch": self.mode.batch,
        }

    def _part_names(self) -> dict[str, str]:
        if (parts := self.parts) is None:
            return {}
        if is_optimiser(self.target):
            return {"design": parts.design_name}
        prior, spread = parts.aids.completed_by(declared_aids(self.target))
        return {
            "design": parts.design_name,
            "transform": parts.transform.name,
            "prior": prior.name,
            "spread": "supplied" if spread == OWN and lacks_spread(self.target) else spread.name,
            "candidates": f"{parts.candidate_count} {parts.candidates.name}",
            "acquisition": parts.acquisition.name,
        }

    def _options_that_apply(self) -> dict[str, Any]:
        options = {key: python_value(value) for key, value in self.options.items() if value is not None}
        for key in options:
            if key not in (*OPTIONS, *MODE_OPTIONS, "start"):
                raise unknown("option", key, [*OPTIONS, *MODE_OPTIONS, "start", "settings"])
        if "earlier" in options:
            options["earlier"] = sources_of(options["earlier"])
        if "loop" in options and is_optimiser(self.target):
            checked_loop(options.pop("loop"))
        if isinstance(start := options.get("start", []), Mapping):
            options["start"] = [start]
        elif not isinstance(start, list | tuple):
            raise InputError(f"start must be a list of configurations, each a dict, not {start!r:.80}.")
        return options

    def _resolved_parts(self) -> LoopParts | None:
        options = {key: value for key, value in self.options.items() if key in OPTIONS}
        if not is_optimiser(self.target):
            parts = LoopParts.of(options)
            if not hasattr(self.target, "aids"):
                return parts
            return replace(parts, aids=Aids(*parts.aids.completed_by(declared_aids(self.target))))
        if others := options.keys() - ({"design", "initial"} if "design" in options else set()):
            raise InputError(
                f"{self.name} has its own loop, so {min(others)!r} does not apply. Use its settings, or share our "
                'initial design with design="centre-sobol".'
            )
        return LoopParts.of(options) if options else None

    def _start_in(self, space: Space, where: str) -> list[Config]:
        try:
            cleaned = [space.clean(config) for config in self.options.get("start", ())]
        except InputError as error:
            raise InputError(f"A configuration in start does not fit {where}. {error}") from None
        return list({repr(config): config for config in cleaned}.values())


def _plain(value: Any) -> Any:
    return shown(value) if python_value(value) is value else python_value(value)
