import asyncio
from itertools import islice
from typing import Annotated

from pydantic import Field

from council_node.base.errors import Conflict, HubError
from council_node.base.model import Failure, Model, Result
from council_node.core.arguments import Arguments, Mention, Name, Paged, Write
from council_node.core.caller import Access, needs_key
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.operation import step, tool
from council_node.core.people import ANY_PERSON, node_person
from council_node.core.transaction import Reading, Writing
from council_node.features.needs import last_release, sources
from council_node.features.needs.model import MOST_LISTED, NEEDS_FORMAT, Need, Needs
from council_node.features.needs.names import names_of
from council_node.features.needs.sources import NeedSource, Restore, open_items
from council_node.features.needs.undoing import RecentDismissals

MOST_DISMISSED = 1000


class ListNeeds(Paged):
    person: Mention | None = None
    """Whose items to list. Default: your own."""


class DismissNeeds(Write):
    ids: Annotated[list[Name], Field(min_length=1, max_length=MOST_DISMISSED)]
    """From list_needs."""
    restore: bool = False
    """Put back items that you have just dismissed."""


class Dismissed(Result):
    dismissed: list[str]
    restored: list[str] = []
    failures: list[Failure] = []


class NeedsQuery(Arguments):
    names: list[str]
    # Only these items, if any are given.
    ids: list[str] = []


class NodeNeeds(Model):
    node_id: str
    items: list[Need]
    more: bool = False


@step(from_copy=True, since=NEEDS_FORMAT)
def needs_on_node(tx: Reading, args: NeedsQuery) -> NodeNeeds:
    items: list[Need] = []
    more, wanted = False, set(args.ids)
    for source in tx.hooks(NeedSource):
        found = (it.need for it in open_items(tx, source, args.names) if not wanted or it.need.id in wanted)
        items += islice(found, len(wanted) or MOST_LISTED)
        more |= next(found, None) is not None
    return NodeNeeds(node_id=tx.node.id, items=items, more=more)


@step(idempotent=True, since=NEEDS_FORMAT)
async def dismiss_on_node(ctx: Context, args: NeedsQuery, recent: RecentDismissals) -> Result:
    wanted = set(args.ids)

    def dismiss(tx: Writing) -> dict[str, Restore]:
        return {
            found.need.id: restore
            for source in tx.hooks(NeedSource)
            for found in [it for it in open_items(tx, source, args.names) if it.need.id in wanted]
            if (restore := sources.dismiss(tx, source, args.names, found))
        }

    recent.keep(args.names, await ctx.write(dismiss))
    return Result()


@step(idempotent=True, since=NEEDS_FORMAT)
async def restore_on_node(ctx: Context, args: NeedsQuery, recent: RecentDismissals) -> Dismissed:
    restored: list[str] = []
    if restores := recent.find(args.names, args.ids):
        restored = await ctx.write(lambda tx: [id for id, restore in restores.items() if restore(tx)])
        recent.forget(args.names, restores)
    return Dismissed(dismissed=[], restored=restored)


@tool(Access.READ, examples=[{}, {"person": "dana"}])
async def list_needs(ctx: Context, args: ListNeeds, keyring: Keyring) -> Needs:
    """List what waits for a person, on every node: questions, mentions, replies, rooms that the loop guard
    stopped, returned posts and debates that have ended."""
    caller = ctx.caller
    if caller.role == "anonymous":
        raise needs_key("list_needs")
    own = caller.name if caller.role == "agent" else caller.person
    person = args.person or own or await ctx.read(node_person) or ANY_PERSON[0]
    if caller.role == "agent":
        await keyring.require_name(caller, person)
    parts = await _gather(ctx, NeedsQuery(names=await ctx.read(lambda tx: names_of(tx, person))))
    items = list({it.id: it for part in parts for it in part.items}.values())
    items.sort(key=lambda it: (it.kind == "question", it.at, it.id), reverse=True)
    return Needs(person=person, items=items, more=any(part.more for part in parts))


@tool(Access.WRITE, examples=[{"ids": ["3fa85f6457b2"]}])
async def dismiss_needs(ctx: Context, args: DismissNeeds) -> Dismissed:
    """Take items off your list, on every node. Only a person can."""
    person = ctx.caller.require_person(
        "dismiss what needs them", "Use the dashboard or `council inbox --dismiss`."
    )
    query = NeedsQuery(names=await ctx.read(lambda tx: names_of(tx, person)), ids=args.ids)
    if args.restore:
        return await _restore(ctx, query)
    left = dict.fromkeys(args.ids)
    dismissed: list[str] = []
    failures: list[Failure] = []
    for part in await _gather(ctx.consulting_copies(), query):
        ids = [it.id for it in part.items if it.id in left]
        left = {id: None for id in left if id not in ids}
        if queued := [it.id for it in part.items if it.pending and it.id in ids]:
            message = "That question waits for its room's owner, and can be dismissed once it is delivered."
            failures += [Failure(item=id, code=Conflict.code, message=message) for id in queued]
            ids = [id for id in ids if id not in queued]
        try:
            if ids:
                await _dismiss_on(ctx, part, query.model_copy(update={"ids": ids}))
            dismissed += ids
        except HubError as error:
            failures += [Failure(item=id, code=error.code, message=error.message) for id in ids]
    for id in left:
        message = f"No node that answered has an open item {id!r} for {person}."
        failures.append(Failure(item=id, code="not_found", message=message))
    return Dismissed(dismissed=dismissed, failures=failures)


async def _restore(ctx: Context, query: NeedsQuery) -> Dismissed:
    restored = [id for part in await ctx.gather(restore_on_node, query) for id in part.restored]
    message = "It cannot be put back: no node that answered has dismissed it for you since it last started."
    failures = [Failure(item=id, code="not_found", message=message) for id in query.ids if id not in restored]
    return Dismissed(dismissed=[], restored=restored, failures=failures)


async def _gather(ctx: Context, query: NeedsQuery) -> list[NodeNeeds]:
    async def of_last_release(node_id: str, node: str) -> NodeNeeds:
        return NodeNeeds(node_id=node_id, items=await last_release.needs_on(ctx, node_id, node, query.names))

    older = [it for it in ctx.cluster.status().nodes if ctx.cluster.format_of(it.id) < NEEDS_FORMAT]
    parts, others = await asyncio.gather(
        ctx.gather(needs_on_node, query), asyncio.gather(*(of_last_release(it.id, it.node) for it in older))
    )
    return [*parts, *others]


async def _dismiss_on(ctx: Context, part: NodeNeeds, query: NeedsQuery) -> None:
    if ctx.cluster.format_of(part.node_id) < NEEDS_FORMAT:
        raise Conflict(
            f"Node {part.items[0].node} runs an earlier release, which cannot keep a dismissal. "
            "Until it is upgraded, a mention there goes once you have read its room."
        )
    await ctx.call(dismiss_on_node, query, on=part.node_id)
