"""OpenCode before SQLite: a JSON file for each session, message and part."""

from collections.abc import Iterator
from pathlib import Path

from council_node.features.conversations.formats.files import read_document
from council_node.features.conversations.formats.model import Entry, Facts, Json, Mask, UnreadableLog
from council_node.features.conversations.formats.opencode import Message, OpenCodeSession
from council_node.features.conversations.formats.values import mapping, moment


class OpenCodeFiles:
    """One session, from `storage/session/<project>/<id>.json`. Files are named by id, and ids sort by time."""

    watermark: int | None = None

    def __init__(self, path: Path, mask: Mask) -> None:
        self._path, self._mask = path, mask
        self._storage = path.parent.parent.parent
        self.bad_records = 0

    def batches(self) -> Iterator[tuple[Facts, list[Entry]]]:
        about = read_document(self._path)
        session = OpenCodeSession(
            self._path.stem,
            self._mask,
            parent=about.get("parentID"),
            directory=about.get("directory"),
            title=about.get("title"),
        )
        session.saw_time(_created(about))
        yield from session.batches(
            Message(message, _created(message), self._children("part", message_id))
            for message_id, message in self._children("message", self._path.stem)
        )

    def _children(self, kind: str, parent_id: str) -> Iterator[tuple[str, Json]]:
        for path in sorted((self._storage / kind / parent_id).glob("*.json")):
            try:
                yield path.stem, read_document(path)
            except (UnreadableLog, OSError):
                self.bad_records += 1


def _created(document: Json) -> int | None:
    return moment(mapping(document.get("time")).get("created"))
