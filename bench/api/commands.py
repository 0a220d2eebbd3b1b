"""The command line that asks for the same thing as a call in Python."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_FLAGS = {
    "tasks": "task",
    "surrogates": "surrogate",
    "parameters": "parameter",
    "fixed": "set",
    "params": "param",
    "vary": "vary",
    "scores": "score",
    "at_most": "at-most",
    "at_least": "at-least",
}


def command_line(verb: str, options: Mapping[str, Any], *arguments: object) -> str | None:
    """None where an option is a Python object that no flag can carry."""
    words = ["surrobench", verb, *(str(argument) for argument in arguments if argument is not None)]
    for key, value in options.items():
        flag = _FLAGS.get(key, key).replace("_", "-")
        if isinstance(value, Mapping) and key in _FLAGS:
            lists = {name: v if isinstance(v, list | tuple | range) else [v] for name, v in value.items()}
            if any(callable(item) or hasattr(item, "predict") for items in lists.values() for item in items):
                return None
            value = [f"{name}={','.join(map(str, items))}" for name, items in lists.items()]
        if key == "fidelity" and isinstance(value, list | tuple):
            value = ",".join(map(str, value))
        if key == "earlier" and value is False:
            value = "none"
        if value is None:
            continue
        for item in value if isinstance(value, list | tuple) and key != "seeds" else [value]:
            if not isinstance(item, str | int | float | Path):
                return None
            if isinstance(item, bool):
                words.append(f"--{flag}" if item else f"--no-{flag}")
            else:
                words += [f"--{flag}", str(item)]
    return shlex.join(words)
