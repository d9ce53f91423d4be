"""Turning this node's event log into notices."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.feed.feed import Feed
from council_node.core.feed.model import DELETED, DEPARTED, RESET, Notice, Post, RoomLabel
from council_node.core.keys.table import KEYS
from council_node.core.records.model import RecordId
from council_node.core.records.table import MERGED, WRITTEN, load_record
from council_node.core.transaction import Reading, json_list
from council_node.store import Event
from council_node.store.events import latest_seq

_POSTS = ("message.posted", "message.edited")
_LABELS = f"SELECT {', '.join(RoomLabel._fields)} FROM rooms"


class RepliedAuthors:
    """A hook, for a feature that knows whom a post replies to when the message replied to is elsewhere."""

    def of(self, tx: Reading, message_ids: str) -> list[tuple[str, str]]:
        """Pairs of a message id, from this JSON list, and an author."""
        return []


@dataclass(frozen=True)
class _Facts:
    """What some events name, as it stands a moment after them."""

    labels: dict[str, RoomLabel]
    posts: dict[tuple[str | None, str | None], Post]  # By room uid and message id.
    confined: dict[str, bool]  # By the subjects of the records that may be told of.


class Reporter:
    def __init__(self, database: Database, feed: Feed) -> None:
        self._database = database
        self._store = database.store
        self._me = database.identity
        self._feed = feed
        self._seq = 0
        # As last reported. It says who could see a room that has since changed or gone.
        self._labels: dict[str, RoomLabel] = {}

    async def start_over(self) -> None:
        self._seq, self._labels = await self._store.read(
            lambda db: (latest_seq(db), {row["uid"]: _label(*row) for row in db.execute(_LABELS)})
        )

    async def follow(self) -> None:
        await self._store.events.keep_up(self._seq, self._report, self._reset)

    async def _report(self, events: list[Event]) -> None:
        for notice in self._notices(events, await self._look_up(events)):
            self._feed.publish(notice)
        self._seq = events[-1].seq

    async def _reset(self) -> int:
        await self.start_over()
        self._feed.publish(Notice(RESET, self._me.id, self._me.name, clock.now()))
        return self._seq

    async def _look_up(self, events: list[Event]) -> _Facts:
        # Posts alone leave every label as it was, and bring the rest with them.
        if all(isinstance(it.detail, Post) and it.room_uid in self._labels for it in events):
            posts = {(it.room_uid, it.subject): cast(Post, it.detail) for it in events}
            return _Facts(self._labels, posts, confined={})
        return await self._database.read(SYSTEM, lambda tx: _facts(tx, events))

    def _notices(self, events: list[Event], facts: _Facts) -> Iterator[Notice]:
        for event in events:
            notice = partial(Notice, event.kind, self._me.id, self._me.name, event.at, subject=event.subject)
            if event.room_uid is None:
                if event.subject in facts.confined:
                    yield notice(confined=facts.confined[event.subject])
            elif event.kind == DELETED:
                if last := self._labels.pop(event.room_uid, None):
                    yield notice(room=last)
            elif label := facts.labels.get(event.room_uid):
                before = self._labels.get(label.uid)
                self._labels[label.uid] = label
                post = facts.posts.get((label.uid, event.subject)) if event.kind in _POSTS else None
                yield notice(room=label, was=None if before == label else before, post=post)
            elif event.kind == DEPARTED:
                self._labels.pop(event.room_uid, None)  # Its new owner tells of it.


def _label(uid: str, room_id: str, project: str, visibility: str, anonymous_read: int) -> RoomLabel:
    return RoomLabel(uid, room_id, project, visibility, bool(anonymous_read))


def _facts(tx: Reading, events: list[Event]) -> _Facts:
    rooms = tx.rows(
        f"{_LABELS} WHERE uid IN (SELECT value FROM json_each(?))",
        [json_list({event.room_uid for event in events})],
    )
    posted = json_list(event.subject for event in events if event.kind in _POSTS)
    posts = tx.rows(
        """SELECT m.room_uid, m.id, m.seq, m.author, m.session, m.mentions,
                  (SELECT p.author FROM messages p JOIN rooms r ON r.uid = p.room_uid
                   WHERE p.id = m.reply_to AND (r.uid = m.room_uid OR r.visibility = 'public'))
           FROM messages m WHERE m.id IN (SELECT value FROM json_each(?))""",
        [posted],
    )
    told = dict(row for it in tx.hooks(RepliedAuthors) for row in it.of(tx, posted))
    records = {
        RecordId.from_subject(it.subject) for it in events if it.kind in (WRITTEN, MERGED) and it.subject
    }
    return _Facts(
        labels={row["uid"]: _label(*row) for row in rooms},
        posts={
            (room_uid, message_id): Post(
                seq, author, tuple(json.loads(mentions)), replied or told.get(message_id), session
            )
            for room_uid, message_id, seq, author, session, mentions, replied in posts
        },
        confined={
            it.subject: record.reach != "shared"
            for it in records
            if it.kind != KEYS.name and (record := load_record(tx, it))
        },
    )
