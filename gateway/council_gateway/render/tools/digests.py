from typing import Any

from council_gateway.render.advice import explained, warning_lines
from council_gateway.render.document import Absence, Block, Document, JsonDocument, renders
from council_gateway.render.parts import Style, heading
from council_gateway.render.reach import only_node
from council_gateway.render.text import count, name, quoted
from council_node.features.digests.model import Digest, RoomActivity
from council_node.features.digests.operations.cursor import MarkedRead, mark_read
from council_node.features.digests.operations.digest import GetDigest, get_digest
from council_node.features.digests.operations.mentions import GetMentions, MentionList, get_mentions
from council_node.rooms.messages.model import clip

# A JSON reply is cut only between rooms, so nothing else in it may fill one.
TAGS_LENGTH = 1000
WARNING_BYTES = 200


@renders(get_mentions)
def _mentions(found: MentionList, args: GetMentions) -> Document:
    if not (found.mentions or found.pending):
        return Document([Absence(f"No messages mention {name(args.author)}.")])
    style = Style(full_ids=True, room=True, node=True)
    lead = (
        f"{count(len(found.pending) + len(found.mentions), 'mention')} of {name(args.author)}, newest first:"
    )
    blocks = [Block(f"{heading(one, style)}\n{quoted(one.text)}", key=one.id) for one in found.mentions]
    pending = [
        Block(
            f"[{one.id}] Pending in {name(one.room_id)}, from {name(one.who)}:\n"
            + quoted(one.text + ("…" if one.clipped else "")),
            key=one.id,
        )
        for one in found.pending
    ]
    return Document([Block(lead, key="lead"), *pending, *blocks])


@renders(mark_read)
def _marked(marked: MarkedRead) -> str:
    rest = count(marked.unread, "later message is", "later messages are") if marked.unread else "Nothing is"
    if marked.queued:
        away = f"Node {name(marked.owner_node or '')} is away, so the mark of {name(marked.agent)}"
        return f"{away} in {name(marked.room_id)} is queued. {rest} unread."
    return f"Moved the cursor of {name(marked.agent)} in {name(marked.room_id)}. {rest} unread."


@renders(get_digest)
def _digest(digest: Digest, args: GetDigest) -> JsonDocument:
    summary = digest.summary.model_dump(exclude=None if digest.summary.hidden_stale else {"hidden_stale"})
    data: dict[str, Any] = {"summary": summary}
    if args.cluster_wide:
        data["results"] = [_cluster_entry(room) for room in digest.rooms]
    else:
        data["rooms"] = [_entry(room) for room in digest.rooms] or None
    if args.cluster_wide or digest.warnings:
        data["warnings"] = warning_lines(digest.warnings, WARNING_BYTES)
    if digest.only_node:
        data |= {"only_node": digest.only_node, "hint": only_node(digest.only_node, can_widen=True)}
    if digest.hint:
        data["hint"] = explained(digest.hint)
    return JsonDocument(data, items="results" if args.cluster_wide else "rooms")


def _entry(room: RoomActivity) -> dict[str, Any]:
    return {
        "room_id": room.room_id,
        "new_messages": room.new_messages,
        "latest_excerpt": room.latest_excerpt,
        **_details(room),
    }


def _cluster_entry(room: RoomActivity) -> dict[str, Any]:
    return {
        "room_id": room.room_id,
        "new_message_count": room.new_messages,
        "latest_message_excerpt": room.latest_excerpt,
        "source_node": room.node,
        **_details(room),
    }


def _details(room: RoomActivity) -> dict[str, Any]:
    return {
        "latest_author": room.latest_author,
        **({"latest_session": room.latest_session} if room.latest_session else {}),
        "tags": clip(",".join(room.tags), TAGS_LENGTH),
        "decision_count": room.decision_count,
        "synthesis_count": room.synthesis_count,
        "latest_message_id": room.latest_message_id,
    }
