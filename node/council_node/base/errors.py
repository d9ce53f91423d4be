"""Failures that a caller can act on. Each has a stable code and named fields beside its sentence."""

from collections.abc import Sequence
from typing import Any, ClassVar

from council_node.base.model import Failure


class HubError(Exception):
    code = "internal"
    status = 500
    _by_code: ClassVar[dict[str, type["HubError"]]] = {}

    def __init__(self, message: str, **fields: Any) -> None:
        super().__init__(message)
        self.message = message
        self.fields = fields

    def __init_subclass__(cls) -> None:
        HubError._by_code.setdefault(cls.code, cls)

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.fields}

    @staticmethod
    def from_json(data: dict[str, Any]) -> "HubError":
        """Rebuild a peer's error as its own class, so that it is caught like a local one."""
        fields = dict(data)
        code, message = fields.pop("code"), fields.pop("message")
        error: HubError = Exception.__new__(HubError._by_code.get(code, HubError))
        HubError.__init__(error, message, **fields)
        error.code = code
        return error

    def about(self, item: str) -> Failure:
        return Failure(item=item, code=self.for_caller().code, message=self.message)

    def for_caller(self) -> "HubError":
        """As it is told outside the cluster."""
        return self


class InvalidArgument(HubError):
    code = "invalid_argument"
    status = 400


class Unauthenticated(HubError):
    code = "unauthenticated"
    status = 401


class Forbidden(HubError):
    code = "forbidden"
    status = 403


class NotFound(HubError):
    """The field `silent` names the nodes that did not answer, and may have it."""

    code = "not_found"
    status = 404

    def __init__(self, message: str, *, silent: Sequence[str] = (), **fields: Any) -> None:
        super().__init__(message, **fields, **({"silent": list(silent)} if silent else {}))

    def for_caller(self) -> HubError:
        if not (silent := self.fields.get("silent")):
            return self
        cause = {"code": OwnerUnreachable.code, "owner": silent[0], "reason": "it did not answer"}
        return HubError.from_json({"subject": ""} | self.to_json() | cause)


class UnknownOperation(HubError):
    code = "unknown_tool"
    status = 404


class Conflict(HubError):
    code = "conflict"
    status = 409


class TooLarge(HubError):
    code = "too_large"
    status = 413


class RateLimited(HubError):
    code = "rate_limited"
    status = 429

    def __init__(self, reason: str, retry_after: int) -> None:
        super().__init__(f"{reason} Retry in {retry_after} s.", retry_after=retry_after)


class Busy(HubError):
    code = "busy"
    status = 503


class RoomMoving(Busy):
    code = "room_moving"

    def __init__(self) -> None:
        super().__init__("The room is moving to another node, and nothing was written. Retry.", retry_after=1)


class StorageFailure(HubError):
    code = "storage_failure"
    status = 507


class RoomNotFound(NotFound):
    """Also the answer for a room that the caller may not see: the two must not be told apart."""

    code = "room_not_found"

    def __init__(self, room: str, silent: Sequence[str] = ()) -> None:
        if silent:
            message = (
                f"No node that answered has a room {room!r}, and {', '.join(silent)} did not answer. "
                "Check the id with list_rooms(cluster_wide=true), or retry later."
            )
        else:
            message = f"Room {room!r} not found. Check the id with list_rooms, or use get_or_create_room."
        super().__init__(message, subject=room, silent=silent)


class MessageNotFound(NotFound):
    code = "message_not_found"

    def __init__(self, message_id: str, silent: Sequence[str] = ()) -> None:
        if silent:
            message = (
                f"No node that answered has a message {message_id!r}, and {', '.join(silent)} "
                "did not answer. Retry later."
            )
        else:
            message = (
                f"Message {message_id!r} not found. Give a full id, or 8 or more of its first characters."
            )
        super().__init__(message, subject=message_id, silent=silent)


class RecordNotFound(NotFound):
    """Every node has a copy of a record, except of one that was made on a node which it has not met since."""

    def __init__(self, thing: str, advice: str) -> None:
        super().__init__(f"{thing[0].upper()}{thing[1:]} not found. {advice}")
        self.thing, self.advice = thing, advice

    def unless_on(self, silent: Sequence[str]) -> NotFound:
        if not silent:
            return self
        message = f"No node that answered has a {self.thing}, and {', '.join(silent)} did not answer."
        return NotFound(f"{message} {self.advice}", silent=silent)


class RoomTaken(Conflict):
    code = "room_taken"

    def __init__(self, room: str, owner: str, owner_id: str) -> None:
        super().__init__(
            f"Room {room!r} already exists on node {owner}. Join it with get_or_create_room, "
            "or choose another id.",
            room=room,
            owner=owner,
            owner_id=owner_id,
        )


class SessionEnded(Conflict):
    code = "session_ended"

    def __init__(self, session: str) -> None:
        super().__init__(
            f"Session {session!r} has ended. Its next call of a tool starts it again.", session=session
        )


class RequestIdReused(Conflict):
    def __init__(self, request_id: str) -> None:
        super().__init__(
            f"request_id {request_id!r} was already used with other arguments. "
            "Repeat that call unchanged, or use a new request_id.",
            request_id=request_id,
        )


class OutboxFull(HubError):
    code = "outbox_full"
    status = 503

    def __init__(self, node: str, room: str, posts: int) -> None:
        super().__init__(
            f"The owner of {room!r} cannot take the post now, and the outbox of node {node} is full "
            f"({posts:,} waiting), so it was not stored. Keep the text, and retry when the owner is back.",
            subject=room,
        )


class OwnerUnreachable(HubError):
    code = "owner_unreachable"
    status = 503

    def __init__(self, subject: str, owner: str, reason: str) -> None:
        super().__init__(
            f"{subject!r} lives on node {owner}, which is unreachable ({reason}). Retry when it is back.",
            subject=subject,
            owner=owner,
            reason=reason,
        )


class OutcomeUnknown(HubError):
    code = "outcome_unknown"
    status = 504

    def __init__(self, owner: str, request_id: str, *, partly: bool = False, reason: str = "") -> None:
        cause = f" ({reason})" if reason else ""
        state = (
            f"Part of the call was applied on node {owner}, and a node was too busy for the rest."
            if partly
            else f"Node {owner} did not answer{cause}, so it is unknown whether the write was applied."
        )
        super().__init__(
            f"{state} Repeat the call with request_id={request_id!r}: it is applied at most once.",
            owner=owner,
            request_id=request_id,
            **({"reason": reason} if reason else {}),
        )


def is_silence(outcome: object) -> bool:
    """Whether a call about a message failed only because a node did not answer."""
    if isinstance(outcome, MessageNotFound):
        return "silent" in outcome.fields
    return isinstance(outcome, OwnerUnreachable | OutcomeUnknown)


class StartupError(Exception):
    """The node cannot start. The text says why, and what to do."""
