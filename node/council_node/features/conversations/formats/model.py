"""What every agent's history is read into. Times are Unix milliseconds, and all text is masked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, get_args

Agent: TypeAlias = Literal["codex", "claude", "gemini", "opencode", "zcode"]
AGENTS: tuple[Agent, ...] = get_args(Agent)
Role: TypeAlias = Literal["user", "assistant", "tool"]
Json: TypeAlias = dict[str, Any]
Mask: TypeAlias = Callable[[str], str]


class UnreadableLog(Exception):
    """A whole file cannot be read. The message says why."""


class Entry(NamedTuple):
    """One record. A position that comes again with other text is a revision of it."""

    position: str
    role: Role
    text: str
    at: int | None


@dataclass(slots=True)
class Facts:
    """What is known of a conversation so far. `native_id` is settled by its first entry."""

    native_id: str
    parent: str | None = None
    directory: str | None = None
    title: str = ""
    # Each is {"text", "status"}.
    todos: list[dict[str, str]] = field(default_factory=list)
    started_at: int | None = None
    updated_at: int | None = None


class LineLog(Protocol):
    """A log that grows by lines of JSON."""

    facts: Facts

    def read(self, line: Json) -> list[Entry]:
        """The entries of the next line. No object raises, whatever it holds."""

    def state(self) -> str:
        """Bounded JSON, from which a later reader goes on exactly as this one would."""


class WholeLog(Protocol):
    """A file that cannot be followed by offset: a database, a document or a packed log."""

    # Both are final once `batches` has ended.
    bad_records: int
    watermark: int | None

    def batches(self) -> Iterator[tuple[Facts, list[Entry]]]:
        """Entries in order, a few at a time. Raises UnreadableLog or OSError."""
