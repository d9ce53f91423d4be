"""Where a node may be found. Apart from `target`, so that a node can start without loading httpx."""

from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path


def default_data_dir() -> Path:
    return user_data_path("council-mesh", appauthor=False)


def checked_url(text: str) -> str:
    """A node's base address, without a trailing slash. Raises ValueError for anything else."""
    text = text.strip()
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not text.isprintable() or any(character in text for character in " ?#"):
        raise ValueError(f"{text!r} is not a node's address. Write it like http://127.0.0.1:3001.")
    return text.rstrip("/")
