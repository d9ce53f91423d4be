from council_gateway.render.document import Absence, Document, renders
from council_gateway.render.text import count, inline, name, quoted, when
from council_node.features.needs.model import Kind, Need, Needs
from council_node.features.needs.operations import Dismissed, dismiss_needs, list_needs

_HEADINGS: dict[Kind, str] = {
    "question": "{who} asks in {room}",
    "mention": "{who} mentioned you in {room}",
    "reply": "{who} replied to you in {room}",
    "stopped": "{room} is waiting for a person",
    "returned": "Your post to {room} could not be delivered",
    "debate": "The debate {room} has ended",
}


@renders(list_needs)
def _needs(result: Needs) -> Document:
    if not result.items:
        return Document([Absence(f"Nothing needs {name(result.person)}.")])
    older = ", and older ones behind them" if result.more else ""
    lead = f"{count(len(result.items), 'item')} for {name(result.person)}{older}."
    return Document([lead, *map(_item, result.items)])


@renders(dismiss_needs)
def _dismissed(result: Dismissed) -> Document:
    failures = (f"- {name(it.item)}: {inline(it.message)}" for it in result.failures)
    return Document([f"Dismissed {count(len(result.dismissed), 'item')}.", *failures])


def _item(need: Need) -> str:
    heading = _HEADINGS[need.kind].format(who=name(need.who), room=name(need.room_id))
    problem = f" {inline(need.problem)}" if need.problem else ""
    return f"[{need.id}] {heading}, {when(need.at)}.{problem}\n{quoted(need.text)}"
