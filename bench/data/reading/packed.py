"""A compressed file's content, without ever holding more of it than the limits allow."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from bench.data.reading.options import MOST_BYTES, require_few_rows, require_size
from surrogates.errors import InputError

_OPENERS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PACKED = (*_OPENERS, ".zip")
_BLOCK = 2**22
_MOST_HELD = 2**26  # larger content is measured first, and unpacked again once it is known to fit
_LONGEST_LINE = 2**26


def unpack(path: Path) -> tuple[str, bytes]:
    """The name of the file inside, and its content."""
    if path.suffix.lower() != ".zip":
        with path.open("rb") as packed:

            def opened() -> Any:
                packed.seek(0)
                return _OPENERS[path.suffix.lower()](packed)

            return path.stem, _content(opened, path.stem, lambda: packed.tell() / path.stat().st_size)
    with zipfile.ZipFile(path) as archive:
        files = [member for member in archive.infolist() if not member.is_dir() and not _is_litter(member.filename)]
        if len(files) != 1:
            names = ", ".join(member.filename for member in files[:10]) or "nothing"
            raise InputError(f"It holds {names}, but must hold one table. Unpack it, and give that file.")
        if files[0].flag_bits & 1:
            raise InputError("It needs a password. Unpack it, and give the table's file.")
        require_size(files[0].file_size)
        name = PurePosixPath(files[0].filename).name
        return name, _content(lambda: archive.open(files[0]), name, lambda: 1.0)


def _is_litter(name: str) -> bool:
    """What macOS adds to an archive, and a description of the data."""
    path = PurePosixPath(name)
    return "__MACOSX" in path.parts or path.name.startswith(".") or path.stem.casefold() in ("readme", "license")


def _content(opened: Callable[[], Any], name: str, share_read: Callable[[], float]) -> bytes:
    held, size = [], 0
    with opened() as file:
        for block in _checked_blocks(file, is_text=not name.lower().endswith((".parquet", ".pq", ".xlsx", ".xlsm"))):
            if (size := size + len(block)) <= _MOST_HELD:
                held.append(block)
            # These formats do not state their size, and unpacking all that the limit allows takes many seconds.
            elif size >= MOST_BYTES / 16 and (whole := size / share_read()) > 1.1 * MOST_BYTES:
                raise InputError(
                    f"Judged by its first {size // 2**20:,} MB, it unpacks to {whole / 2**30:.1f} GB, and the limit "
                    f"is {MOST_BYTES // 2**30} GB. Give a sample of it, or the unpacked file if that is smaller."
                )
    if size <= _MOST_HELD:
        return b"".join(held)
    with opened() as file:
        return file.read()


def _checked_blocks(file: Any, is_text: bool) -> Iterator[bytes]:
    size = rows = unbroken = 0
    while block := file.read(_BLOCK):
        require_size(size := size + len(block))
        if is_text:
            breaks = block.count(b"\n") or block.count(b"\r")
            require_few_rows(rows := rows + breaks)
            if (unbroken := 0 if breaks else unbroken + len(block)) > _LONGEST_LINE:
                raise InputError(f"It has a line of over {_LONGEST_LINE // 2**20} MB, so it is no table of text.")
        yield block
