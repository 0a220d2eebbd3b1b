"""Writes a file safely."""

import os
from pathlib import Path

from surrogates.errors import InputError


def write_file(path: Path, content: str | bytes) -> Path:
    """All or nothing, so that a full disk or an interrupt never leaves half a file in place of a whole one."""
    path = path.expanduser()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Free some space, or choose another place.") from error
    return path
