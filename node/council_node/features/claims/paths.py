"""One spelling for each repository-relative path or glob."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from council_node.base import limits

MOST_PATHS = 100
LONGEST_PATH = 500

_ABSOLUTE = re.compile(r"/|~(/|$)|[A-Za-z]:")
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_EXTENSION = re.compile(r"[^.]\.(?!d$)[a-z][a-z0-9]{0,5}$")


def looks_like_a_file(segment: str) -> bool:
    return bool(_EXTENSION.search(segment))


def normalised(given: Iterable[str]) -> list[str]:
    """With each `{a,b}` written out. Raises ValueError."""
    paths: dict[str, None] = {}
    spelled_out = (path for text in given for path in _choices(text.strip()))
    for number, path in enumerate(spelled_out, 1):
        if number > MOST_PATHS:
            raise ValueError(f"names over {MOST_PATHS} paths, which is the limit. Claim their folder")
        paths[_plain(path)] = None
    if len("".join(paths).encode()) > limits.FIELD_BYTES:
        raise ValueError(f"is over the limit of {limits.FIELD_BYTES:,} bytes")
    return list(paths)


def plain_files(given: list[str]) -> list[str]:
    """The names of real files, in which no character is a wildcard. Raises ValueError."""
    if len(given) > MOST_PATHS or any(len(it) > LONGEST_PATH for it in given):
        raise ValueError(f"takes at most {MOST_PATHS} paths of at most {LONGEST_PATH} characters")
    return [re.sub(r"[*?]", r"[\g<0>]", _plain(it)) for it in given]


def _choices(text: str) -> Iterator[str]:
    if len(text) > LONGEST_PATH:
        raise ValueError(f"has a path of {len(text):,} characters, and the limit is {LONGEST_PATH}")
    if choice := _CHOICE.search(text):
        for option in choice[1].split(","):
            yield from _choices(text[: choice.start()] + option + text[choice.end() :])
    elif text.count("{") != text.count("}"):
        raise ValueError(f"has an unmatched brace in {text!r}. Give a glob with commas in an array")
    else:
        yield text


def _plain(given: str) -> str:
    path = unicodedata.normalize("NFC", given).replace("\\", "/")
    if not path or not path.isprintable():
        raise ValueError(f"has {given!r}, which is not a path")
    if _ABSOLUTE.match(path):
        raise ValueError(f"has the absolute path {given!r}. Give it relative to the repository's root")
    segments: list[str] = []
    for segment in path.split("/"):
        if segment == "..":
            if not segments or segments.pop() == "**":
                raise ValueError(f"has {given!r}, which leads out of the repository")
        elif segment not in ("", "."):
            segments.append(segment)
    dotted_folder = path.endswith("/") and segments and looks_like_a_file(segments[-1])
    return "/".join([*segments, "**"] if dotted_folder or not segments else segments)
