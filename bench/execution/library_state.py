"""Gives a worker the settings that users' code made in the libraries of the driver.

A pickle carries the values that a file's top level made, but not what it did, such as `sklearn.set_config(...)`.
"""

import ast
import contextlib
import decimal
import io
import os
import sys
import threading
import warnings
from collections.abc import Callable, Collection, Iterator
from importlib import import_module
from typing import Any

Setting = tuple[Callable[[Any], Any], Callable[[Any, Any], object]]  # how to read it from its module, and to set it


def _set_filters(module: Any, filters: list[Any]) -> None:
    module.resetwarnings()
    module.filters.extend(filters)


# A script or a notebook cannot be run again, so these are copied.
_SETTINGS: dict[str, Setting] = {
    "numpy": (lambda m: m.geterr(), lambda m, state: m.seterr(**state)),
    "decimal": (lambda m: decimal.getcontext().copy(), lambda m, state: m.setcontext(state.copy())),
    "sys": (lambda m: m.getrecursionlimit(), lambda m, state: m.setrecursionlimit(state)),
    "warnings": (lambda m: [f for f in warnings.filters if f[2].__module__ == "builtins"], _set_filters),
    "sklearn": (lambda m: m.get_config(), lambda m, state: m.set_config(**state)),
    "xgboost": (
        lambda m: {k: v for k, v in m.get_config().items() if k != "nthread"},
        lambda m, state: m.set_config(**state),
    ),
    "torch": (lambda m: m.get_default_dtype(), lambda m, state: m.set_default_dtype(state)),
}
_ALWAYS = ("numpy", "decimal", "sys", "warnings")
# What a top level may not do a second time.
_ONCE_ONLY = ("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.system", "os.fork", "subprocess.Popen")
_ONCE_ONLY_PREFIXES = ("shutil.", "socket.connect", "socket.bind", "sqlite3.connect", "os.posix_spawn", *_ONCE_ONLY)

_repeating = threading.local()
_is_hooked = False


def library_settings(libraries: Collection[str]) -> dict[str, Any]:
    """Of the libraries that the code uses, so that a worker imports no others."""
    wanted = [name for name in _SETTINGS if name in sys.modules and (name in libraries or name in _ALWAYS)]
    return {name: _SETTINGS[name][0](sys.modules[name]) for name in wanted}


def apply_settings(settings: dict[str, Any]) -> None:
    for name, state in settings.items():
        _SETTINGS[name][1](import_module(name), state)


def sets_state(source: bytes) -> bool:
    """Whether a file's top level calls anything for its effect, or assigns to an attribute or an item."""
    waiting: list[ast.AST] = list(ast.parse(source).body)
    while waiting:
        match node := waiting.pop():
            case ast.Expr(value=ast.Call()) | ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                return True
            case ast.FunctionDef() | ast.ClassDef() | ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
                continue
        waiting += ast.iter_child_nodes(node)
    return False


def repeat_top_level(source: bytes, namespace: dict[str, Any]) -> None:
    """Runs a file again for its effect on libraries, and throws its values away.

    A statement that would write a file, start a process or connect anywhere is skipped, since it has been done
    once. So is one that fails here, as reading the driver's data does on a cluster without a shared disk.
    """
    for statement in ast.parse(source).body:
        code = compile(ast.Module([statement], []), namespace["__file__"], "exec")
        with contextlib.suppress(Exception, SystemExit), _without_side_effects():
            exec(code, namespace)


@contextlib.contextmanager
def _without_side_effects() -> Iterator[None]:
    global _is_hooked
    if not _is_hooked:
        _is_hooked = True
        sys.addaudithook(_refuse)
    _repeating.now = True
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.chdir("."):
            yield
    finally:
        _repeating.now = False


def _refuse(event: str, arguments: tuple[Any, ...]) -> None:
    if getattr(_repeating, "now", False):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event.startswith(_ONCE_ONLY_PREFIXES)) and not _is_importing_a_library():
            raise _DoneBefore


class _DoneBefore(Exception):
    """No OSError, which the user's code might take for a reason to try something else."""


def _is_importing_a_library() -> bool:
    frame: Any = sys._getframe(2)
    while frame.f_code is not repeat_top_level.__code__:
        if frame.f_code.co_name == "<module>":
            return (
                "-packages" in frame.f_code.co_filename
                or frame.f_globals["__name__"].partition(".")[0] in sys.stdlib_module_names
            )
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False
