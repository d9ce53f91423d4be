"""MCP resources. Each is the reply of a tool, so it is routed, guarded and cut like one."""

import re
from urllib.parse import unquote

from mcp_types import Resource, ResourceTemplate

from council_gateway.hub.hub import Hub
from council_gateway.render.advice import advice, writing_for
from council_gateway.render.reader import Reader
from council_gateway.render.reply import reply_to
from council_gateway.render.text import size
from council_node.base import limits
from council_node.features.guides.operations import GUIDES

MARKDOWN = "text/markdown"

RESOURCES = [
    Resource(uri=guide.uri, name=guide.name, description=guide.description, mime_type=MARKDOWN)
    for guide in GUIDES.values()
]
TEMPLATES = [
    ResourceTemplate(
        uri_template="council://room/{room_id}/transcript",
        name="room-transcript",
        description="A room's details and conversation, from any node.",
        mime_type=MARKDOWN,
    ),
    ResourceTemplate(
        uri_template="council://message/{message_id}",
        name="message",
        description="One message, with its state and links, from any node.",
        mime_type=MARKDOWN,
    ),
]
_TRANSCRIPT = re.compile(r"council://room/(.+)/transcript")
_MESSAGE = re.compile(r"council://message/([^/]+)")


async def resource_text(hub: Hub, uri: str, reader: Reader) -> str | None:
    """None if no resource has a URI of this form. A missing room or message is an "Error:" text."""
    if uri in GUIDES:
        return (await reply_to(hub, "load_resources", {"uri": uri}, reader)).text
    if match := _TRANSCRIPT.fullmatch(uri):
        return (await reply_to(hub, "read_transcript", {"room_id": unquote(match[1])}, reader)).text
    if match := _MESSAGE.fullmatch(uri):
        return await _message_text(hub, unquote(match[1]), reader)
    return None


async def _message_text(hub: Hub, message_id: str, reader: Reader) -> str:
    # get_messages would report a missing message as one item of a batch, so this is asked first.
    links = await reply_to(hub, "get_links", {"message_id": message_id}, reader)
    if links.is_error:
        return links.text
    message = await reply_to(hub, "get_messages", {"message_ids": [message_id]}, reader)
    whole = f"{message.text}\n\n{links.text}"
    # Only a message that was cut has a footer, and that must stay last.
    if size(whole) <= limits.REPLY_BYTES and not message.text.endswith("\n```"):
        return whole
    with writing_for(reader):
        return f"{advice('For its links, call get_links.')}\n\n{message.text}".lstrip()
