"""What all formats share: making entries that are safe to store, and gathering a conversation's facts."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from enum import IntEnum
from hashlib import blake2b
from pathlib import Path
from typing import Any

from council_node.features.conversations.formats.model import Entry, Facts, Json, Mask, Role
from council_node.features.conversations.formats.values import mappings, string

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MOST_TODOS = 100
_LONGEST_TITLE, _LONGEST_TODO, _LONGEST_NAME = 120, 500, 1000
# A repeat is told from its original while fewer other keys than this lie between them.
_COUNTED_TIMES, _COUNTED_TEXTS = 64, 4096
_BATCH_ENTRIES, _BATCH_CHARACTERS = 500, 1_000_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class TitleSource(IntEnum):
    """Where a title came from. It gives way to one that is as good or better."""

    NONE = 0
    BY_PROMPT = 1
    BY_SUMMARY = 2
    BY_AGENT = 3
    BY_USER = 4


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def in_batches(facts: Facts, entries: Iterable[Entry]) -> Iterator[tuple[Facts, list[Entry]]]:
    """The last batch comes when the facts are final. A conversation without entries has none."""
    batch: list[Entry] = []
    characters = 0
    for entry in entries:
        if characters >= _BATCH_CHARACTERS or len(batch) >= _BATCH_ENTRIES:
            yield facts, batch
            batch, characters = [], 0
        batch.append(entry)
        characters += len(entry.text)
    if batch:
        yield facts, batch


def id_from_path(path: Path) -> str:
    """For a log that does not say which conversation it is."""
    found = UUID.search(path.name)
    return found[0] if found else f"{path.name.partition('.')[0]}-{digest(str(path.parent))}"


class Transcript:
    """One conversation as it is read. `memory` is whatever a format must carry from line to line."""

    def __init__(self, native_id: str, mask: Mask, state: str | None = None) -> None:
        self._mask = mask
        saved = json.loads(state) if state else {"facts": {"native_id": storable(native_id)}, "memory": {}}
        self.facts = Facts(**saved["facts"])
        self.memory: Json = saved["memory"]

    def state(self) -> str:
        return json.dumps({"facts": asdict(self.facts), "memory": self.memory}, separators=(",", ":"))

    def clean(self, text: str) -> str:
        return self._mask(storable(text))

    def entry(self, position: str, role: Role, text: str, at: int | None) -> list[Entry]:
        """The entry, unless it is blank."""
        text = self.clean(text.strip("\r\n").rstrip())
        if not text:
            return []
        self.memory["identified"] = True
        self.saw_time(at)
        if role == "user" and not self.facts.title:
            self.set_title(text[: 10 * _LONGEST_TITLE], TitleSource.BY_PROMPT)
        return [Entry(storable(position), role, text, at)]

    def position_for(self, role: Role, text: str, at: int | None, detail: str = "") -> str:
        """A position for a record that has no id. Cutting the lines of earlier times does not move it."""
        if at is None:
            kind, room, key = "texts", _COUNTED_TEXTS, digest(role + detail + self.clean(text))
        else:
            kind, room, key = "times", _COUNTED_TIMES, f"{at}:{role}{detail and ':' + digest(detail)}"
        counts = self.memory.setdefault(kind, {})
        counts[key] = counts.pop(key, 0) + 1
        if len(counts) > room:
            del counts[next(iter(counts))]
        return f"{key}:{counts[key]}"

    def identify(self, native_id: Any, parent: Any = None) -> None:
        """Only the first id counts, and only before the first entry."""
        if string(native_id) and not self.memory.get("identified"):
            self.memory["identified"] = True
            self.facts.native_id = storable(native_id[:_LONGEST_NAME])
            self.set_parent(parent)

    def set_parent(self, parent: Any) -> None:
        self.facts.parent = self.facts.parent or storable(string(parent)[:_LONGEST_NAME]) or None

    def set_directory(self, directory: Any) -> None:
        if self.facts.directory is None and string(directory):
            self.facts.directory = self.clean(directory)[:_LONGEST_NAME]

    def saw_time(self, at: int | None) -> None:
        if at is not None:
            self.facts.started_at = min(at, self.facts.started_at or at)
            self.facts.updated_at = max(at, self.facts.updated_at or at)

    def set_title(self, title: Any, source: TitleSource) -> None:
        if source >= self.memory.get("titled", TitleSource.NONE) and (
            line := self._line(title, _LONGEST_TITLE)
        ):
            self.facts.title, self.memory["titled"] = line, source

    def set_todos(self, todos: Any, text_key: str) -> None:
        """Replace the todos, if these are a list."""
        if isinstance(todos, list):
            items = mappings(todos)[:MOST_TODOS]
            self.facts.todos = [self.todo(item.get(text_key), item.get("status")) for item in items]

    def todo(self, text: Any, status: Any) -> dict[str, str]:
        return {"text": self._line(text, _LONGEST_TODO), "status": self._line(status, 20) or "pending"}

    def _line(self, text: Any, longest: int) -> str:
        # Masked before it is cut, since half a secret has no shape.
        line = " ".join(self.clean(string(text)).split())
        return line if len(line) <= longest else line[: longest - 1] + "…"


def storable(text: str) -> str:
    """JSON can spell a NUL or half a surrogate pair. SQLite's text holds neither well."""
    if "\0" not in text:
        try:
            text.encode()
        except UnicodeEncodeError:
            pass
        else:
            return text
    return _UNSTORABLE.sub("\ufffd", text)
