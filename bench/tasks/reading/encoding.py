"""Bytes as text."""

import charset_normalizer

from surrogates.errors import InputError


def decoded(content: bytes, encoding: str | None = None) -> str:
    likely = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_bytes(content, cp_isolation=likely, threshold=1.0, enable_fallback=False).best()
    if text is None:
        raise InputError(f"It is not text in {' or '.join(likely)}. Save it as UTF-8, or give --encoding.")
    return str(text)
