"""What every edit offers, and the steps that several of them take."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from council_gateway.cli.connect import jsonc


class Edit(ABC):
    """Maps a file's text to text, and raises ValueError where it cannot."""

    @property
    def snippet(self) -> str:
        """For a person to paste."""
        return self.apply("")

    @abstractmethod
    def apply(self, text: str) -> str: ...

    @abstractmethod
    def undo(self, text: str, before: str) -> str:
        """`before` is the file as it was without us, for what the edit had to create or replace."""

    @abstractmethod
    def fault(self, text: str) -> str:
        """What is wrong with a text that `apply` would change, for `council doctor` to say."""

    def warnings(self, old: str, new: str) -> Iterable[str]:
        """What the user must know when the file goes from `old` to `new`, in either direction."""
        return ()


def append(text: str, block: str) -> str:
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    return text + (gap + block).replace("\n", jsonc.newline_of(text))


def with_root(text: str) -> str:
    return append(text, "{}\n") if jsonc.is_empty(text) else text


def object_at(text: str, names: Sequence[str]) -> dict[str, Any]:
    data, where = jsonc.loads(with_root(text)), "the top level"
    for name in names:
        if not isinstance(data, dict):
            break
        data, where = data.get(name, {}), name
    if not isinstance(data, dict):
        raise ValueError(f"{where} is not an object")
    return data


def list_at(text: str, names: Sequence[str]) -> list[Any]:
    if isinstance(elements := object_at(text, names[:-1]).get(names[-1], []), list):
        return elements
    raise ValueError(f"{'.'.join(names)} is not a list")


def prune(text: str, names: Sequence[str], before: str) -> str:
    """Remove the containers that were made for us, once they are empty."""
    while names and not object_at(text, names[:-1])[names[-1]]:
        if names[-1] in object_at(before, names[:-1]):
            break
        text, names = jsonc.remove(text, names), names[:-1]
    return text
