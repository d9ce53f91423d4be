from council_gateway.render.document import Absence, Document, renders
from council_gateway.render.need_headings import HEADINGS
from council_gateway.render.text import count, inline, name, quoted, when
from council_node.features.needs.model import Need, Needs
from council_node.features.needs.operations import Dismissed, dismiss_needs, list_needs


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
    verb, ids = ("Restored", result.restored) if result.restored else ("Dismissed", result.dismissed)
    queued = " It is queued for a room's owner, which is away." if result.queued else ""
    return Document([f"{verb} {count(len(ids), 'item')}.{queued}", *failures])


def _item(need: Need) -> str:
    heading = HEADINGS[need.kind].format(who=name(need.who), room=name(need.room_id))
    problem = f" {inline(need.problem)}" if need.problem else ""
    return f"[{need.id}] {heading}, {when(need.at)}.{problem}\n{quoted(need.text)}"
