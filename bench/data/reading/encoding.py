"""Bytes as text."""


def decoded(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding: unless told, by its byte-order mark, else UTF-8 if valid, else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # most commands read no text file

    if encoding:
        return content.decode(encoding), encoding
    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"
