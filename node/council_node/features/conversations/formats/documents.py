"""Files that are one JSON object."""

from pathlib import Path

from council_node.features.conversations.formats.model import Json, UnreadableLog
from council_node.features.conversations.formats.values import parsed

# Parsing takes several times this in memory.
LARGEST = 64 << 20


def read_document(path: Path) -> Json:
    if path.stat().st_size > LARGEST:
        raise UnreadableLog(f"It is a JSON document of over {LARGEST >> 20} MB")
    document = parsed(path.read_bytes().decode("utf-8-sig", errors="replace"))
    if document is None:
        raise UnreadableLog("It is not a whole JSON object")
    return document
