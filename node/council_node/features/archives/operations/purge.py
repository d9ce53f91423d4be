"""Purging a message that only an archive has."""

from council_node.base.model import Model
from council_node.core.audit import table as audit
from council_node.core.context import Context
from council_node.core.operation import step
from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Writing
from council_node.features.archives.table import find_archived, purge_from_archives
from council_node.rooms.messages.operations.delete import AffectedMessage, Applied, PurgeFallback
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.purging import IS_PURGED, PURGED_MESSAGES


class ArchivedPurge(Model):
    applied: Applied | None = None


@step(idempotent=True)
def purge_archived(tx: Writing, args: OneMessage) -> ArchivedPurge:
    if not (found := find_archived(tx, args.message_id)):
        return ArchivedPurge()
    tx.caller.require_to_destroy(f"Message {found['id']}", tx.node.name)
    audit.record(tx, "purge", found["id"])
    ids = filter(None, (found["id"], found["revises"]))
    PURGED_MESSAGES.note(tx, ids, shared=found["visibility"] == "public", made_at=found["created_at"])
    purge_from_archives(tx, [found["id"]], [found["content"]])
    request_scrub(tx)
    message = AffectedMessage(id=found["id"], handle=found["handle"], room_id=found["room_id"], changed=True)
    return ArchivedPurge(applied=Applied(message=message, node=tx.node.name, node_id=tx.node.id))


class PurgeFromArchives(PurgeFallback):
    async def purge(self, ctx: Context, message_id: str) -> Applied | None:
        answers = await ctx.gather(purge_archived, OneMessage(message_id=message_id))
        return next((answer.applied for answer in answers if answer.applied), None)


def erase_purged_from_archives(tx: Writing) -> bool:
    held = tx.rows(
        f"SELECT m.id, m.content FROM {PURGED_MESSAGES.entries} p CROSS JOIN archived_messages m ON {IS_PURGED}"
    )
    if held:
        purge_from_archives(tx, [row["id"] for row in held], [row["content"] for row in held])
    return bool(held)
