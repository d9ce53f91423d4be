"""Retracting, restoring and purging messages."""

import asyncio
from typing import Annotated, Literal

from council_node.base.errors import HubError, InvalidArgument, MessageNotFound
from council_node.base.model import Failure, Model, Result
from council_node.core.arguments import MessageId, Name, Speaker, Write
from council_node.core.audit import table as audit
from council_node.core.batches import distinct, require_any
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.hooks import Hooks
from council_node.core.operation import AtMessage, step, tool
from council_node.core.purges import Scrubbed, finish_purge
from council_node.core.transaction import Reading, Writing
from council_node.rooms.links.operations.edit import Forget, forget_at_peers
from council_node.rooms.links.table import detach
from council_node.rooms.messages.lineage import head_of, purge, require_own, revisions_of, set_retracted
from council_node.rooms.messages.model import Excerpt, Reference
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.purging import note_purge
from council_node.rooms.messages.table import MessageRow, load_excerpt, require_message

Deletion = Literal["retract", "restore", "purge"]
PREVIEW_LENGTH = 120
COPIES_NAMED = 5


class DeleteMessages(Write):
    message_ids: list[MessageId]
    dry_run: bool = False
    author: Annotated[Name | None, Speaker] = None
    purge: bool = False
    """Erase every revision for good."""
    restore: bool = False
    """Undo a retraction."""

    @property
    def action(self) -> Deletion:
        return "restore" if self.restore else "purge" if self.purge else "retract"


class DeleteOne(OneMessage):
    action: Deletion
    author: Annotated[Name | None, Speaker] = None


class AffectedMessage(Reference):
    room_id: str
    # False if it already was as asked.
    changed: bool
    # Only in a dry run, and never for a retracted message.
    excerpt: Excerpt | None = None


class Applied(Model):
    message: AffectedMessage
    node: str
    node_id: str
    # What other nodes should now drop.
    far_ends: list[Forget] = []


class MessagesDeleted(Result):
    action: Deletion
    dry_run: bool
    # How many messages changed, or in a dry run would.
    count: int
    messages: list[AffectedMessage]
    # After a purge, where the text may still be.
    out_of_reach: list[str] = []
    failures: list[Failure] = []


class PurgeFallback:
    """A hook for a feature that keeps messages after their room has gone."""

    async def purge(self, ctx: Context, message_id: str) -> Applied | None:
        """Purge a message that no room has. Return None if the feature lacks it too."""
        return None


def _assess(tx: Reading, args: DeleteOne) -> tuple[MessageRow, Applied]:
    head = head_of(tx, require_message(tx, args.message_id))
    require_own(tx, head)
    changed = args.action == "purge" or head.retracted == (args.action == "restore")
    message = AffectedMessage(id=head.id, handle=head.handle, room_id=head.room_id, changed=changed)
    return head, Applied(message=message, node=tx.node.name, node_id=tx.node.id)


@step(AtMessage())
def preview_deletion(tx: Reading, args: DeleteOne) -> Applied:
    head, applied = _assess(tx, args)
    excerpt = None if head.retracted else load_excerpt(tx, head, PREVIEW_LENGTH)
    return applied.model_copy(update={"message": applied.message.model_copy(update={"excerpt": excerpt})})


@step(AtMessage(), per_session=False)
def apply_deletion(tx: Writing, args: DeleteOne) -> Applied:
    head, applied = _assess(tx, args)
    if args.action != "purge":
        if applied.message.changed:
            set_retracted(tx, head, retracted=args.action == "retract", by=args.author or tx.caller.name)
        return applied
    tx.caller.require_to_destroy(f"Message {head.id}", tx.node.name)
    audit.record(tx, "purge", head.id)
    revisions = revisions_of(tx, head)
    note_purge(tx, revisions)
    elsewhere = detach(tx, revisions)
    purge(tx, revisions)
    ids = [revision.id for revision in revisions]
    return applied.model_copy(
        update={"far_ends": [Forget(message_id=other, gone=ids) for other in elsewhere]}
    )


async def _or_fall_back(ctx: Context, hooks: Hooks, outcome: Applied | HubError) -> Applied | HubError:
    if isinstance(outcome, MessageNotFound):
        for fallback in hooks(PurgeFallback):
            if applied := await fallback.purge(ctx, outcome.fields["subject"]):
                return applied
        outcome.message += "".join(f" Also, {warning}" for warning in ctx.warnings)
    return outcome


@step()
async def scrub_files(ctx: Context, args: Write, database: Database) -> Scrubbed:
    return await finish_purge(database)


@tool(
    Access.WRITE,
    "hub",
    destructive=True,
    examples=[
        {"message_ids": ["8b27d4f0"], "author": "codex"},
        {"message_ids": ["5f3a9c1e", "8b27d4f0"], "dry_run": True},
        {"message_ids": ["8b27d4f0"], "restore": True},
    ],
)
async def delete_messages(ctx: Context, args: DeleteMessages, database: Database) -> MessagesDeleted:
    """Retract messages, hiding their text until restored. Purge one that holds a secret."""
    if not (references := distinct(args.message_ids)):
        raise InvalidArgument("Give at least one id in message_ids.", parameter="message_ids")
    if args.action == "purge":
        ctx.caller.require(Access.MANAGE, "A purge")
    wanted = [DeleteOne(message_id=each, action=args.action, author=args.author) for each in references]
    outcomes = await ctx.each(preview_deletion if args.dry_run else apply_deletion, wanted)
    if args.action == "purge" and not args.dry_run:
        outcomes = await asyncio.gather(*(_or_fall_back(ctx, database.hooks, it) for it in outcomes))
    applied, failures = require_any(references, outcomes)
    # Two references may mean one message, which only the first of them changed.
    messages: dict[str, AffectedMessage] = {}
    for one in applied:
        if one.message.changed or one.message.id not in messages:
            messages[one.message.id] = one.message
    purged = args.action == "purge" and not args.dry_run and applied
    return MessagesDeleted(
        action=args.action,
        dry_run=args.dry_run,
        count=sum(message.changed for message in messages.values()),
        messages=list(messages.values()),
        out_of_reach=await _finish_everywhere(ctx, applied) if purged else [],
        failures=failures,
    )


async def _finish_everywhere(ctx: Context, applied: list[Applied]) -> list[str]:
    """Scrub each owner once, and name the copies that remain."""
    owners = {one.node_id: one.node for one in applied}
    outcomes = await asyncio.gather(*(_scrub_at(ctx, owner) for owner in owners))
    scrubs = list(zip(owners.values(), outcomes, strict=True))
    await forget_at_peers(ctx, [end for one in applied for end in one.far_ends])
    unfinished = [name for name, scrubbed in scrubs if not scrubbed.clean]
    away = [status.node for status in ctx.cluster.status().nodes if status.state != "alive"]
    return [
        *(f"the files of node {name}, until it finishes erasing them by itself" for name in unfinished),
        *(f"any copy on node {name}, which is away" for name in away),
        *(f"{_some_of(it.copies)} on node {name}" for name, it in scrubs if it.copies),
        "any other backups and exports made earlier, and a database that it was imported from",
        "anything sent to Slack",
        "what agents have already read or quoted",
    ]


def _some_of(copies: list[str]) -> str:
    more = len(copies) - COPIES_NAMED
    return ", ".join(copies[:COPIES_NAMED]) + (f" and {more} more" if more > 0 else "")


async def _scrub_at(ctx: Context, owner: str) -> Scrubbed:
    try:
        return await ctx.call(scrub_files, Write(), on=owner)
    except HubError:
        return Scrubbed(clean=False)
