"""Telling a room what the bridge has given up. Each report is written with the record that ends the attempts."""

import logging
from collections.abc import Mapping, Sequence

from council_node.core.caller import SYSTEM
from council_node.core.transaction import Writing
from council_node.features.slack.table import link_of
from council_node.features.slack.traffic import LEFT, PLACEHOLDER, Due, Part, record, to_withdraw
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.model import Message
from council_node.rooms.table import require_room_by_uid

log = logging.getLogger(__name__)

MOST_LISTED = 20
_HEADING = "Slack bridge: "


def is_report(message: Message) -> bool:
    """These stay out of the channel, where they would point everyone at the text that should be gone."""
    return message.author == SYSTEM.name and message.content.startswith(_HEADING)


def give_up_showing(tx: Writing, room_uid: str, due: Due, refused: Mapping[Part, str]) -> None:
    """`refused` has Slack's reason for each part."""
    assert due.message
    for part in refused:
        record(tx, room_uid, part._replace(shown=due.version))
    # An edit may have been made to take something out.
    is_edit = any(part.shown != PLACEHOLDER for part in refused)
    outcome = "The channel may still show its earlier text" if is_edit else "A placeholder stands for it"
    _report_parts(
        tx, room_uid, f"Slack refused message {due.message.handle}. {outcome}", refused, urgent=is_edit
    )


def leave(tx: Writing, room_uid: str, left: Mapping[Part, str]) -> None:
    """Report, once for each, the parts that could not be withdrawn."""
    if new := {part: reason for part, reason in left.items() if part.shown != LEFT}:
        for part in new:
            record(tx, room_uid, part._replace(shown=LEFT))
        text = "Slack still shows text that was retracted, purged or moved. Ask a Slack admin to delete it"
        _report_parts(tx, room_uid, text, new, urgent=True)


def leave_unreachable(tx: Writing, room_uid: str) -> None:
    if (link := link_of(tx, room_uid)) and link.state in ("archived", "unlinked"):
        leave(tx, room_uid, dict.fromkeys(to_withdraw(tx, room_uid), f"the channel is {link.state}"))


def leave_public_channel(tx: Writing, room_uid: str, name: str) -> None:
    text = (
        f"The public channel #{name} keeps what it shows. No edit, retraction or purge reaches it any more."
    )
    _report(tx, room_uid, text, [])


def _report_parts(
    tx: Writing, room_uid: str, text: str, reasons: Mapping[Part, str], *, urgent: bool
) -> None:
    if not (link := link_of(tx, room_uid)):
        return
    lines = [
        f"- https://slack.com/archives/{link.channel_id}/p{part.ts.replace('.', '')} ({reason})"
        for part, reason in reasons.items()
    ]
    # Each must be found by hand, so none is left out.
    for start in range(0, len(lines), MOST_LISTED):
        listed = "\n".join(lines[start : start + MOST_LISTED])
        _report(tx, room_uid, f"{text}:\n{listed}", ["human"] if urgent and not start else [])
    log.warning(text, extra={"room_uid": room_uid, "cause": ", ".join(sorted(set(reasons.values())))})


def _report(tx: Writing, room_uid: str, text: str, mentions: Sequence[str]) -> None:
    draft = Draft(str(SYSTEM.name), _HEADING + text, mentions=mentions, relayed=True, guarded=False)
    append(tx, require_room_by_uid(tx, room_uid), draft)
