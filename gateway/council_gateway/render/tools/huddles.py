"""Huddle's clients parse a reply, so its text is the result's JSON."""

from typing import Any

from council_gateway.render.advice import can_follow
from council_gateway.render.document import JsonDocument, renders
from council_gateway.render.text import json_size
from council_node.base.model import Result
from council_node.features.huddles.operations import lifecycle, listing, opening, talk

# In bytes, as JSON. This leaves room in one reply for the rest of a message, and for the call that continues.
LONGEST_BODY = 18_000
# How many queued posts are listed, and the bytes of each.
PENDING_LISTED, PENDING_BODY = 5, 300


def _data(result: Result) -> dict[str, Any]:
    left_out = {"next_page"} if result.warnings else {"next_page", "warnings"}
    return result.model_dump(mode="json", by_alias=True, exclude=left_out)


@renders(opening.huddle_create)
@renders(lifecycle.huddle_close)
@renders(opening.huddle_add_seat)
@renders(lifecycle.huddle_revoke_key)
@renders(lifecycle.huddle_invite_human)
@renders(talk.huddle_post)
@renders(talk.huddle_who_else)
def _whole(result: Result) -> JsonDocument:
    return JsonDocument(_data(result), items="")


@renders(listing.huddle_list)
def _list(result: listing.HuddleList) -> JsonDocument:
    return JsonDocument(_data(result), items="huddles", resume=[*map(listing.page_from, result.huddles)])


@renders(talk.huddle_read)
def _messages(result: talk.HuddleMessages) -> JsonDocument:
    data = _data(result)
    data["messages"] = [_fitted(message) for message in data["messages"]]
    if result.pending:
        # A reply is cut only between messages, so these must leave room for the longest.
        data["pending"] = [_fitted(post, PENDING_BODY) for post in data["pending"][:PENDING_LISTED]]
    return JsonDocument(data, items="messages", resume=[message.id for message in result.messages])


def _fitted(message: dict[str, Any], longest: int = LONGEST_BODY) -> dict[str, Any]:
    body = message["body"]
    while (size := json_size(body)) > longest:
        body = body[: len(body) * longest // size - 1]
    if body == message["body"]:
        return message
    fitted = message | {"body": body, "truncated": True}
    if can_follow("get_messages"):
        fitted["full_text_call"] = {"tool": "get_messages", "arguments": {"message_ids": [message["id"]]}}
    return fitted
