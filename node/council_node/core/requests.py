"""A write that carries a request id is applied once, however often it arrives."""

import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self, TypeVar

from council_node.base import clock
from council_node.base.errors import RequestIdReused
from council_node.base.model import Model
from council_node.core.arguments import Arguments, Speaker, marked
from council_node.core.caller import Caller
from council_node.core.transaction import Reading, Writing, seeded_id

R = TypeVar("R", bound=Model)

REMEMBERED_FOR = 7 * clock.DAY


def _hash(*parts: str) -> bytes:
    return blake2b("\0".join(parts).encode(), digest_size=16).digest()


@dataclass(frozen=True)
class Request:
    id: str
    principal: str
    subject: str
    digest: bytes

    @classmethod
    def of(cls, caller: Caller, request_id: str, operation: str, field: str | None, args: Arguments) -> Self:
        """`field` is the argument that names the room or message, if one does."""
        # Keyless agents share a role, and two of them may well both count from "1".
        principal = marked(args, Speaker) or caller.name or ""
        subject = str(getattr(args, field)) if field else ""
        # The subject is left out of the digest, so that it is the same request after a room is renamed.
        given = args.model_dump_json(
            exclude={"request_id", field or "", *args.derived}, exclude_defaults=True
        )
        return cls(request_id, principal, subject, _hash(operation, given))

    @property
    def id_seed(self) -> str:
        return f"{self.principal}\0{self.id}"

    def fingerprint(self, *, with_subject: bool) -> str:
        """Of the id and the arguments, so that another call which reuses the id has another."""
        return _hash(self.id_seed, self.digest.hex(), self.subject if with_subject else "").hex()

    def apply_once(self, tx: Writing, result_type: type[R], apply: Callable[[], R]) -> R:
        """The result is stored as it is, so it must hold no message text: a purge would miss it."""
        if (earlier := self.earlier_result(tx, result_type)) is not None:
            return earlier
        tx.id_seed = self.id_seed
        result = apply()
        self.remember(tx, result, _room_written(tx))
        return result

    def remember(self, tx: Writing, result: Model, room_uid: str | None) -> None:
        """In place of any earlier result."""
        stored = result.model_dump_json(exclude_defaults=True)
        tx.execute(
            "INSERT OR REPLACE INTO requests (key, room_uid, digest, result, at, local) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            (self._key(self.subject), room_uid, self.digest, stored, tx.now, result.stays_on_node),
        )

    def earlier_result(self, tx: Reading, result_type: type[R]) -> R | None:
        earlier = _recall(tx, self._key(self.subject)) or self._under_former_id(tx)
        if earlier is None:
            return None
        if earlier["digest"] != self.digest:
            raise RequestIdReused(self.id)
        return result_type.model_validate_json(earlier["result"])

    def was_applied(self, tx: Reading) -> bool:
        """Whether this node has applied a write under this id, be it this one or another."""
        return (_recall(tx, self._key(self.subject)) or self._under_former_id(tx)) is not None

    def _key(self, subject: str) -> bytes:
        return _hash(self.principal, subject, self.id)

    def _under_former_id(self, tx: Reading) -> sqlite3.Row | None:
        for uid, former_id in tx.rows(
            """SELECT r.uid, n.former_id FROM rooms r JOIN namesakes n ON n.room_uid = r.uid
               WHERE r.id = ? AND n.former_id IS NOT NULL""",
            (self.subject,),
        ):
            if (earlier := _recall(tx, self._key(former_id))) and earlier["room_uid"] == uid:
                return earlier
        return None


def first_id_of(caller: Caller, request_id: str, args: Arguments, room_uid: str) -> str:
    """The id that the room's owner will give to the message of this request."""
    return seeded_id(Request.of(caller, request_id, "", None, args).id_seed, room_uid)


def leave_receipt(tx: Writing, receipt: str) -> None:
    """It lasts as long as the room that this transaction has written to."""
    tx.execute("INSERT OR IGNORE INTO receipts VALUES (?, ?)", (_room_written(tx), receipt))


def _room_written(tx: Writing) -> str | None:
    return next((event.room_uid for event in tx.events if event.room_uid), None)


def _recall(tx: Reading, key: bytes) -> sqlite3.Row | None:
    return tx.row(
        f"SELECT * FROM requests q WHERE key = ? AND {tx.sight.pointer_to_room('q.room_uid')}", (key,)
    )


class RememberedRequest(Model):
    """On its way to another node. The key and digest are in hex."""

    key: str
    digest: str
    result: str
    at: int


def requests_naming_room(tx: Reading, room_uid: str, after: int, limit: int) -> dict[int, RememberedRequest]:
    """A page of a room's requests whose results say where the write went, by position."""
    rows = tx.rows(
        """SELECT rowid, key, digest, result, at FROM requests
           WHERE room_uid = ? AND rowid > ? AND json_extract(result, '$.room_id') IS NOT NULL
           ORDER BY rowid LIMIT ?""",
        (room_uid, after, limit),
    )
    return {
        position: RememberedRequest(key=key.hex(), digest=digest.hex(), result=result, at=at)
        for position, key, digest, result, at in rows
    }


def adopt_requests(tx: Writing, room_uid: str, requests: Iterable[RememberedRequest]) -> None:
    tx.db.executemany(
        "INSERT OR IGNORE INTO requests (key, room_uid, digest, result, at) VALUES (?, ?, ?, ?, ?)",
        [(bytes.fromhex(it.key), room_uid, bytes.fromhex(it.digest), it.result, it.at) for it in requests],
    )
