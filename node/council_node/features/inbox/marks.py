"""A mark says when the newest of what waits came into an inbox, for each node and on that node's clock."""

import struct
import zlib
from collections.abc import Mapping

from council_node.features.inbox.cursor import seal, unseal

_ENTRY = struct.Struct(">IQ")


def key_of(node: str) -> int:
    return zlib.crc32(node.encode())


def encode(reader: str, times: Mapping[int, int]) -> str:
    body = b"".join(_ENTRY.pack(*entry) for entry in sorted(times.items()))
    return seal(reader, body) if body else ""


def decode(reader: str, mark: str) -> dict[int, int]:
    """A mark that cannot be read counts as none."""
    try:
        return {node: at for node, at in _ENTRY.iter_unpack(unseal(reader, mark)) if at.bit_length() < 64}
    except (ValueError, struct.error):
        return {}
