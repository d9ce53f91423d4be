from pydantic import Field

from council_node.base.model import Model, Result
from council_node.core.arguments import Project, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.records.hooks import rename_project_in_records
from council_node.core.transaction import Writing
from council_node.rooms.table import change_room, require_room


class RenameProject(Write):
    old: Project = Field(alias="from")
    to: Project


class RenamedOnNode(Model):
    node: str
    rooms: int


class ProjectRenamed(Result):
    project: str
    rooms: int
    by_node: dict[str, int]


@step()
def rename_project_here(tx: Writing, args: RenameProject) -> RenamedOnNode:
    if args.old == args.to:
        return RenamedOnNode(node=tx.node.name, rooms=0)
    names = tx.column(
        f"SELECT id FROM rooms r WHERE project = ? AND {tx.sight.room()} ORDER BY updated_at", (args.old,)
    )
    for name in names:
        change_room(tx, require_room(tx, name), project=args.to)
    # Records reach the other nodes by gossip.
    if not tx.caller.via_peer:
        rename_project_in_records(tx, args.old, args.to)
    return RenamedOnNode(node=tx.node.name, rooms=len(names))


@tool(Access.MANAGE, "hub", examples=[{"from": "shop", "to": "storefront"}])
async def rename_project(ctx: Context, args: RenameProject) -> ProjectRenamed:
    """Rename a project, or merge it into another: its rooms on every node, notebooks and skills."""
    answers = await ctx.gather(rename_project_here, args)
    return ProjectRenamed(
        project=args.to,
        rooms=sum(answer.rooms for answer in answers),
        by_node={answer.node: answer.rooms for answer in answers if answer.rooms},
    )
