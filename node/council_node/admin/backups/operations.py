from functools import partial

from council_node.admin.backups.taking import BackupTaken, take_backup
from council_node.core.arguments import Text, Write, local_path
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import tool
from council_node.core.visibility import Sight
from council_node.store import Store


class BackUpNode(Write):
    path: Text | None = None
    """The file to write, on the node's machine. Without it: a new one under copies/ in the data folder."""
    overwrite: bool = False
    """Replace the file if it exists."""


@tool(Access.ADMINISTER, examples=[{}])
async def back_up_node(ctx: Context, args: BackUpNode, store: Store) -> BackupTaken:
    """Write a consistent copy of this node's database, private rooms included. Writes go on meanwhile."""
    Sight(ctx.caller).require_whole_node("A backup")
    target = None if args.path is None else local_path(args.path)
    take = partial(take_backup, folder=store.folder, target=target, overwrite=args.overwrite)
    return await ctx.run_once("back_up_node", args, BackupTaken, lambda: store.read_at_length(take))
