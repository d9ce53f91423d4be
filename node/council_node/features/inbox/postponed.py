"""Acknowledgements that wait in an outbox. Until they arrive, every look at an inbox takes them along."""

from collections.abc import Iterable
from dataclasses import replace

from council_node.base.errors import HubError
from council_node.core.context import Context
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading, json_list
from council_node.features.inbox.model import Acknowledgement, Done, Receipt
from council_node.features.inbox.operations.away import AcknowledgeMail, acknowledge_mail
from council_node.rooms.pending import PENDING_FORMAT, Postponer


def takes_postponed(ctx: Context, room_uid: str) -> bool:
    """Whether a room is public, and its owner of a release that takes a queued acknowledgement."""
    owner = ctx.cluster.holder_of(room_uid)
    return owner is not None and (owner == ctx.here or ctx.cluster.format_of(owner) >= PENDING_FORMAT)


def session_id_of(tx: Reading | Context, agent: str) -> str:
    session = session_of(tx.caller, agent)
    return session.id if session else ""


async def postpone(ctx: Context, outbox: Postponer | None, agent: str, receipts: Iterable[Receipt]) -> None:
    for receipt in receipts:
        if not (outbox and takes_postponed(ctx, receipt.room_uid)):
            continue
        it = Acknowledgement(session_id=session_id_of(ctx, agent), receipt=receipt)
        args = AcknowledgeMail(room_id=receipt.room_uid, agent_key=agent, acknowledgement=it)
        try:
            await outbox.postpone(replace(ctx, request_id="ack"), acknowledge_mail, args, receipt.room_uid)
        except HubError as error:
            ctx.warn(
                f"The acknowledgement could not be queued, so that mail will come again. {error.message}"
            )


def queued_for(tx: Reading, agent: str) -> list[Acknowledgement]:
    """Those of the agent and of all its sessions."""
    found = tx.column(
        """SELECT json_extract(arguments, '$.acknowledgement') FROM outbox
           WHERE operation = ? AND json_extract(arguments, '$.agent_key') = ? ORDER BY position""",
        (acknowledge_mail.name, agent),
    )
    return [Acknowledgement.model_validate_json(it) for it in found]


def done_by(tx: Reading, agent: str, acknowledgements: Iterable[Acknowledgement]) -> Done:
    """What they cover here. A session acknowledges for itself and for its agent, as it does at the owner."""
    reader, done = session_id_of(tx, agent), Done(set(), set(), {})
    for it in acknowledgements:
        receipt, uid = it.receipt, it.receipt.room_uid
        ids = set(receipt.message_ids)
        if tx.row("SELECT 1 FROM rooms WHERE uid = ? AND numbering = ?", (uid, receipt.epoch)):
            query = "SELECT id FROM messages WHERE room_uid = ? AND seq IN (SELECT value FROM json_each(?))"
            ids.update(tx.column(query, (uid, json_list(receipt.addressed))))
            if it.session_id == reader:
                done.followed_to[uid] = max(done.followed_to.get(uid, 0), receipt.followed_to)
        done.by_agent.update(ids)
        if reader in ("", it.session_id):
            done.by_reader.update(ids)
    return done
