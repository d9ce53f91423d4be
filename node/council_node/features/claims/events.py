"""The events of claims, and how a waiter on any node learns that one has ended. Their subject is its id."""

from council_node.core.feed.model import DELETED, WITHDRAWN, Notice
from council_node.rooms.table import RELISTED
from council_node.store import Event

REQUESTED = "claim.requested"  # It waits for its repository's arbiter.
TAKEN = "claim.taken"
RENEWED = "claim.renewed"  # By its session's work.
NARROWED = "claim.narrowed"  # It goes on, without some paths that it had or had asked for.
RELEASED = "claim.released"
EXPIRED = "claim.expired"
UNDONE = "claim.undone"

ENDINGS = frozenset({RELEASED, EXPIRED, UNDONE})
FREEING = ENDINGS | {NARROWED, DELETED, WITHDRAWN, RELISTED}
ALL = ENDINGS | {REQUESTED, TAKEN, RENEWED, NARROWED}

# A reservation whose node is away runs out with no notice, so a waiter looks again after this long.
LOOK_AGAIN_SECONDS = 5.0


def settles_a_claim(event: Event) -> bool:
    return event.kind == TAKEN or event.kind in FREEING


def frees_claims(notice: Notice) -> bool:
    """Whether a task or a path may have come free in `notice.room`, and so in any repository.

    To wait for a repository, subscribe as `SYSTEM` and show the caller nothing of the notice: the claim in
    its way may be in a room that it does not see.
    """
    return notice.kind in FREEING
