"""Following rooms. Events only say where to look: a place kept in each room rules out gaps and repeats."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta

from council_gateway.cli import terminal
from council_gateway.cli.calling import all_rooms
from council_gateway.client import Client, CouncilError
from council_gateway.client.models import Message, Room

RETRY_PAUSE = 1.0
# A room that turns up later may be old, as when its node joins. Its past is left out, give or take this.
CLOCK_SKEW = timedelta(minutes=5)


class Tail:
    def __init__(self, client: Client, room_id: str | None) -> None:
        self._client = client
        self._room_id = room_id
        self._since = datetime.now(UTC) - CLOCK_SKEW
        # By room uid, the id of the last message that is dealt with.
        self._places: dict[str, str] = {}
        self._warned: set[str] = set()

    def follow(self, last: int) -> Iterator[Message]:
        """The last few, and then each new one. Ends if the one room that is followed goes."""
        yield from self._last_few(last)
        terminal.note(f"Following {self._room_id or 'every room'}. Ctrl-C stops.")
        while True:
            try:
                yield from self._live()
                return
            except CouncilError as error:
                if error.status in (400, 401, 403, 404) or error.code == "unauthenticated":
                    raise
                self._warn(f"{error.message} Still trying.")
                time.sleep(RETRY_PAUSE)

    def _last_few(self, count: int) -> list[Message]:
        rooms = self._rooms()
        self._places = {room.uid: room.latest.id for room in rooms if room.latest}
        newest: list[tuple[str, Message]] = []
        for room in rooms if count else []:
            if len(newest) == count and room.updated_at < newest[0][1].created_at:
                break
            if room.latest:
                pages = self._client.pages(self._client.get_messages, room_id=room.id, last_n=count)
                newest += [(room.uid, message) for page in pages for message in page.messages]
                if not self._room_id:
                    newest.sort(key=lambda entry: entry[1].created_at)
                newest = newest[-count:]
        for uid, message in sorted(newest, key=lambda entry: entry[1].seq):
            self._places[uid] = message.id
        return [message for _, message in newest]

    def _live(self) -> Iterator[Message]:
        with closing(self._client.events(self._room_id)) as events:
            for event in events:
                if self._room_id and event.room_id:
                    self._room_id = event.room_id  # It may have been renamed.
                if event.kind in ("ready", "reset", "node.changed"):
                    yield from self._catch_up()
                elif event.kind in ("room.deleted", "room.withdrawn") and self._room_id:
                    terminal.note(f"{self._room_id} is gone.")
                    return
                elif event.kind.startswith("message.") and event.room_uid and event.room_id:
                    yield from self._news(event.room_uid, event.room_id)

    def _catch_up(self) -> Iterator[Message]:
        for room in reversed(self._rooms()):
            if room.latest and room.latest.id != self._places.get(room.uid):
                yield from self._news(room.uid, room.id)

    def _rooms(self) -> list[Room]:
        """Most recently active first."""
        if self._room_id:
            return [self._client.read_room(self._room_id).room]
        found = all_rooms(self._client, cluster_wide=True)
        self._warned &= set(found.warnings)
        for warning in sorted(found.warnings):
            self._warn(warning)
        return found.rooms

    def _news(self, uid: str, room_id: str) -> Iterator[Message]:
        try:
            if uid not in self._places:
                if not (first := self._first_recent(room_id)):
                    return
                self._places[uid] = first.id
                yield first
            client = self._client
            for page in client.pages(client.get_messages, room_id=room_id, after_id=self._places[uid]):
                for message in page.messages:
                    self._places[uid] = message.id
                    yield message
        except CouncilError as error:
            if error.status != 404:  # Else it was deleted or renamed since the event.
                raise

    def _first_recent(self, room_id: str) -> Message | None:
        (transcript,) = self._client.read_transcript(room_id=room_id, since=self._since).transcripts
        found = transcript.messages + ([transcript.pinned] if transcript.pinned else [])
        return min(found, key=lambda message: message.seq, default=None)

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            terminal.warn(text)
