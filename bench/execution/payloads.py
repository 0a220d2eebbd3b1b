"""Tasks and contestants, packed for processes that cannot import the user's code."""

import gc
import io
import marshal
import pickle
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.abc import InspectLoader, MetaPathFinder
from importlib.util import decode_source, spec_from_loader
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import cloudpickle
import psutil

from bench.execution.generators import Salted
from bench.execution.library_state import apply_settings, library_settings, repeat_top_level, sets_state
from bench.execution.user_pools import add_copies, forget_copies
from bench.provenance import watcher
from surrogates.errors import InputError

# What users' code may leave behind in a process before the next run gets a new one: bytes, open files and threads.
_TOLERATED_LEAK = (200 * 2**20, 100, 32)


@dataclass(kw_only=True)
class Payload:
    """A task or a contestant, with what a run needs in order to isolate and watch the user's part in it."""

    subject: Any
    is_users: bool = False
    generators: Sequence[Salted] = ()
    salt: str | None = None  # for digests of variables; None where nothing is stored, and so nothing is watched
    own_folders: Sequence[str] = ()  # installed packages that are the user's own


class _Source(NamedTuple):
    file: str
    text: bytes


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, files: Mapping[str, str]) -> None:
        super().__init__(stream)
        self.definitions: list[tuple[Any, str]] = []  # the user's functions and classes, with their files
        self._files = files

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            # cloudpickle blanks the file's name, without which a traceback shows no line of the user's code.
            return marshal.loads, (marshal.dumps(thing),)
        if isinstance(thing, FunctionType | type) and thing.__module__ in self._files and "<" not in thing.__qualname__:
            self.definitions.append((thing, self._files[thing.__module__]))
        return super().reducer_override(thing)


class _ShippedModules(MetaPathFinder, InspectLoader):
    """Serves the modules that the user's code imports inside its functions, as they were when the study began."""

    def __init__(self) -> None:
        self.sources: dict[str, _Source] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.sources:
            return None
        spec: Any = spec_from_loader(name, self, origin=self.sources[name].file)
        spec.has_location = True
        if self.is_package(name):
            spec.submodule_search_locations = [str(Path(spec.origin).parent)]
        return spec

    def is_package(self, name: str) -> bool:
        return self.sources[name].file.endswith("__init__.py")

    def get_source(self, name: str) -> str:
        return decode_source(self.sources[name].text)

    def get_code(self, name: str) -> CodeType:
        return compile(self.sources[name].text, self.sources[name].file, "exec", dont_inherit=True)


def pack(payload: Payload, user_files: Mapping[str, Path], libraries: set[str]) -> bytes:
    """The user's code travels by value, so a worker needs no shared disk and sees no later edit."""
    files = {name: str(file) for name, file in user_files.items() if file.suffix == ".py"}
    sources = {name: _Source(file, Path(file).read_bytes()) for name, file in files.items()}
    loaded = [name for name in files if name in sys.modules]
    stateful = [name for name in reversed(loaded) if sets_state(sources[name].text)]  # helpers before their users
    stream = io.BytesIO()
    pickle.dump((sources, stateful, library_settings(libraries) if payload.is_users else {}), stream)
    modules = [sys.modules[name] for name in loaded if name not in cloudpickle.list_registry_pickle_by_value()]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickler = _Pickler(stream, files | {"__main__": str(getattr(sys.modules["__main__"], "__file__", ""))})
        pickler.dump(payload)
        pickler.dump(list(pickler.definitions))
    except (TypeError, ValueError, AttributeError, RecursionError, pickle.PicklingError) as error:
        raise InputError(
            f"{payload.subject.name} cannot be sent to a worker: {error}. Create locks, files and connections inside "
            "the function that uses them, or run in this process with --jobs 1 and no --timeout."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return stream.getvalue()


class Unpacker:
    """A worker's payloads. Users' code is unpacked anew for each run, so that no run finds what another left in it."""

    def __init__(self) -> None:
        self.packed: dict[str, bytes] = {}
        self._ours: dict[str, Payload] = {}
        self._shipped = _ShippedModules()
        self._prepared: set[str] = set()
        self._usage: tuple[int, ...] | None = None  # what the process held before users' code first ran in it
        sys.meta_path.insert(0, self._shipped)

    def begin_run(self) -> bool:
        """Drops the last run's modules. False if earlier runs have left too much behind for another to start here."""
        for name in self._shipped.sources:
            sys.modules.pop(name, None)
        forget_copies()
        if self._has_leaked():
            gc.collect()  # too slow to do after every run
        return not self._has_leaked()

    def unpack(self, key: str) -> Payload:
        if key in self._ours:
            return self._ours[key]
        before, stream = _usage() if key not in self._prepared else None, io.BytesIO(self.packed[key])
        sources, stateful, settings = pickle.load(stream)
        self._shipped.sources |= sources
        watcher.state.snapshots |= {source.file for source in sources.values()}
        for name in stateful if before else ():
            package = name if self._shipped.is_package(name) else name.rpartition(".")[0]
            repeat_top_level(
                sources[name].text, {"__name__": name, "__package__": package, "__file__": sources[name].file}
            )
        apply_settings(settings)
        unpickler = pickle.Unpickler(stream)
        payload: Payload = unpickler.load()
        add_copies(unpickler.load())
        if not payload.is_users:
            self._ours[key] = payload
        if before and (payload.is_users or self._usage):  # importing its libraries is no leak
            self._usage = tuple(
                held + now - then for held, now, then in zip(self._usage or before, _usage(), before, strict=True)
            )
        self._prepared.add(key)
        return payload

    def _has_leaked(self) -> bool:
        if self._usage is None:
            return False
        return any(now - held > most for now, held, most in zip(_usage(), self._usage, _TOLERATED_LEAK, strict=True))


def _usage() -> tuple[int, ...]:
    process = psutil.Process()
    files = process.num_handles() if sys.platform == "win32" else process.num_fds()
    return process.memory_info().rss, files, process.num_threads()
