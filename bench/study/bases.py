"""Decides which stored versions of a task or a surrogate still hold, and notes what the new runs come to rest on."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from bench.execution.options import Execution
from bench.provenance.digests import digest_of_text
from bench.provenance.environment import release
from bench.provenance.inputs import (
    Inputs,
    has_changed,
    in_words,
    is_written,
    kind_of,
    moved,
    name_of,
    roots_of_move,
    states_now,
    storable,
)
from bench.store.bases import Basis
from bench.store.writing import Store
from bench.study.members import Member
from surrogates.errors import InputError

log = logging.getLogger("surrobench")

IN_MEMORY = "its code, data or settings"
_SEEN_WHERE_IT_RUNS = ("file", "module", "listing", "variable")
_PARTS_OF_A_SPACE = ("hyperparameters", "conditions", "forbiddens")
_LARGE_FILE = 2**25

# What runs in this process were seen to use, by member. A cache in memory may spare later runs from using it again.
_seen_here: dict[str, Inputs] = {}


class Edited(InputError):
    """An input changed while the study was running."""


class Standing:
    """A member beside the store: the bases whose runs count as its own, and why the latest does not, if it does not."""

    def __init__(self, member: Member, store: Store, folder: Path, execution: Execution) -> None:
        self.member, self._store, self._folder, self._execution = member, store, folder.resolve(), execution
        self.bases: list[Basis] = []
        self.changes: list[str] = []
        self.is_outdated = False  # by a new release of surrobench, and not by the user
        self.large_files: dict[str, str] = {}  # their digests by their stamps, so that no worker reads them again
        self._inputs: Inputs = {}
        self._written = {f"written:{path}" for path in (self._folder, *self._folder.parents)}

    @property
    def ids(self) -> set[int | None]:
        return {basis.id for basis in self.bases}

    def compare_with(self, stored: Sequence[Basis], look: Callable[[Inputs], Inputs]) -> None:
        """`look` gives the present states of inputs, as they are where the runs are carried out."""
        member = self.member
        own = [basis for basis in stored if (basis.kind, basis.name) == (member.kind, member.name)]
        latest = max((basis.last_command for basis in own), default=0)
        edited = []
        for basis in own:
            inputs = self._as_named_now(basis)
            now = self._states_now(inputs, look)
            if not (changes := self._changes(basis, inputs, now)):
                self.is_outdated |= basis.outdated_by == release()
                self._accept([basis] if basis.outdated_by != release() else [], now)
            elif basis.last_command == latest:
                edited.append((basis, now))
                self.changes = list(dict.fromkeys([*self.changes, *changes]))
        if self._execution.changed == "keep" and not self.bases:
            for basis, now in edited:
                self._require_same_space(basis)
                self._accept([basis], now)
            self._note_kept(self.bases, self.changes)

    def verify(self, difference: Callable[[Basis], str]) -> None:
        """Checks the bases that another release made. `difference` says how their runs fail to repeat, if they do."""
        member = self.member
        if member.kind == "task" and member.is_users:  # our code has no part in its losses
            return
        for basis in [basis for basis in self.bases if basis.release != release()]:
            if not (found := difference(basis)):
                continue
            is_latest = basis.last_command == max(other.last_command for other in self.bases)
            if is_latest and self._execution.new_versions is None:
                edit = ", or else it was edited since" if member.is_users and not basis.fingerprint else ""
                raise InputError(
                    f"This release of surrobench changes the results of the {member.kind} {member.name}{edit}: "
                    f"{found}. Choose --new-versions keep to go on with the stored runs, or --new-versions redo to "
                    "run them again (the old ones are kept)."
                )
            if is_latest and self._execution.new_versions == "keep":
                self._note_kept([basis], ["the release of surrobench"])
            else:
                basis.outdated_by, self.is_outdated = release(), True
                self._store.save_basis(basis)
                self.bases.remove(basis)

    def save(self) -> None:
        """Stores the member as it is now under each basis that holds, or under a new one."""
        member = self.member
        self._inputs |= {key: storable(state) for key, state in member.inputs.items()}
        self._inputs |= states_now(
            {key: {"salt": member.identity} for key in member.inputs if kind_of(key) == "variable"}
        )
        self._written |= {key for key in self._inputs if kind_of(key) == "written"}
        self.bases = self.bases or [Basis(kind=member.kind, name=member.name, identity="", label=member.label)]
        for basis in self.bases:
            self._store.relabel_diagnoses(basis.label, member.label)
            basis.fingerprint, basis.identity, basis.label = member.fingerprint, member.identity, member.label
            basis.release, basis.last_command, basis.inputs = release(), self._store.next_command(), self._inputs
            basis.context = self._context()
            self._store.save_basis(basis)
        self._note_large_files(self._inputs)

    def absorb(self, news: Inputs, is_here: bool) -> None:
        """Takes in what a run was seen to use. Raises `Edited` if that is not what the other trials used."""
        added = {}
        for key, state in sorted(news.items(), key=lambda item: kind_of(item[0]) != "written"):
            key, state = self._classified(key, state)
            if kind_of(key) == "written":
                self._written.add(key)
            elif kind_of(key) in ("file", "module") and is_written(key, self._written):
                continue
            elif self._conflicts(key, state):
                if self._execution.changed != "keep":
                    raise Edited(
                        f"{in_words(key)} changed while the {self.member.kind} {self.member.name} was using it, so the "
                        "study has stopped. No stored trial has seen the change. Undo it and run the same command to "
                        "go on, or run the command as things are to start again. If the change is harmless, or is "
                        "your code's own doing, add --changed keep."
                    )
                self._note_kept(self.bases, [in_words(key)])
                for basis in self.bases:
                    self._store.save_basis(basis)
            elif key in self._inputs:
                state = self._inputs[key]
            if key not in self._inputs or self._inputs[key] is not state:
                added[key] = self._inputs[key] = storable(state)
            if is_here:
                _seen_here.setdefault(self.member.key, {})[key] = self._inputs[key]
        self._record(added)

    def add_what_may_be_cached(self, everyone: Sequence[Member]) -> None:
        """Earlier runs in this process may have read something that these runs found in memory."""
        for member in everyone if self.member.shares_memory else [self.member]:
            seen = _seen_here.get(member.key, {})
            self._record({key: state for key, state in seen.items() if key not in self._inputs})

    def _note_large_files(self, inputs: Inputs) -> None:
        for key, state in inputs.items():
            if kind_of(key) == "file" and state["stamp"] and int(state["stamp"].partition(":")[0]) > _LARGE_FILE:
                self.large_files[state["stamp"]] = state["digest"]

    def _record(self, inputs: Inputs) -> None:
        self._note_large_files(inputs)
        for basis in self.bases if inputs else ():
            self._store.record_inputs(basis.id or 0, inputs)

    def _classified(self, key: str, state: Any) -> tuple[str, Any]:
        kind, name = kind_of(key), name_of(key)
        if kind == "module" and f"code:{name}" in self._inputs:
            return f"code:{name}", state
        if kind == "file" and state["new"] and not self._inputs.get(key, {}).get("digest"):
            return f"written:{Path(name).absolute()}", None
        return (f"module:{name}" if kind == "script" else key), state

    def _conflicts(self, key: str, state: Any) -> bool:
        if key not in self._inputs:
            return kind_of(key) == "file" and state["edited"]
        # Each worker of a cluster may have its own value of a variable, such as the number of its GPU.
        return kind_of(key) != "variable" and has_changed(
            key, self._inputs[key], state, self.member.used, self._written
        )

    def _as_named_now(self, basis: Basis) -> Inputs:
        old, new = basis.context.get("home"), self.member.home
        if not old or not new or old == new:
            return dict(basis.inputs)
        inputs, root = moved(basis.inputs, old, new), str(roots_of_move(old, new)[0])
        # After a copy, code that spells out the old place still reads from there.
        texts = [file.read_text("utf-8", "replace") for file in self.member.found.user_files.values()]
        if any(f"{root}/" in f"{text}/" for text in [*texts, *self.member.found.paths]):
            inputs |= {key: state for key, state in basis.inputs.items() if kind_of(key) in ("file", "listing")}
        return inputs

    def _states_now(self, inputs: Inputs, look: Callable[[Inputs], Inputs]) -> Inputs:
        """Leaves out what lay in a temporary folder that has since been made under another name."""
        known = self.member.inputs
        paths = {key: state for key, state in inputs.items() if kind_of(key) == "path"}
        gone = tuple(
            s["temporary"] for key, s in paths.items() if "temporary" in s and known.get(key, s)["path"] != s["path"]
        )
        wanted = {key: state for key, state in inputs.items() if not name_of(key).startswith(gone)}
        far = {key: state for key, state in wanted.items() if kind_of(key) in _SEEN_WHERE_IT_RUNS and key not in known}
        near = {
            key: s for key, s in wanted.items() if key not in far and (key not in known or kind_of(key) == "variable")
        }
        return {key: known[key] for key in wanted if key in known} | states_now(near) | (look(far) if far else {})

    def _changes(self, basis: Basis, inputs: Inputs, now: Inputs) -> list[str]:
        member = self.member
        if not basis.fingerprint:  # format 1, which knew no inputs
            return [] if basis.identity == member.identity else [IN_MEMORY]
        written = self._written | inputs.keys() | member.inputs.keys()
        changed = [key for key in now if has_changed(key, inputs[key], now[key], member.used, written)]
        if basis.fingerprint != member.fingerprint:  # its paths may then be others altogether
            return [in_words(key) for key in changed if kind_of(key) != "path"] or [IN_MEMORY]
        return [in_words(key, now[key]) for key in changed]

    def _accept(self, bases: list[Basis], now: Inputs) -> None:
        if bases:
            self.bases += bases
            self._inputs |= {key: storable(s) for key, s in now.items() if s is not None or kind_of(key) == "written"}

    def _note_kept(self, bases: Iterable[Basis], changes: list[str]) -> None:
        for basis in bases:
            basis.kept = "; ".join(dict.fromkeys([*filter(None, basis.kept.split("; ")), *changes]))

    def _require_same_space(self, basis: Basis) -> None:
        if basis.context.get("space", self._space()) != self._space():
            raise InputError(
                f"The space or the direction of {self.member.name} has changed, so its stored trials cannot be kept. "
                "Leave out --changed keep."
            )

    def _space(self) -> str:
        about = self.member.description
        return digest_of_text(
            repr([about.get("space", {}).get(part) for part in _PARTS_OF_A_SPACE] + [about.get("maximize")])
        )

    def _context(self) -> dict[str, Any]:
        member = self.member
        if not member.is_users:
            return {"space": self._space()}
        places = {"home": member.home, "working_folder": str(Path.cwd()), "study_folder": str(self._folder)}
        on_a_cluster = self._execution.cluster is not None
        parts = {part for key, state in self._inputs.items() if kind_of(key) == "code" for part in state or ()}
        names = {"names": sorted(member.found.names), "used": sorted(member.used & parts)}
        return places | names | {"space": self._space(), "on_a_cluster": on_a_cluster}
