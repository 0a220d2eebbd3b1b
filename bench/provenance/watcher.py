"""Notices what users' code uses as it runs: files, folders, modules, scripts and environment variables.

Python's audit hooks report most of it. Python processes that the code starts load this file too, through
startup/sitecustomize.py, and append what they see to a log. So it imports only from the standard library.

An event is (kind, name, the file's time of modification as it was used), where the kind is one of:

    read        a file that was opened for reading, or run as a program
    touched     a file that may be either input or output: a command's argument, or one opened for update
    written     a file that was created, changed, moved or removed
    listed      a folder or a glob pattern
    module      a source file that was imported
    script      a source file that another process was told to run
    installed   the folder of an installed package that was imported
    variable    an environment variable that the user's own code asked for by name
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

LOG, OWN = "SURROBENCH_WATCH_LOG", "SURROBENCH_WATCH_OWN"  # tell a child process where to report, and what is own
STARTUP = os.path.join(os.path.dirname(__file__), "startup")

_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_OURS = tuple(os.path.join(_ROOT, package, "") for package in ("bench", "surrogates"))
_STANDARD = os.path.join(os.path.dirname(os.__file__), "")
_NEVER_INPUTS = ("/proc/", "/sys/", *_OURS)
# What libraries read for their own purposes.
_SYSTEM = ("/etc/", "/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/share/", _STANDARD)
_HOME = os.path.expanduser("~")
_SYSTEM_OF_USER = (os.path.join(_HOME, "."), os.path.join(os.path.dirname(sys.executable), ""))
_READERS_OF_SOURCE = ("importlib", "zipimport", "linecache", "pkgutil")
_PROGRAM_SUFFIXES = (".sh", ".bash", ".bat", ".ps1", ".r", ".jl", ".js", ".pl", ".rb", ".m")
_SHELLS = ("sh", "bash", "zsh", "dash")
# They differ from one shell to the next, and say where things are rather than what to compute.
_SHELL_VARIABLES = {"_", "PWD", "OLDPWD", "HOME", "USER", "HOSTNAME", "TMPDIR", "PATH", "LD_LIBRARY_PATH"}
_EXPANDED = "os.path.expanduser"  # an event of our own
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND

Event = tuple[str, str, "int | None"]


class _State:
    report: Callable[[Event, str], None] | None = None  # also told the user's file that caused it, if any
    own: tuple[str, ...] = ()  # folders of installed packages that are the user's own
    snapshots: frozenset[str] = frozenset()  # source files that run from a copy, whatever is on the disk
    folder = ""  # files named relative to this one are reported so
    is_hooked = False


state = _State()
# The variables that runs in this process have set, with the values that they had before.
overwritten_variables: dict[str, str | None] = {}


def start() -> None:
    """An audit hook cannot be removed, so none is added until some user's code is about to run."""
    if not state.is_hooked:
        state.is_hooked = True
        sys.addaudithook(_hear)
        os.environ.__class__ = _Environment
        os.path.expanduser = _noticed(os.path.expanduser)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_after_fork)


def _noticed(expanduser: Any) -> Any:
    """pandas, pyarrow and XGBoost open some files from C, which no audit event reports. They expand the name first."""

    @functools.wraps(expanduser)
    def expand(path: Any) -> Any:
        expanded = expanduser(path)
        _hear(_EXPANDED, (expanded,))
        return expanded

    return expand


def _after_fork() -> None:
    if state.report is not None and LOG in os.environ:
        report_to_parent()


def report_to_parent() -> None:
    start()
    log = os.environ[LOG]
    state.folder, *own = os.environ[OWN].split("\n")
    state.own = tuple(own)

    def append(event: Event, cause: str) -> None:
        descriptor = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(descriptor, ascii(event).encode() + b"\n")
        os.close(descriptor)

    state.report = append


def installed_package(file: str) -> str:
    """The folder or single file of the installed package that holds a file, or nothing."""
    for name in ("site-packages", "dist-packages"):
        above, found, below = file.rpartition(os.sep + name + os.sep)
        if found:
            return above + found + below.partition(os.sep)[0]
    return ""


def modified(file: str) -> int | None:
    try:
        return os.stat(file).st_mtime_ns
    except (OSError, ValueError):
        return None


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS and state.report is not None:
        # Whatever odd argument the code passes, it must get Python's own answer, and not an error of ours.
        with contextlib.suppress(Exception):
            cause, is_direct, standard = _caller(sys._getframe(2 if event == _EXPANDED else 1))
            if cause is not None:
                _HANDLERS[event](_Call(cause, is_direct, standard), *arguments)


def kind_of(file: str) -> str:
    """Whose source file it is: "ours", "user", "library" or "standard"."""
    if file.startswith(_OURS):
        return "ours"
    if installed_package(file):
        return "user" if file.startswith(state.own) else "library"
    return "standard" if file.startswith((_STANDARD, "<frozen")) else "user"


def _caller(frame: Any) -> tuple[str | None, bool, list[str]]:
    """The user's file behind a call; whether no library lies between; and the standard modules that do.

    The file is empty where only libraries are on the stack, as in a pool's thread, and None where the call is ours.
    """
    is_direct = True
    standard: list[str] = []
    while frame is not None:
        kind = kind_of(frame.f_code.co_filename)
        if kind in ("user", "ours"):
            return (frame.f_code.co_filename if kind == "user" else None), is_direct, standard
        if kind == "standard":
            standard.append(str(frame.f_globals.get("__name__")).partition(".")[0].removeprefix("_frozen_"))
        is_direct = is_direct and kind == "standard"
        frame = frame.f_back
    return "", False, standard


def _functions_on_the_stack() -> Iterator[str]:
    """Those of libraries, back to the user's code."""
    frame: Any = sys._getframe()
    while frame is not None and (kind := kind_of(frame.f_code.co_filename)) != "user":
        if kind == "library":
            yield frame.f_code.co_name
        frame = frame.f_back


def _was_passed_to_a_library(path: str) -> bool:
    """Whether the user's code named the file itself, as in `pd.read_csv("~/.cache/train.csv")`."""
    frame: Any = sys._getframe()
    while frame.f_back is not None and kind_of(frame.f_back.f_code.co_filename) != "user":
        frame = frame.f_back
    if kind_of(frame.f_code.co_filename) != "library":
        return False
    values = [part for value in frame.f_locals.values() for part in (value if type(value) is tuple else [value])]
    names = [os.fspath(value) for value in values if isinstance(value, (str, os.PathLike))]
    return any(os.path.abspath(os.path.expanduser(name)) == path for name in names)


def _script_text(file: str) -> str:
    """A shell's or Python's script without its comments, or nothing for another kind of program."""
    with open(file, encoding="utf-8", errors="replace") as script:
        lines = script.read(100_000).splitlines() or [""]
    is_script = file.endswith((".sh", ".bash", ".py")) or (lines[0].startswith("#!") and lines[0].endswith("sh"))
    return "\n".join(f" {line}".partition(" #")[0] for line in lines if is_script)


class _Call:
    """One audited call, with a method for each kind."""

    def __init__(self, cause: str, is_direct: bool, standard: list[str]) -> None:
        self.cause, self.is_direct, self.standard = cause, is_direct, standard
        self._is_python_unwatched = False  # whether a Python that the command starts will not load this file
        self._named: set[str] = set()  # the files met in a command and in its scripts

    def opened(self, file: Any, mode: Any, flags: int) -> None:
        is_rmtree = mode is None and "shutil" in self.standard  # its names count from another folder
        if not (is_rmtree or self._is_reading_source()):
            self._file("written" if flags & _WRITING else "touched" if flags & os.O_RDWR else "read", file)

    def expanded(self, path: Any) -> None:
        if os.path.isfile(path):
            self._file("touched", path)
        elif path != _HOME and os.path.isdir(path) and "read_parquet" in _functions_on_the_stack():
            self.globbed(os.path.join(path, "**", "*"))
            for folder, _, names in os.walk(path):
                for name in names:
                    self._file("read", os.path.join(folder, name))

    def removed(self, file: Any, folder_descriptor: int = -1) -> None:
        # With a descriptor, as from rmtree, the name does not count from the working folder.
        if folder_descriptor < 0 and not self._is_reading_source():
            self._file("written", file)

    def truncated(self, file: Any, length: int) -> None:
        self.removed(file)

    def moved(self, source: Any, destination: Any, source_descriptor: int, destination_descriptor: int) -> None:
        self.removed(source, source_descriptor)
        self.removed(destination, destination_descriptor)

    def listed(self, folder: Any) -> None:
        # A glob lists folders too, but has reported its pattern.
        is_glob = "glob" in self.standard or (
            "pathlib" in self.standard and sys._getframe(2).f_code.co_name != "iterdir"
        )
        is_clearing = "shutil" in self.standard and sys._getframe(2).f_code.co_name != "copytree"
        if not (is_glob or is_clearing or self._is_reading_source()):
            self.globbed(os.path.join(os.fsdecode(folder or "."), "*"))

    def globbed(self, pattern: Any, *rest: Any) -> None:
        self._file("listed", pattern)

    def globbed_below(self, folder: Any, pattern: Any) -> None:
        self._file("listed", os.path.join(folder, pattern))

    def globbed_deep(self, folder: Any, pattern: Any) -> None:
        self._file("listed", os.path.join(folder, "**", pattern))

    def executed(self, code: Any) -> None:
        file = code.co_filename
        if code.co_name != "<module>" or file in state.snapshots or not os.path.isfile(file):
            return
        if package := installed_package(file):
            if file in (package, os.path.join(package, "__init__.py")):
                self._send("installed", package, None)
        elif kind_of(file) == "user":
            self._send("module", os.path.abspath(file), modified(file))

    def spawned(self, program: Any, command: Any, folder: Any = None, variables: Any = None) -> None:
        import shutil

        first, *arguments = map(os.fsdecode, command if isinstance(command, (list, tuple)) else [command])
        self.is_direct = False  # the system's own programs are no input
        lacks_our_path = variables is not None and STARTUP not in variables.get("PYTHONPATH", "")
        self._is_python_unwatched = lacks_our_path or bool({"-E", "-I", "-S"} & set(arguments))
        path = os.path.join(folder or "", first)
        self._named_in_command(path if os.path.isfile(path) else shutil.which(first) or "", folder, is_program=True)
        for text in [first, *arguments]:  # any of them may be a whole command for a shell
            self._scan_command(text, folder, for_shell=os.path.basename(first) in _SHELLS)

    def ran_in_shell(self, command: Any) -> None:
        self.spawned(None, ["sh", "-c", command])

    def _scan_command(self, text: str, folder: Any, for_shell: bool, script: str = "") -> None:
        """Nothing reports what a program in another language uses, so this goes by the names in its command."""
        import re

        quoted = [match[1] for match in re.findall(r"""(["'])(.+?)\1""", text)]
        for word in dict.fromkeys([text, *quoted, *text.split(), *re.split(r"""[\s"'`=;|&<>()]+""", text)]):
            self._named_in_command(os.path.join(folder or "", os.path.expanduser(word)), folder)
            if script:  # as in "$HERE/train.sh"
                beside = re.sub(r"^(\$[^/]*)?/", "", word)
                self._named_in_command(os.path.join(os.path.dirname(script), beside), folder)
        for name in set(re.findall(r"\$\{?([A-Za-z_]\w*)", text)) - _SHELL_VARIABLES if for_shell else ():
            self._send("variable", name, None)

    def _named_in_command(self, file: str, folder: Any, is_program: bool = False) -> None:
        if not os.path.isfile(file) or os.path.abspath(file) in self._named:
            return
        self._named.add(os.path.abspath(file))
        is_program = is_program or file.lower().endswith(_PROGRAM_SUFFIXES)
        is_python = file.endswith(".py")
        is_reported = self._file("script" if is_python else "read" if is_program else "touched", file)
        if is_reported and (self._is_python_unwatched if is_python else is_program):
            self._scan_command(_script_text(file), folder, for_shell=not is_python, script=file)

    def replaced_process(self, program: Any, command: Any, *rest: Any) -> None:
        self.spawned(program, command)

    def _is_reading_source(self) -> bool:
        return any(name.startswith(_READERS_OF_SOURCE) for name in self.standard)

    def _file(self, kind: str, file: Any) -> bool:
        """Reports it unless it belongs to the system or to a library, and returns whether it did."""
        if isinstance(file, int):  # a descriptor, whose opening was reported
            return False
        path = os.path.abspath(given := os.fsdecode(file))
        is_near = path.startswith(os.path.join(state.folder, "")) and state.folder not in ("/", _HOME)
        if path.startswith(_NEVER_INPUTS) or (installed_package(path) and not self.is_direct):
            return False
        is_systems = path.startswith(_SYSTEM + _SYSTEM_OF_USER) and not is_near
        if is_systems and not (self.is_direct or _was_passed_to_a_library(path)):
            return False
        is_relative = not os.path.isabs(given) and os.getcwd() == state.folder
        self._send(kind, os.path.normpath(given) if is_relative else path, modified(path))
        return True

    def _send(self, kind: str, name: str, when: int | None) -> None:
        if state.report is not None:
            state.report((kind, name, when), self.cause)


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _Call.opened,
    _EXPANDED: _Call.expanded,
    "os.remove": _Call.removed,
    "os.truncate": _Call.truncated,
    "os.rename": _Call.moved,
    "os.listdir": _Call.listed,
    "os.scandir": _Call.listed,
    "glob.glob": _Call.globbed,
    "pathlib.Path.glob": _Call.globbed_below,
    "pathlib.Path.rglob": _Call.globbed_deep,
    "exec": _Call.executed,
    "subprocess.Popen": _Call.spawned,
    "os.system": _Call.ran_in_shell,
    "os.exec": _Call.replaced_process,
    "os.posix_spawn": _Call.replaced_process,
}


class _Environment(os._Environ):
    """No audit event reports the reading of a variable. Every way of reading one ends in `__getitem__`."""

    _unread: deque[str] | None = None  # the names that a walk over all variables has yet to ask for

    def __iter__(self) -> Iterator[str]:
        self._unread = deque(super().__iter__())
        return iter(list(self._unread))

    def __setitem__(self, name: str, value: str) -> None:
        if state.report is None:
            overwritten_variables.pop(name, None)
        elif name not in overwritten_variables:
            overwritten_variables[name] = None
            with contextlib.suppress(KeyError):
                overwritten_variables[name] = super().__getitem__(name)
        super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        if state.report is None:
            overwritten_variables.pop(name, None)
        else:
            overwritten_variables.setdefault(name, super().__getitem__(name))
        super().__delitem__(name)

    def __getitem__(self, name: str) -> str:
        if self._unread and self._unread[0] == name:
            self._unread.popleft()
        elif state.report is not None:
            cause, is_direct, standard = _caller(sys._getframe(1))
            if cause and is_direct and set(standard) <= {"os", "collections", "posixpath", "ntpath"}:
                state.report(("variable", name, None), cause)
        return super().__getitem__(name)
