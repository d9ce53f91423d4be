"""The ids and handles of imported messages."""

import re
import uuid
from collections.abc import Iterable
from os.path import commonprefix

from council_node.rooms.messages.table import HANDLE_LENGTH

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_INTEGER = re.compile(r"[0-9]{1,18}")
# Replies print ids unquoted, and tools take them in comma lists.
_USABLE = re.compile(r"[0-9A-Za-z][0-9A-Za-z_.:-]{0,254}")
# Takes in a UUIDv7's millisecond and its fraction, so that messages on other nodes differ within it too.
TIME_BASED_HANDLE = 18


def is_uuid(message_id: str) -> bool:
    return bool(_UUID.fullmatch(message_id))


def begins_uuid(text: str) -> bool:
    return len(text) >= HANDLE_LENGTH and is_uuid(text + str(uuid.UUID(int=0))[len(text) :])


def is_time_based(message_id: str) -> bool:
    return is_uuid(message_id) and message_id[14] == "7"


def is_integer(message_id: str) -> bool:
    return bool(_INTEGER.fullmatch(message_id))


def can_be_kept(message_id: str) -> bool:
    return bool(_USABLE.fullmatch(message_id)) and not is_integer(message_id)


def derived_id(origin: bytes, at: int, number: int = 0) -> str:
    """A UUIDv7 that follows from the message. Those of one second sort by `number`, as their source did."""
    milliseconds = (at // 1000 + number // 4096 % 1000) % 2**48
    distinct = int.from_bytes(origin[:8]) >> 2
    return str(uuid.UUID(int=milliseconds << 80 | 7 << 76 | number % 4096 << 64 | 2 << 62 | distinct))


def handle_length(message_id: str, neighbours: Iterable[str | None]) -> int:
    """Given the ids that sort next to it, how much of an id begins no other."""
    if not is_uuid(message_id):
        return len(message_id)
    common = [commonprefix([message_id, other or ""]) for other in neighbours]  # noqa: RUF071  These are no paths.
    shared = max(map(len, common), default=0)
    shortest = TIME_BASED_HANDLE if is_time_based(message_id) else HANDLE_LENGTH
    return min(max(shortest, shared + 1), len(message_id))
