"""Bytes as text."""


def decoded(content: bytes, encoding: str | None = None) -> str:
    """Unless told, by its byte-order mark, else as UTF-8 where that is valid, else as Windows-1252."""
    from bs4.dammit import UnicodeDammit  # most commands read no text file

    if encoding:
        return content.decode(encoding)
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
