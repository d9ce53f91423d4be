"""Turning the source's `revises` pointers, which may fork, break off or go round, into straight lineages."""

from collections.abc import Callable, Iterator

from council_node.admin.importing.plan import Plan, Planned
from council_node.admin.importing.tally import Odd, Tally

RETRACTED_BY = "import"


def build_lineages(plan: Plan, is_private: Callable[[str], bool], tally: Tally) -> None:
    for (row,) in plan.db.execute("SELECT row FROM plan WHERE revises != '' OR revised"):
        _join_family(plan, next(plan.select("row = ?", row)))
    for members in _families(plan):
        _gather(plan, members, is_private, tally)
    plan.order_by_time_where_ids_do_not_tell()
    for members in _families(plan):
        _chain(plan, sorted(members, key=lambda member: member.place), tally)


def _join_family(plan: Plan, message: Planned) -> None:
    """A family is named after its first revision, even if that is gone."""
    path = {message.row: message}
    while message.family is None and message.revises:
        parent = plan.resolve(message.revises, message)
        if parent is None or parent.row in path:
            break
        path[parent.row] = message = parent
    for member in path.values():
        plan.change(member, family=message.family or message.revises or message.id)


def _families(plan: Plan) -> Iterator[list[Planned]]:
    family = ""
    while following := next(plan.select("family > ? ORDER BY family LIMIT 1", family), None):
        family = str(following.family)
        yield list(plan.select("family = ? ORDER BY row", family))


def _current(members: list[Planned]) -> Planned:
    return ([member for member in members if not member.revised] or members)[-1]


def _gather(plan: Plan, members: list[Planned], is_private: Callable[[str], bool], tally: Tally) -> None:
    """Council Hub moves one revision at a time. Here a lineage has one room."""
    room = _current(members).room
    for member in members:
        if member.room == room:
            continue
        if is_private(member.room) and not is_private(room):
            plan.change(member, family=member.id + " alone")
        else:
            plan.change(member, room=room)
            tally.note(Odd.SCATTERED_REVISIONS, member.source_id)


def _chain(plan: Plan, members: list[Planned], tally: Tally) -> None:
    head = _current(members)
    parents = [member.revises for member in members if member.revises]
    if len(set(parents)) < len(parents):
        tally.note(Odd.FORKED_REVISIONS, head.source_id)
    if head.revised and head.retracted_at is None:
        # Its successor was purged, so its author hardly wants this text back in view.
        head = head._replace(retracted_at=head.at, retracted_by=RETRACTED_BY)
        tally.note(Odd.LOST_REVISION, head.source_id)
    in_order = [*(member for member in members if member.row != head.row), head]
    previous = None
    for member, slot in zip(in_order, members, strict=True):
        plan.change(member, place=slot.place, previous=previous, revised=member is not head)
        if head.retracted_at is not None:
            plan.change(member, retracted_at=head.retracted_at, retracted_by=head.retracted_by)
        previous = member.id
