"""Reading the event stream and going on after a break, without the I/O, so that both clients behave alike."""

from datetime import datetime
from typing import Any

import httpx
from httpx_sse import ServerSentEvent

from council_gateway.client.errors import CouncilError
from council_gateway.client.exchange import Exchange
from council_gateway.client.model import Model

SILENCE = 45.0  # Three of the node's keep-alives.


class FeedEvent(Model):
    """Something changed. `ready` opens a stream, and `reset` says that events were missed."""

    # Pass it as `last_event_id` to go on from here.
    id: str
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
    mentions: list[str] = []


class EventReader:
    def __init__(self, room: str | None, last_event_id: str | None, retries: int) -> None:
        self._room = room
        self._last_id = last_event_id or ""
        self._retries = retries
        self._count_failures_afresh()

    def request(self, url: str, timeout: httpx.Timeout) -> dict[str, Any]:
        query = {"room": self._room, "last_event_id": self._last_id}
        return {
            "method": "GET",
            "url": url + self._exchange.path,
            "params": {name: value for name, value in query.items() if value},
            "timeout": httpx.Timeout(SILENCE, connect=timeout.connect),
        }

    def is_stream(self, response: httpx.Response) -> bool:
        content_type: str = response.headers.get("content-type", "")
        return response.is_success and content_type.startswith("text/event-stream")

    def refusal(self, response: httpx.Response) -> CouncilError:
        try:
            self._exchange.result(response)
        except CouncilError as error:
            return error
        return CouncilError("bad_response", "The answer is not an event stream. Check the address.")

    def read(self, sent: ServerSentEvent) -> FeedEvent | None:
        """None for a keep-alive, which may still bring an id. Raises the reason if the node ends the stream."""
        self._last_id = sent.id or self._last_id
        if not sent.data:
            return None
        data = sent.json()
        if error := data.get("error"):
            raise CouncilError(error.pop("code"), error.pop("message"), error)
        self._count_failures_afresh()
        return FeedEvent(**data, id=self._last_id)

    def pause_after(self, failure: CouncilError | httpx.RequestError | None) -> float:
        """Seconds to wait before connecting again. Raises the failure if that is not to be."""
        if failure is None or isinstance(failure, httpx.ReadTimeout):
            failure = CouncilError("unreachable", "The event stream broke off. Is the node up?")
        return self._exchange.pause_after(failure)

    def _count_failures_afresh(self) -> None:
        self._exchange = Exchange("events", {}, writes=False, retries=self._retries)
