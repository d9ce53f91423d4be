"""A cursor spells out what one reply showed, so that any node can take it back and no node need remember it.

For each room it has the uid and then, as varints, the epoch, `followed_to`, how many messages were addressed
to the reader, and the gaps between their seqs. If the epoch has the bit `WITH_IDS`, a count and that many message
ids follow. A checksum ties it to the agent or session that read them.
"""

import base64
import re
import uuid
import zlib
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from typing import TypeGuard

from council_node.base.errors import InvalidArgument
from council_node.features.inbox.model import PAGE_ITEMS, Receipt, Waiting

UID_BYTES, CHECKSUM_BYTES = 8, 4
# So that a number fits SQLite's integers, even summed with its neighbours.
NUMBER_BITS = 49
WITH_IDS, ID_BYTES = 1 << 48, 16
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def receipts_for(shown: Sequence[Waiting], adoptable: Container[str] = ()) -> list[Receipt]:
    """`adoptable`: the uids of the rooms that may go on elsewhere, with other seqs, before the cursor comes back."""
    by_room: dict[tuple[str, int], list[Waiting]] = {}
    for waiting in (it for it in shown if it.room_uid):
        by_room.setdefault((waiting.room_uid, waiting.epoch), []).append(waiting)
    receipts = []
    for (uid, epoch), found in by_room.items():
        by_seq = [it for it in found if it.item.reason != "room" and not fits(it.by_id)]
        ids = [*(it.by_id for it in found), *(it.lineage for it in by_seq if uid in adoptable)]
        receipt = Receipt(
            room_uid=uid,
            epoch=epoch,
            followed_to=max((it.seq for it in found if it.in_turn), default=0),
            addressed=sorted(it.seq for it in by_seq),
            message_ids=[it for it in ids if fits(it)],
        )
        receipts.append(receipt)
    return receipts


def fits(id: str | None) -> TypeGuard[str]:
    """Whether a cursor can hold it. An imported message may have an id of another form, and goes by its seq."""
    return bool(id and _UUID.fullmatch(id))


def encode(reader: str, receipts: Sequence[Receipt]) -> str:
    if not receipts:
        return ""
    body = bytearray()
    for receipt in receipts:
        gaps = [later - earlier for earlier, later in pairwise([0, *receipt.addressed])]
        body += bytes.fromhex(receipt.room_uid)
        ids = receipt.message_ids
        for number in (receipt.epoch | (WITH_IDS if ids else 0), receipt.followed_to, len(gaps), *gaps):
            body.extend(_varint(number))
        if ids:
            body += bytes([len(ids)]) + b"".join(uuid.UUID(it).bytes for it in ids)
    return seal(reader, bytes(body))


def decode(reader: str, cursor: str) -> list[Receipt]:
    try:
        return list(_receipts(iter(unseal(reader, cursor))))
    except ValueError:
        raise InvalidArgument(
            "Parameter 'ack' takes the cursor of an earlier check_inbox by the same author and session, "
            "unchanged. Leave it out to get the items and their cursor again.",
            parameter="ack",
        ) from None


def seal(reader: str, body: bytes) -> str:
    return base64.urlsafe_b64encode(_checksum(reader, body) + body).decode().rstrip("=")


def unseal(reader: str, text: str) -> bytes:
    data = base64.urlsafe_b64decode(text.strip() + "==")
    checksum, body = data[:CHECKSUM_BYTES], data[CHECKSUM_BYTES:]
    if checksum != _checksum(reader, body):
        raise ValueError("wrong checksum")
    return body


def _checksum(reader: str, body: bytes) -> bytes:
    return zlib.crc32(reader.encode() + body).to_bytes(CHECKSUM_BYTES)


def _receipts(stream: Iterator[int]) -> Iterator[Receipt]:
    while uid := bytes(islice(stream, UID_BYTES)):
        epoch, followed_to, count = _number(stream), _number(stream), _number(stream)
        addressed = list(accumulate(_number(stream) for _ in range(count)))
        listed = min(_number(stream), PAGE_ITEMS) if epoch & WITH_IDS else 0
        yield Receipt(
            room_uid=uid.hex(),
            epoch=epoch & ~WITH_IDS,
            followed_to=followed_to,
            addressed=addressed,
            message_ids=[str(uuid.UUID(bytes=bytes(islice(stream, ID_BYTES)))) for _ in range(listed)],
        )


def _varint(number: int) -> Iterator[int]:
    while number > 0x7F:
        yield number & 0x7F | 0x80
        number >>= 7
    yield number


def _number(stream: Iterator[int]) -> int:
    number = 0
    for shift, byte in zip(range(0, NUMBER_BITS, 7), stream, strict=False):
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise ValueError("unfinished number")
