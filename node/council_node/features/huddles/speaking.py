"""Who may speak in a huddle and whom they reach, whichever tool they use."""

from collections.abc import Sequence

from council_node.base.errors import Forbidden
from council_node.core.caller import SYSTEM
from council_node.core.keys.model import name_key
from council_node.core.keys.table import KEYS
from council_node.core.transaction import Reading, Writing
from council_node.features.huddles.table import Huddle, Seat
from council_node.rooms.messages.mentions import EVERYONE, mentioned

ORCHESTRATOR = "orchestrator"


def seat_of_caller(tx: Reading, huddle: Huddle) -> Seat | None:
    """An operator counts as the orchestrator."""
    if tx.caller.role == "operator":
        return huddle.orchestrator
    key = KEYS.get(tx.as_system(), tx.caller.key_id or "")
    return next((seat for seat in huddle.seats if key and key.label == huddle.label_of(seat)), None)


def admit(tx: Writing, huddle: Huddle, author: str) -> bool:
    """Refuse a post that may not be made. Return whether its author is a seat, which is then proven."""
    if SYSTEM.name in (tx.caller.name, author):
        return False
    huddle.require_open(tx.now)
    seat = huddle.with_author(author)
    if seat and seat != seat_of_caller(tx, huddle):
        raise Forbidden(
            f"The name {author!r} is a seat's in this huddle. Present its key, or use another name."
        )
    return seat is not None


def addressees(huddle: Huddle, author: str, content: str, given: Sequence[str]) -> list[str]:
    """The mentions to record: those given and those in the text, each seat under every name that it has."""
    groups = {EVERYONE: [seat for seat in huddle.seats if seat.author != author]}
    groups[ORCHESTRATOR] = [huddle.orchestrator]
    members = [huddle.orchestrator, *huddle.seats]
    for name, seat in [*((it.id, it) for it in members), *((it.author, it) for it in members)]:
        groups.setdefault(name_key(name), [seat])
    spellings = [EVERYONE, ORCHESTRATOR, *(name for seat in members for name in (seat.id, seat.author))]

    names: dict[str, str] = {}
    for called in [*given, *mentioned(content, spellings, strangers=True)]:
        seats = groups.get(name_key(called))
        for name in [called] if seats is None else (it for seat in seats for it in _names_of(huddle, seat)):
            names.setdefault(name.casefold(), name)
    return list(names.values())


def _names_of(huddle: Huddle, seat: Seat) -> list[str]:
    of_operator = [ORCHESTRATOR, huddle.opened_by] if seat.kind == "orchestrator" else []
    return [name for name in (seat.author, seat.id, *of_operator) if name]
