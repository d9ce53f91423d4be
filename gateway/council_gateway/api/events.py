"""`GET /api/v1/events`: the live feed as server-sent events."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from council_gateway.http.gate import caller_of
from council_gateway.http.sessions import as_stranger
from council_gateway.hub.hub import Hub
from council_node.app import catalog
from council_node.base import clock
from council_node.base.errors import Busy, HubError, NotFound, OwnerUnreachable
from council_node.base.model import Model
from council_node.core.caller import Caller, needs_key
from council_node.core.feed import topics
from council_node.core.feed.feed import OVERRUN, Concern, Feed, Position, Subscription
from council_node.core.feed.model import RESET, Notice
from council_node.core.waits import Waits
from council_node.rooms.model import Room

PATH = "/api/v1/events"
MAX_STREAMS = 512
MAX_STREAMS_EACH = 128  # For one key, and for all anonymous callers together.
KEEP_ALIVE_SECONDS = 15
HEARTBEAT_SECONDS = 4
STALLED_SECONDS = 30
GOODBYE_SECONDS = 0.2

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
]
_EVENT_ID = re.compile(r"([0-9a-f]+)-([0-9]{1,18})")


class FeedEvent(Model):
    """The data of one event. Keys that do not apply are left out."""

    kind: str
    node: str | None = None
    at: datetime | None = None
    room_id: str | None = None
    room_uid: str | None = None
    project: str | None = None
    visibility: str | None = None
    previous_room_id: str | None = None
    subject: str | None = None
    seq: int | None = None
    author: str | None = None
    session: str | None = None
    mentions: list[str] | None = None


def event_routes(hub: Hub, feed: Feed, waits: Waits) -> list[Route]:
    route = Route(PATH, _Streams(hub, feed, waits), methods=["GET"])
    route.methods = {"GET"}  # Starlette adds HEAD, whose answer would never end.
    return [route]


class _Filter(NamedTuple):
    topic: topics.Topic
    concerns: Concern | None = None


class _Streams:
    def __init__(self, hub: Hub, feed: Feed, waits: Waits) -> None:
        self._hub, self._feed, self._waits = hub, feed, waits
        self._open: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        caller = caller_of(request)
        # A browser sends the header when it reconnects, to a URL that may still hold the older id.
        last_id = request.headers.get("last-event-id") or request.query_params.get("last_event_id")
        with self._place_for(caller):
            room_id = request.query_params.get("room")
            try:
                wanted = await self._about(room_id, caller)
            except NotFound:
                if (stranger := as_stranger(caller)) is None:
                    raise
                caller, wanted = stranger, await self._about(room_id, stranger)
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            await self._stream(caller, wanted, last_id, "heartbeat" in request.query_params, send)

    @contextmanager
    def _place_for(self, caller: Caller) -> Iterator[None]:
        who = caller.key_id or caller.role
        if self._open.total() >= MAX_STREAMS:
            raise Busy(f"This node has its limit of {MAX_STREAMS} event streams open.", retry_after=5)
        if self._open[who] >= MAX_STREAMS_EACH and who not in ("operator", "guest"):
            raise Busy(
                f"One caller may have {MAX_STREAMS_EACH} event streams open. Close one.", retry_after=5
            )
        self._open[who] += 1
        try:
            yield
        finally:
            self._open -= Counter([who])

    async def _about(self, room_id: str | None, caller: Caller) -> _Filter:
        if not room_id:
            if caller.role == "anonymous":
                raise needs_key("Following anything but one room that is open to everyone")
            return _Filter(topics.EVERYTHING)
        try:
            _, result = await self._hub.call(catalog().find_tool("read_room"), {"room_id": room_id}, caller)
        except OwnerUnreachable:
            return _Filter(
                topics.room_named(room_id), lambda it: it.room is not None and it.room.id == room_id
            )
        room: Room = dict(result)["room"]
        return _Filter(topics.room_uid(room.uid), lambda it: it.room is not None and it.room.uid == room.uid)

    async def _stream(
        self, caller: Caller, wanted: _Filter, last_id: str | None, heartbeat: bool, send: Send
    ) -> None:
        after, goodbye = _position(last_id), ""
        try:
            with self._feed.subscribe(caller, wanted.concerns, after, topics=[wanted.topic]) as subscription:
                start = after if after and subscription.resumed else self._feed.position
                opening = RESET if last_id and not subscription.resumed else "ready"
                async with self._waits.until(caller, None):
                    await self._feed.interest.announced()
                    await _write(send, "retry: 1000\n" + _frame(opening, {"kind": opening}, start))
                    while True:
                        await _write(send, await self._next(subscription, heartbeat))
        except HubError as error:
            goodbye = _frame("end", {"kind": "end", "error": error.to_json()})
        except TimeoutError:
            pass  # The client has stopped reading.
        with suppress(TimeoutError):
            async with asyncio.timeout(GOODBYE_SECONDS):
                await send({"type": "http.response.body", "body": goodbye.encode()})

    async def _next(self, subscription: Subscription, heartbeat: bool) -> str:
        try:
            async with asyncio.timeout(HEARTBEAT_SECONDS if heartbeat else KEEP_ALIVE_SECONDS):
                entries = await subscription.take()
        except TimeoutError:
            # With a fresh id, the follower of a quiet room can still resume on a busy node.
            position = self._feed.position if subscription.is_caught_up else None
            if heartbeat:  # A browser shows a script no comment.
                return _frame("heartbeat", {"kind": "heartbeat"}, position)
            return f": keep-alive\n{_id_line(position) if position else ''}\n"
        return "".join(
            _frame(RESET if notice.kind == RESET else "message", _data(notice), position)
            for position, notice in entries
        )


async def _write(send: Send, text: str) -> None:
    async with asyncio.timeout(STALLED_SECONDS):
        await send({"type": "http.response.body", "body": text.encode(), "more_body": True})


def _position(event_id: str | None) -> Position | None:
    match = _EVENT_ID.fullmatch(event_id or "")
    return Position(match[1], int(match[2])) if match else None


def _id_line(position: Position) -> str:
    return f"id: {position.run}-{position.seq}\n"


def _frame(event: str, data: dict[str, Any], position: Position | None = None) -> str:
    # Escaped to ASCII, so that no name can hold anything that a reader takes for the end of a line.
    return f"{_id_line(position) if position else ''}event: {event}\ndata: {json.dumps(data)}\n\n"


def _data(notice: Notice) -> dict[str, Any]:
    if notice is OVERRUN:
        return {"kind": RESET}
    facts: dict[str, Any] = {"node": notice.node or None, "subject": notice.subject}
    if room := notice.room:
        facts.update(room_id=room.id, room_uid=room.uid, project=room.project, visibility=room.visibility)
        if notice.was and notice.was.id != room.id:
            facts.update(previous_room_id=notice.was.id)
    if post := notice.post:
        facts.update(seq=post.seq, author=post.author, session=post.session, mentions=post.mentions)
    event = FeedEvent(kind=notice.kind, at=clock.to_datetime(notice.at), **facts)
    return event.model_dump(mode="json", exclude_none=True)
