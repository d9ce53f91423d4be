import asyncio
import os
from typing import Annotated

from council_node.base.errors import Forbidden, InvalidArgument, NotFound
from council_node.base.model import Result
from council_node.core.arguments import Name, Speaker, Text, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import tool
from council_node.core.visibility import Sight
from council_node.features.conversations.syncer import Syncer
from council_node.features.matters.locating import InMatter, locate
from council_node.features.matters.memory_sources import Revision, read_file, stop_following, store_revision


class RegisterMemorySource(InMatter, Write):
    path: Text
    """A Markdown file on the machine of this node, which must own the matter."""
    author: Annotated[Name, Speaker]
    """Who writes the file."""
    follow: bool = True
    """False stops following it. Its notes stay."""


class MemorySource(Result):
    matter: str
    path: str
    author: str
    # None once it is no longer followed.
    revision: Revision | None = None


@tool(
    Access.ADMINISTER,
    "context",
    examples=[{"matter": "Database migration", "path": "~/shop/MEMORY.md", "author": "claude"}],
)
async def register_memory_source(ctx: Context, args: RegisterMemorySource, syncer: Syncer) -> MemorySource:
    """Follow a local Markdown file as a memory of a matter. Each change becomes a new revision."""
    Sight(ctx.caller).require_whole_node("Following a local file")
    return await ctx.run_once(
        "register_memory_source", args, MemorySource, lambda: _register(ctx, args, syncer)
    )


async def _register(ctx: Context, args: RegisterMemorySource, syncer: Syncer) -> MemorySource:
    path = _full_path(args.path)
    matter = await locate(ctx, args.matter)
    if matter.node_id != ctx.here:
        raise Forbidden(
            f"A matter follows files only on its own node. Register it for {matter.name!r} at node {matter.node}."
        )
    revision = None
    if args.follow:
        file = await asyncio.to_thread(lambda: read_file(path, syncer.settings.own_secrets()))
        revision = await ctx.write(lambda tx: store_revision(tx, matter, file, args.author))
    elif not await ctx.write(lambda tx: stop_following(tx, matter, path)):
        raise NotFound(f"{matter.name!r} does not follow {path}. Give the path as it was registered.")
    return MemorySource(matter=matter.name, path=path, author=args.author, revision=revision)


def _full_path(given: str) -> str:
    path = os.path.expanduser(given) if given.isprintable() else ""  # noqa: PTH111 - Path's would raise.
    if not path.startswith("/"):
        raise InvalidArgument(
            f"path takes a full path on the node's machine, not {given!r}.", parameter="path"
        )
    return os.path.normpath(path)
