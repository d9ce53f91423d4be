from council_gateway.render.advice import advice
from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.text import count, name, when
from council_node.features.archives.operations.bulk_status import (
    RoomStatusUpdate,
    StatusesUpdated,
    bulk_status_update,
)
from council_node.features.linter.flags import ADVICE
from council_node.features.linter.operations import CheckRoomHealth, RoomHealthReport, check_room_health
from council_node.rooms.operations.delete import RoomDeleted, delete_room
from council_node.rooms.operations.projects import ProjectRenamed, RenameProject, rename_project
from council_node.rooms.operations.update import (
    BulkVisibility,
    RoomsUpdated,
    RoomUpdate,
    UpdateRoom,
    bulk_visibility,
    update_room,
)


@renders(update_room)
def _updated(result: RoomsUpdated, args: UpdateRoom) -> Document:
    if not result.rooms and not result.failures:
        return Document([Absence(f"Project {args.where_project} has no rooms. Nothing was changed.")])
    changed = sum(bool(room.changed) for room in result.rooms)
    unguarded = args.wake_limit == 0 and result.rooms
    guard = (
        "wake_limit=0 turns the loop guard off: agents can wake each other without end." if unguarded else ""
    )
    return Document([f"Updated {count(changed, 'room')}.", guard, *map(_update_line, result.rooms)])


def _update_line(room: RoomUpdate) -> str:
    line = f"- {name(room.room_id)}: {', '.join(room.changed) or 'already as asked'}"
    if "visibility" not in room.changed:
        return line
    reach = f"only node {name(room.node)}" if room.visibility == "private" else "every node"
    return f"{line}. It is now {room.visibility}: {reach} can see it."


@renders(bulk_visibility)
def _visibility(result: RoomsUpdated, args: BulkVisibility) -> Document:
    changed = [room for room in result.rooms if room.changed]
    lead = f"Made {count(len(changed), 'room')} {args.visibility}{' on this node' if args.all else ''}."
    if already := len(result.rooms) - len(changed):
        lead += f" {already} already {'was' if already == 1 else 'were'}."
    if changed and args.visibility == "private":
        lead += " Only its own node can see a private room, or make it public again."
    return Document([lead, *(f"- {name(room.room_id)} [{name(room.node)}]" for room in changed)])


@renders(bulk_status_update)
def _statuses(result: StatusesUpdated) -> Document:
    return Document(
        [f"Set {count(len(result.rooms), 'room')} to {result.status}.", *map(_status_line, result.rooms)]
    )


def _status_line(room: RoomStatusUpdate) -> str:
    posted = ", message posted" if room.message_id else ""
    retired = ", archived and deleted" if room.archived_and_deleted else ""
    return f"- {name(room.room_id)}: was {room.previous}{posted}{retired}"


@renders(delete_room)
def _deleted(result: RoomDeleted) -> str:
    messages = count(result.message_count, "message")
    return f"Deleted room {name(result.room_id)} and its {messages}. Any archive of it stays."


@renders(rename_project)
def _renamed(result: ProjectRenamed, args: RenameProject) -> str:
    if args.old == args.to:
        return f"Both names mean project {args.to}. Nothing was changed."
    where = ", ".join(f"{rooms} on {name(node)}" for node, rooms in result.by_node.items())
    return (
        f"Moved {count(result.rooms, 'room')} from project {args.old} to {args.to}{where and f' ({where})'}, "
        "with any notebooks and skills. Other nodes' private rooms are renamed only by asking there."
    )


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
