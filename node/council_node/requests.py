"""A write that carries a request id is applied once, however often it arrives."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self, TypeVar

from council_node import clock
from council_node.arguments import Arguments
from council_node.caller import Caller
from council_node.errors import Conflict
from council_node.model import Model
from council_node.session import Writing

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
    def of(cls, caller: Caller, request_id: str, operation: str, subject: str, args: Arguments) -> Self:
        # Keyless agents share a role, and two of them may well both count from "1".
        principal = caller.name or getattr(args, "author", None) or getattr(args, "agent", None) or ""
        given = args.model_dump_json(exclude={"request_id"}, exclude_defaults=True)
        return cls(request_id, principal, subject, _hash(operation, given))

    def apply_once(self, tx: Writing, result_type: type[R], apply: Callable[[], R]) -> R:
        """The result is stored as it is, so it must hold no message text: a purge would miss it."""
        key = _hash(self.principal, self.subject, self.id)
        earlier = tx.row(
            f"SELECT digest, result FROM requests q WHERE key = ? AND {tx.sight.pointer_to_room('q.room_uid')}",
            (key,),
        )
        if earlier is not None:
            if earlier["digest"] != self.digest:
                raise Conflict(
                    f"request_id {self.id!r} was already used with other arguments. "
                    "Repeat that call unchanged, or use a new request_id.",
                    request_id=self.id,
                )
            return result_type.model_validate_json(earlier["result"])
        tx.id_seed = f"{self.principal}\0{self.id}"
        result = apply()
        room_uid = next((event.room_uid for event in tx.events if event.room_uid), None)
        tx.execute(
            "INSERT OR REPLACE INTO requests (key, room_uid, digest, result, at) VALUES (?, ?, ?, ?, ?)",
            (key, room_uid, self.digest, result.model_dump_json(exclude_defaults=True), tx.now),
        )
        return result
