"""OpenCode's and ZCode's sessions, whose messages are made of parts, wherever those are stored."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from council_node.features.conversations.formats.model import Entry, Facts, Json, Mask, Role
from council_node.features.conversations.formats.transcript import TitleSource, Transcript, in_batches
from council_node.features.conversations.formats.values import call, mapping, plain, string

_UNTITLED = ("New session - ", "Child session - ")


class Message(NamedTuple):
    data: Json
    at: int | None
    # By their ids.
    parts: Iterable[tuple[str, Json]]


class OpenCodeSession(Transcript):
    def __init__(self, native_id: str, mask: Mask, *, parent: Any, directory: Any, title: Any) -> None:
        super().__init__(native_id, mask)
        self._has_todo_rows = False
        self.set_parent(parent)
        self.set_directory(directory)
        if not string(title).startswith(_UNTITLED):
            self.set_title(title, TitleSource.BY_AGENT)

    def batches(self, messages: Iterable[Message]) -> Iterator[tuple[Facts, list[Entry]]]:
        return in_batches(self.facts, self._entries(messages))

    def _entries(self, messages: Iterable[Message]) -> Iterator[Entry]:
        for data, at, parts in messages:
            is_hidden = mapping(data.get("semantics")).get("transcriptVisibility") == "hidden"
            # A user message's `summary` is an object. `true` marks a recap that replaces the history.
            if (
                data.get("role") in ("user", "assistant")
                and not is_hidden
                and data.get("summary") is not True
            ):
                for position, part in parts:
                    yield from self._part(position, data["role"], part, at)

    def _part(self, position: str, role: Role, part: Json, at: int | None) -> list[Entry]:
        if part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored"):
            return self.entry(position, role, string(part.get("text")), at)
        state = mapping(part.get("state"))
        if part.get("type") != "tool" or state.get("status") == "pending":
            return []
        name = part.get("tool") or part.get("name")
        if name == "todowrite" and not self._has_todo_rows:
            self.set_todos(mapping(state.get("input")).get("todos"), "content")
        result = plain(state.get("output") or state.get("content") or state.get("error"))
        return [
            *self.entry(position, "tool", call(name, state.get("input")), at),
            *self.entry(f"{position}:result", "tool", result, at),
        ]

    def take_todos(self, rows: list[Json]) -> None:
        """The table's todos are newer than any that a tool call shows."""
        self.set_todos(rows, "content")
        self._has_todo_rows = bool(rows)
