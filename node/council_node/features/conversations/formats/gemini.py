"""Gemini CLI's chats. A message that is written again becomes a revision, and a rewound one stays.

`$patch` lines are passed over: they bring earlier messages into line with what the model is now sent.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from council_node.features.conversations.formats.files import read_document
from council_node.features.conversations.formats.model import Entry, Facts, Json, Mask, Role, UnreadableLog
from council_node.features.conversations.formats.transcript import (
    TitleSource,
    Transcript,
    id_from_path,
    in_batches,
)
from council_node.features.conversations.formats.values import (
    call,
    mapping,
    mappings,
    moment,
    plain,
    string,
    texts,
)

# A command, but not a prompt that begins with a path.
_INJECTED = re.compile(r"\s*(<session_context>|<hook_context>|<state_snapshot>|/[\w:-]+(\s|$)|\?\w*$)")


class GeminiLog(Transcript):
    def __init__(self, path: Path, mask: Mask, state: str | None = None) -> None:
        super().__init__(id_from_path(path), mask, state)
        chats = next((folder for folder in path.parents[:2] if folder.name == "chats"), None)
        if chats and chats != path.parent:
            self.set_parent(path.parent.name)
        if chats and not self.facts.directory:
            self.set_directory(_directory(chats.parent))

    def read(self, line: Json) -> list[Entry]:
        if "type" in line:
            return self._message(line)
        header = mapping(line.get("$set", line))
        self.identify(header.get("sessionId"))
        self.saw_time(moment(header.get("startTime")))
        self.set_title(header.get("summary"), TitleSource.BY_SUMMARY)
        return [entry for message in mappings(header.get("messages")) for entry in self._message(message)]

    def _message(self, message: Json) -> list[Entry]:
        role: Role
        if message.get("type") == "user":
            typed = texts(message.get("displayContent")) or texts(message.get("content"))
            role, said = "user", "\n".join(block for block in typed if not _INJECTED.match(block))
        elif message.get("type") == "gemini":
            role, said = "assistant", "".join(texts(_without_thoughts(message.get("content"))))
        else:
            return []
        at = moment(message.get("timestamp"))
        position = string(message.get("id")) or self.position_for(role, said, at)
        entries = self.entry(position, role, said, at)
        for number, used in enumerate(mappings(message.get("toolCalls"))):
            if used.get("name") == "write_todos":
                self.set_todos(mapping(used.get("args")).get("todos"), "description")
            entries += self.entry(
                f"{position}:{number}", "tool", call(used.get("name"), used.get("args")), at
            )
            entries += self.entry(f"{position}:{number}:result", "tool", _result(used.get("result")), at)
        return entries


class GeminiDocument:
    """The older `.json`, which is a header that holds all the messages."""

    bad_records = 0
    watermark: int | None = None

    def __init__(self, path: Path, mask: Mask) -> None:
        self._path, self._mask = path, mask

    def batches(self) -> Iterator[tuple[Facts, list[Entry]]]:
        document = read_document(self._path)
        log = GeminiLog(self._path, self._mask)
        yield from in_batches(log.facts, log.read({"$set": document}))


def _without_thoughts(content: Any) -> Any:
    return (
        [part for part in content if not mapping(part).get("thought")]
        if isinstance(content, list)
        else content
    )


def _result(result: Any) -> str:
    parts = result if isinstance(result, list) else [result]
    responses = (mapping(mapping(part).get("functionResponse")).get("response", part) for part in parts)
    return plain([mapping(response).get("output", response) for response in responses])


def _directory(project: Path) -> str | None:
    """A chat does not say where it took place. Its project's folder does, or the list of projects."""
    with suppress(OSError):
        return (project / ".project_root").read_text("utf-8-sig", errors="replace").strip()
    with suppress(OSError, UnreadableLog):
        projects = mapping(read_document(project.parent.parent / "projects.json").get("projects"))
        for directory, name in projects.items():
            if project.name in (name, sha256(directory.encode(errors="replace")).hexdigest()):
                return directory
    return None
