from council_gateway.render.document import renders
from council_gateway.render.text import count, name
from council_node.rooms.operations.projects import ProjectRenamed, RenameProject, rename_project


@renders(rename_project)
def _renamed(result: ProjectRenamed, args: RenameProject) -> str:
    if args.old == args.to:
        return f"Both names mean project {args.to}. Nothing was changed."
    where = ", ".join(f"{rooms} on {name(node)}" for node, rooms in result.by_node.items())
    return (
        f"Moved {count(result.rooms, 'room')} from project {args.old} to {args.to}{where and f' ({where})'}, "
        "with any notebooks and skills. Other nodes' private rooms are renamed only by asking there."
    )
