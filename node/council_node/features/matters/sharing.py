"""Proposals to share a matter. Once there is one, only a person's answer makes the matter public."""

from typing import Literal

from council_node.base.errors import Conflict, Forbidden
from council_node.core.audit import table as audit
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading, Writing
from council_node.features.matters.model import Matter

Answer = Literal["confirm", "decline"]

HOW_TO_ANSWER = "That is done on the matter's page in the dashboard, or with `council share` at a terminal."


def propose(tx: Writing, matter: Matter, author: str, reason: str) -> None:
    """It takes the place of an earlier one."""
    session = session_of(tx.caller, author)
    tx.execute(
        "REPLACE INTO sharing_proposals VALUES (?, ?, ?, ?, 0)",
        (matter.uid, session.name if session else author, reason, tx.now),
    )
    tx.emit("room.updated", matter.uid)


def answer(tx: Writing, matter: Matter, said: Answer) -> None:
    if said == "confirm":
        tx.execute("DELETE FROM sharing_proposals WHERE matter_uid = ?", (matter.uid,))
        return
    if not tx.execute("UPDATE sharing_proposals SET declined = 1 WHERE matter_uid = ?", (matter.uid,)):
        raise Conflict(f"There is no proposal to share {matter.name!r}. It is {matter.visibility}.")
    audit.record(tx, "decline sharing", matter.id)
    tx.emit("room.updated", matter.uid)


def require_no_proposal(tx: Reading, matter_uid: str) -> None:
    if tx.row("SELECT 1 FROM sharing_proposals WHERE matter_uid = ?", (matter_uid,)):
        raise Forbidden(f"Sharing this matter was proposed, so only a person can share it. {HOW_TO_ANSWER}")
