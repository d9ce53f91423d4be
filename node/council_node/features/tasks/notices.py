"""What is posted in a room about its tasks, and so reaches inboxes.

The loop guard neither counts nor silences these posts: a job of 200 tasks is no loop.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from council_node.core.caller import SYSTEM
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing
from council_node.features.sessions.rosters import Liveness
from council_node.features.tasks.model import Party, short
from council_node.features.tasks.table import Behind, TaskRow
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import RoomRow

MOST_LISTED = 10


def post_outcome(
    tx: Writing, room: RoomRow, task: TaskRow, by: Party, verb: str, outcome: str | None, *told: Party | None
) -> str:
    """In the caller's own name. Return the message's id."""
    # The backslash keeps a name in the title from being a mention.
    heading = f"{verb} task {short(task.id)}: " + task.title.replace("@", "\\@")
    others = [_address(tx, party) for party in told if party and party.key != by.key]
    text = f"{heading}\n\n{outcome}" if outcome else heading
    draft = Draft(by.agent, text, "action", mentions=list(dict.fromkeys(others)), guarded=False)
    return append(tx, room, draft).id


def tell_assignee(tx: Writing, room: RoomRow, task: TaskRow, by: Party) -> None:
    state = {"ready": "It is ready.", "blocked": "It waits for other tasks. You will hear when it is ready."}
    if task.assignee and task.state in state and name_key(task.assignee) != name_key(by.who):
        text = f"{by.who} assigned {task.assignee} task {_named(task)}\n\n{state[task.state]}"
        _tell(tx, room, task.assignee, text)


def tell_holder(tx: Writing, room: RoomRow, task: TaskRow, holder: Party, what: str) -> None:
    _tell(tx, room, _address(tx, holder), f"{what} task {_named(task)}")


def tell_assignees_of_ready(tx: Writing, room: RoomRow, tasks: Iterable[Behind]) -> None:
    by_assignee: defaultdict[str, list[Behind]] = defaultdict(list)
    for task in tasks:
        if task.assignee:
            by_assignee[task.assignee].append(task)
    for assignee, own in by_assignee.items():
        _tell(tx, room, assignee, f"Now ready, and assigned to {assignee}:\n{_listed(own)}")


def tell_authors_of_blocked(tx: Writing, room: RoomRow, dropped: TaskRow, tasks: Iterable[Behind]) -> None:
    for author, own in _by_author(tasks).items():
        text = (
            f"Task {short(dropped.id)} was dropped, so these stay blocked:\n{_listed(own)}\n\n"
            "Change what they wait for, drop them too, or reopen it."
        )
        _tell(tx, room, _address(tx, author), text)


def tell_authors_of_orphans(tx: Writing, room: RoomRow, session: str, tasks: Iterable[TaskRow]) -> None:
    for author, own in _by_author(tasks).items():
        text = f"Session {session} has ended, and these go to nobody else until you reassign them:\n{_listed(own)}"
        _tell(tx, room, _address(tx, author), text)


def _by_author(tasks: Iterable[TaskRow | Behind]) -> dict[Party, list[TaskRow | Behind]]:
    grouped: defaultdict[Party, list[TaskRow | Behind]] = defaultdict(list)
    for task in tasks:
        grouped[task.author].append(task)
    return grouped


def _tell(tx: Writing, room: RoomRow, name: str, text: str) -> None:
    append(tx, room, Draft(str(SYSTEM.name), text, mentions=[name], guarded=False))


def _address(tx: Reading, party: Party) -> str:
    """A session by the name that it has now. Mail for one that has ended goes to its agent."""
    live = Liveness(tx, party.agent).live.get(party.session_id) if party.session_id else None
    return live.name if live else party.who


def _named(task: TaskRow | Behind) -> str:
    return f"{short(task.id)}: {task.title}"


def _listed(tasks: Sequence[TaskRow | Behind]) -> str:
    rest = [f"- and {len(tasks) - MOST_LISTED:,} more"] if len(tasks) > MOST_LISTED else []
    return "\n".join([*(f"- {_named(task)}" for task in tasks[:MOST_LISTED]), *rest])
