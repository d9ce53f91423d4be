"""Why a call failed, in words for an operator."""

from grpc import StatusCode

from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.options import MAX_MESSAGE_BYTES

WRONG_COOKIE = "wrong cookie"
COOKIE_CHANGED = "the mesh's cookie has been changed"
SHUT_OUT = "it is being shut out of the mesh"
WRONG_NODE = "another node answers at its address"
NOT_A_NODE = "not a mesh port"
REFUSED = "connection refused"
TIMED_OUT = "timed out"
NO_ADDRESS = "no known address"
SILENT = "it has stopped responding"
WE_ARE_A_COPY = "this node's data folder is a copy"
MISTAKEN_FOR_A_COPY = "it has mistaken a copy of this node for this node"
IT_IS_A_COPY = "a copied data folder answers at its address"

# Who has taken a peer's address, by the reason for which a call to it failed.
WRONG_LISTENERS = {
    WRONG_COOKIE: "a node with another cookie",
    WRONG_NODE: "another node of this cluster",
    NOT_A_NODE: "a program that is no node",
    IT_IS_A_COPY: "a node on a copied data folder",
}

# gRPC gives every failure to connect the same code, so only its text tells them apart.
_NEVER_CONNECTED = ("failed to connect to all addresses", "errors resolving", "dns resolution failed")
_CAUSES = {
    "certificate_verify_failed": WRONG_COOKIE,
    "bad_signature": WRONG_COOKIE,
    "refused": REFUSED,
    "timed out": TIMED_OUT,
    "timeout": TIMED_OUT,
    "unreachable": "no route to host",
    "no route": "no route to host",
    "resol": "name not found",
    "endpoint closing": TIMED_OUT,  # We hung up on a handshake that got no answer.
    "tsi_protocol_failure": NOT_A_NODE,
    "handshake": "connection closed",
}

_TURNED_AWAY = {
    StatusCode.UNAUTHENTICATED: "call signature rejected",
    StatusCode.FAILED_PRECONDITION: WRONG_NODE,
    StatusCode.ALREADY_EXISTS: WE_ARE_A_COPY,
    StatusCode.PERMISSION_DENIED: MISTAKEN_FOR_A_COPY,
    StatusCode.ABORTED: IT_IS_A_COPY,
    StatusCode.UNIMPLEMENTED: "its version lacks this call",
}


def explain(code: StatusCode, details: str) -> Unreachable:
    text = details.lower()
    if code is StatusCode.UNAUTHENTICATED and details == COOKIE_CHANGED:
        return Unreachable(COOKIE_CHANGED, maybe_delivered=False)
    if code in _TURNED_AWAY:
        return Unreachable(_TURNED_AWAY[code], maybe_delivered=False)
    if code is StatusCode.UNAVAILABLE and any(sign in text for sign in _NEVER_CONNECTED):
        reason = next((cause for sign, cause in _CAUSES.items() if sign in text), "cannot connect")
        return Unreachable(reason, maybe_delivered=False)
    if code is StatusCode.DEADLINE_EXCEEDED:
        return Unreachable(TIMED_OUT, maybe_delivered=True)
    if code is StatusCode.RESOURCE_EXHAUSTED:
        return Unreachable(f"message larger than {MAX_MESSAGE_BYTES >> 20} MiB", maybe_delivered=True)
    if code in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED):
        return Unreachable("connection lost", maybe_delivered=True)
    return Unreachable(f"{code.name.lower()}: {details}", maybe_delivered=True)
