"""Turning the bytes of a file that a person saved into text."""

import webencodings


def decode(data: bytes) -> str:
    """UTF-8, or UTF-16 where a byte order mark says so. Raises UnicodeDecodeError."""
    text: str = webencodings.decode(data, webencodings.UTF8, errors="strict")[0]
    return text
