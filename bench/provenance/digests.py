"""Digests of files and of variables."""

import hashlib
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path

# By stamp. The driver and the store add theirs, so that a large file is read once and not once in each process.
known_digests: dict[str, str] = {}


def stamp_of(file: Path) -> str | None:
    """Changes whenever the content may have, even if an edit keeps the size and restores the time. None if absent."""
    try:
        facts = file.stat()
    except OSError:
        return None
    is_file = stat.S_ISREG(facts.st_mode)
    return f"{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}:{facts.st_ino}" if is_file else None


def digest_of_file(file: Path) -> str | None:
    stamp = stamp_of(file)
    if stamp is not None and stamp not in known_digests:
        try:
            with file.open("rb") as content:
                known_digests[stamp] = hashlib.file_digest(content, "sha256").hexdigest()[:24]
        except OSError:
            return None
    return stamp and known_digests[stamp]


def digest_of_files(files: Iterable[Path], root: Path) -> str:
    return digest_of_text(repr([(file.relative_to(root).as_posix(), digest_of_file(file)) for file in files]))


def digest_of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]


@cache
def digest_of_secret(value: str | None, salt: str) -> str:
    """Slow on purpose, since a variable may hold a password."""
    return hashlib.pbkdf2_hmac("sha256", ascii(value).encode(), salt.encode(), 100_000).hex()[:24]
