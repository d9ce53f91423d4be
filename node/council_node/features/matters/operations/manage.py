"""Creating, changing, listing and picking up matters."""

import asyncio
from contextlib import nullcontext
from typing import Annotated

from pydantic import AfterValidator, Field

from council_node.base import limits
from council_node.base.errors import Conflict, Forbidden, RoomTaken
from council_node.base.model import ForwardedResult, Result
from council_node.core.arguments import Arguments, Name, Paged, Speaker, Text, Unlisted, Write, counted
from council_node.core.audit.table import record_change
from council_node.core.batches import distinct
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.matters import sharing
from council_node.features.matters.brief import SHOWN, brief_of
from council_node.features.matters.locating import InMatter, all_matters, locate
from council_node.features.matters.locating import matters_here as matters_here  # For the catalog.
from council_node.features.matters.model import Brief, Matter
from council_node.features.matters.names import resolve
from council_node.features.matters.room_kind import MATTER_PREFIX
from council_node.features.matters.table import MOST_MATTERS, load_matters, require_matter
from council_node.rooms.creation import insert_room
from council_node.rooms.model import Visibility
from council_node.rooms.table import change_room, require_room_by_uid
from council_node.store.formats import AFTER_FIRST_FORMAT
from council_node.store.words import words_of

NAME_BYTES = limits.NAME_BYTES - len(MATTER_PREFIX)


def _valid_name(name: str) -> str:
    if not words_of(name):
        raise ValueError("takes a name with a letter or a digit in it")
    if len(name.encode()) > NAME_BYTES:
        raise ValueError(f"is over the limit of {NAME_BYTES} bytes")
    return name


Terms = Annotated[list[Name], Field(max_length=30), AfterValidator(lambda terms: distinct(terms))]


class CreateMatter(Write):
    name: Annotated[Name, AfterValidator(_valid_name)]
    aliases: Terms = []
    """Other names, in any language."""
    keywords: Terms = []
    """Conversations with one, or a name, get linked."""
    description: Text = ""


class UpdateMatter(InMatter, Write):
    aliases: Terms | None = None
    keywords: Terms | None = None
    description: Text | None = None
    visibility: Visibility | None = None
    """public: shares its notes, and copies of the records that they cite. An agent's key only proposes it."""
    # A person's answer to a proposal. It sets `visibility`.
    proposal: Annotated[sharing.Answer | None, Unlisted] = None


class ProposeSharing(InMatter, Write):
    reason: Annotated[str, Field(max_length=500)] = ""
    author: Annotated[Name, Speaker] = "anonymous"


class MatterSaved(ForwardedResult):
    matter: Matter


class MatterList(Result):
    matters: list[Matter]


def _require_free(name: str, matters: list[Matter]) -> None:
    for matter in matters:
        if name_key(matter.name) == name_key(name):
            raise Conflict(
                f"The matter {matter.name!r} already exists on node {matter.node}. "
                "Use continue_matter, or choose another name."
            )


@step()
def start_matter(tx: Writing, args: CreateMatter) -> MatterSaved:
    if not tx.sight.sees_whole_node:
        raise Forbidden(
            "A matter starts private, and this key does not reach this node's private data. "
            "Ask the operator to create the matter, or for a key made with --private-rooms."
        )
    matters = load_matters(tx)
    _require_free(args.name, matters)
    if len(matters) >= MOST_MATTERS:
        raise Conflict(f"A node keeps at most {MOST_MATTERS:,} matters. Remove one with delete_room.")
    # Notes are a record and not a conversation, so a long run of them is no loop.
    room = insert_room(tx, MATTER_PREFIX + args.name, "private", kind="matter", wake_limit=0)
    tx.execute(
        "INSERT INTO matters VALUES (?, ?, ?, ?)",
        (room.uid, json_list(args.aliases), json_list(args.keywords), args.description),
    )
    return MatterSaved(matter=require_matter(tx, room.id))


@tool(
    Access.WRITE_SHARED,
    "daily",
    "context",
    examples=[{"name": "Checkout rewrite", "aliases": ["new checkout"], "keywords": ["basket"]}],
)
async def create_matter(ctx: Context, args: CreateMatter) -> MatterSaved:
    """Start a matter: notes on one piece of work, private to this node. Try continue_matter first."""
    _require_free(args.name, [it for it in await all_matters(ctx) if it.node_id != ctx.here])
    return await ctx.call(start_matter, args)


@step(AtRoom("matter"))
def apply_matter_update(tx: Writing, args: UpdateMatter) -> MatterSaved:
    """The matter is read only before it changes: a peer that makes it private loses sight of it."""
    before = require_matter(tx, args.matter)
    changes = args.model_dump(include={"aliases", "keywords", "description", "visibility"}, exclude_none=True)
    if args.proposal:
        sharing.answer(tx, before, args.proposal)
    if before.visibility == "private" and args.visibility == "public":
        if tx.caller.may(Access.MANAGE):
            sharing.require_no_proposal(tx, before.uid)
        else:
            del changes["visibility"]
            sharing.propose(tx, before, tx.caller.name or "anonymous", "")
    if before.visibility == "private":
        before = require_matter(tx, before.id)
    after = before.model_copy(update=changes)
    if after != before:
        tx.execute(
            "UPDATE matters SET aliases = ?, keywords = ?, description = ? WHERE room_uid = ?",
            (json_list(after.aliases), json_list(after.keywords), after.description, after.uid),
        )
        for setting in ("aliases", "keywords", "description"):
            if getattr(after, setting) != getattr(before, setting):
                record_change(tx, after.id, setting)
        exposure = {"visibility": after.visibility} if after.visibility != before.visibility else {}
        change_room(tx, require_room_by_uid(tx, before.uid), **exposure)
    return MatterSaved(matter=after)


@tool(
    Access.WRITE_SHARED,
    "context",
    examples=[{"matter": "Database migration", "keywords": ["postgres", "pgloader"]}],
)
async def update_matter(ctx: Context, args: UpdateMatter) -> MatterSaved:
    """Change a matter's details. aliases and keywords replace the list."""
    if args.proposal:
        ctx.caller.require_person("answer a proposal to share a matter", sharing.HOW_TO_ANSWER)
        ctx.caller.require(Access.MANAGE, "Answering a proposal to share a matter")
        args = args.model_copy(update={"visibility": "public" if args.proposal == "confirm" else None})
    matter = await locate(ctx, args.matter)
    publishing = (
        matter.visibility == "private" and args.visibility == "public" and ctx.caller.may(Access.MANAGE)
    )
    try:
        async with ctx.cluster.reserve(matter.id) if publishing else nullcontext():
            wanted = args.model_copy(update={"matter": matter.id})
            return await ctx.call(apply_matter_update, wanted, on=matter.node_id)
    except RoomTaken as taken:
        raise Conflict(
            f"{matter.name!r} stays private and unchanged: node {taken.fields['owner']} has a public matter "
            "of that name."
        ) from None


@step(AtRoom("matter"))
def store_proposal(tx: Writing, args: ProposeSharing) -> MatterSaved:
    if (matter := require_matter(tx, args.matter)).visibility == "private":
        sharing.propose(tx, matter, args.author, args.reason)
    return MatterSaved(matter=require_matter(tx, matter.id))


@tool(
    Access.WRITE_SHARED,
    "daily",
    examples=[
        {"matter": "Database migration", "reason": "Codex on the build server needs it.", "author": "claude"}
    ],
)
async def propose_sharing(ctx: Context, args: ProposeSharing) -> MatterSaved:
    """Ask a person to share a matter with every node."""
    matter = await locate(ctx, args.matter)
    if matter.visibility == "public":
        return MatterSaved(matter=matter)
    return await ctx.call(store_proposal, args.model_copy(update={"matter": matter.id}), on=matter.node_id)


@tool(Access.READ, "context", examples=[{}])
async def list_matters(ctx: Context, args: Paged) -> MatterList:
    """List this node's matters and other nodes' public ones, most recently active first."""
    matters = await all_matters(ctx)
    return MatterList(matters=sorted(matters, key=lambda matter: matter.updated_at, reverse=True))


def _list_of_brief(name: str) -> str:
    if name not in SHOWN:
        raise ValueError(f"takes one of {', '.join(SHOWN)}")
    return name


class _AtLength(Arguments):
    # One of the brief's lists to give at length, and how many of its items to pass over.
    part: Annotated[Annotated[Name, AfterValidator(_list_of_brief)] | None, Unlisted] = None
    offset: Annotated[int, counted(0, 10**9), Unlisted] = 0


class BriefMatter(InMatter, _AtLength):
    pass


class ContinueMatter(Paged, _AtLength):
    query: Text
    """The user's own words will do."""


@step(AtRoom("matter"))
def brief_matter(tx: Reading, args: BriefMatter) -> Brief:
    return brief_of(tx, require_matter(tx, args.matter), args.part, args.offset)


@tool(Access.READ, "daily", "context", examples=[{"query": "continue the database migration"}])
async def continue_matter(ctx: Context, args: ContinueMatter) -> Brief:
    """Pick up any agent's earlier work: its decisions, open tasks and conversations."""
    matters = await all_matters(ctx)
    matter, fitting = await asyncio.to_thread(resolve, matters, args.query)
    if matter is None:
        return Brief(candidates=fitting)
    asked = BriefMatter(matter=matter.id, part=args.part, offset=args.offset)
    if (args.part or args.offset) and ctx.cluster.format_of(matter.node_id) < AFTER_FIRST_FORMAT:
        asked = BriefMatter(matter=matter.id)
        ctx.warn(
            f"Node {matter.node} runs an earlier release, which gives only the start of each list. "
            "The matter's notes, read in order, have the rest."
        )
    brief = await ctx.call(brief_matter, asked, on=matter.node_id)
    assert brief.matter is not None
    return brief.model_copy(update={"matter": brief.matter.model_copy(update={"hides": matter.hides})})
