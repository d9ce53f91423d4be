from council_gateway.render.advice import advice
from council_gateway.render.document import Block, Document, renders
from council_gateway.render.text import count, name, when
from council_node.features.linter.flags import ADVICE
from council_node.features.linter.operations import CheckRoomHealth, RoomHealthReport, check_room_health


@renders(check_room_health)
def _health(report: RoomHealthReport, args: CheckRoomHealth) -> Document:
    done = (
        "Dry run: no flags were changed."
        if args.dry_run
        else f"Set {count(report.newly_flagged, 'new flag')}."
    )
    blocks: list[Block | str] = [Block(f"Rooms of node {name(report.node)}. {done}", key="lead")]
    for flag, rooms in report.flagged.items():
        blocks += [Block(f"## {flag} ({len(rooms)})\n{ADVICE[flag]}", key=flag)]
        blocks += [Block(f"- {name(room)}", key=f"{flag} {room}") for room in rooms]
    if not report.flagged:
        blocks.append(f"No active room is flagged{', leaving stale aside' if args.exclude_stale else ''}.")
    if projects := report.projects_without_notebook:
        blocks.append(f"## Projects without a notebook\n{advice('Start one with edit_notebook.')}".strip())
        blocks += [
            f"- {name(project)}: {number} decisions and actions" for project, number in projects.items()
        ]
    return Document([*blocks, Block(f"Checked at {when(report.checked_at)}.", key="time")])
