from council_gateway.render.advice import explained
from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import Style, heading
from council_gateway.render.text import count, inline, quoted
from council_node.features.search.model import Hit
from council_node.features.search.operations import Found, SearchMessages, search_messages


@renders(search_messages)
def _found(found: Found, args: SearchMessages) -> Document:
    style = Style(full_ids=True, room=True, node=args.cluster_wide)
    hits = [
        Block(
            f"- {_heading(hit, style)}: {inline(hit.text)}"
            if args.summary_only
            else f"{_heading(hit, style)}\n{quoted(hit.text)}",
            key=hit.id,
        )
        for hit in found.hits
    ]
    notes = [inline(explained(note)) for note in found.notes]
    if hits:
        return Document([Block(f"Found {count(len(hits), 'message')}:", key="lead"), *notes, *hits])
    return Document([Absence("No messages found."), *notes])


def _heading(hit: Hit, style: Style) -> str:
    later = ", ".join(f"#{inline(it.id)}" for it in hit.superseded_by)
    return heading(hit, style) + (f" (superseded by {later})" if later else "")
