"""What is posted in a room about its tasks, and so reaches inboxes.

The loop guard neither counts nor silences these posts: a job of 200 tasks is no loop.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from council_node.base import limits
from council_node.core.batches import PAGE_ITEMS, take_batch
from council_node.core.caller import SYSTEM
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing
from council_node.features.inbox.addresses import known_agents
from council_node.features.sessions.members import note_member
from council_node.features.sessions.rosters import Liveness
from council_node.features.tasks.model import Party, short
from council_node.features.tasks.table import Behind, TaskRow, waits_of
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
        _tell(tx, room, text, task.assignee)


def tell_holder(tx: Writing, room: RoomRow, task: TaskRow, holder: Party, what: str) -> None:
    _tell(tx, room, f"{what} task {_named(task)}", _address(tx, holder))


def tell_assignees_of_ready(tx: Writing, room: RoomRow, tasks: Iterable[Behind]) -> None:
    by_assignee: defaultdict[str, list[Behind]] = defaultdict(list)
    for task in tasks:
        if task.assignee:
            by_assignee[task.assignee].append(task)
    for assignee, own in by_assignee.items():
        _tell(tx, room, f"Now ready, and assigned to {assignee}:\n{_listed(own)}", assignee)


def tell_authors_of_blocked(tx: Writing, room: RoomRow, dropped: TaskRow, tasks: Iterable[Behind]) -> None:
    for author, own in _by_author(tasks).items():
        text = (
            f"Task {short(dropped.id)} was dropped, so these stay blocked:\n{_listed(own)}\n\n"
            "Change what they wait for, drop them too, or reopen it."
        )
        _tell(tx, room, text, _address(tx, author))


def tell_authors_of_orphans(tx: Writing, room: RoomRow, session: str, tasks: Iterable[TaskRow]) -> None:
    for author, own in _by_author(tasks).items():
        text = f"Session {session} has ended, and these go to nobody else until you reassign them:\n{_listed(own)}"
        _tell(tx, room, text, _address(tx, author))


def post_in_full(tx: Writing, room: RoomRow, heading: str, tasks: Iterable[TaskRow]) -> None:
    """With all that is needed to add them again, in as many messages as that takes."""
    entries = (_in_full(tx, task) for task in tasks)
    while batch := take_batch(entries, lambda it: len(it.encode()), PAGE_ITEMS, limits.BODY_BYTES // 2):
        _tell(tx, room, "\n\n".join([heading, *batch]))


def _in_full(tx: Reading, task: TaskRow) -> str:
    facts = {
        "State": task.state,
        "Author": task.author.who,
        "Assignee": task.assignee,
        "Priority": task.priority,
        "After": ", ".join(map(short, waits_of(tx, task.id))),
        "Paths": ", ".join(task.paths),
        "Details": task.details,
        "Note": task.note,
    }
    return "\n".join([f"Task {_named(task)}", *(f"- {label}: {it}" for label, it in facts.items() if it)])


def _by_author(tasks: Iterable[TaskRow | Behind]) -> dict[Party, list[TaskRow | Behind]]:
    grouped: defaultdict[Party, list[TaskRow | Behind]] = defaultdict(list)
    for task in tasks:
        grouped[task.author].append(task)
    return grouped


def _tell(tx: Writing, room: RoomRow, text: str, *names: str) -> None:
    append(tx, room, Draft(str(SYSTEM.name), text, mentions=names, guarded=False))


def _address(tx: Reading, party: Party) -> str:
    """A session by the name that it has now. Mail for one that has ended goes to its agent."""
    live = Liveness(tx, party.agent).live.get(party.session_id) if party.session_id else None
    return live.name if live else party.who


def _named(task: TaskRow | Behind) -> str:
    return f"{short(task.id)}: {task.title}"


def _listed(tasks: Sequence[TaskRow | Behind]) -> str:
    rest = [f"- and {len(tasks) - MOST_LISTED:,} more"] if len(tasks) > MOST_LISTED else []
    return "\n".join([*(f"- {_named(task)}" for task in tasks[:MOST_LISTED]), *rest])


def announce_assignment(tx: Writing, room: RoomRow, task: TaskRow, by: Party) -> bool:
    """Tell the assignee, and return whether the name looks like a slip: a task assigned to nobody waits for ever."""
    if not task.assignee:
        return False
    tell_assignee(tx, room, task, by)
    if session := Liveness(tx, task.assignee.rpartition("/")[0]).named(task.assignee):
        note_member(tx, room.uid, session, joined=False)  # So that the room hears when it ends.
        return False
    # A limited key is not told which names exist.
    return not tx.caller.is_limited and name_key(task.assignee) not in {name_key(by.agent), *known_agents(tx)}
