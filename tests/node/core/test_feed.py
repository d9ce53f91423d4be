import asyncio
import sqlite3
from itertools import product

import pytest

from council_node.core.caller import ALL_PRIVATE, ANONYMOUS, OPERATOR, Caller, Grants, PrivateRooms
from council_node.core.feed.feed import OVERRUN, Feed, Position
from council_node.core.feed.model import NODE_CHANGED, RESET, WITHDRAWN, Notice, RoomLabel
from council_node.core.visibility import Sight

AGENT = Caller(role="agent", name="claude")
PUBLIC = RoomLabel("u1", "design", "shop", "public", False)


def notice(kind="message.posted", **more):
    return Notice(kind, "n1", "alder", 0, **{"room": PUBLIC} | more)


def taken(subscription):
    return [] if subscription.is_caught_up else [it.notice for it in asyncio.run(subscription.take())]


def test_sight_decides_alike_in_sql_and_in_python():
    labels = product(["u1", "u2"], ["it's", "It's", "b"], ["shop", ""], ["public", "private"], [False, True])
    rooms = [RoomLabel(*label) for label in labels]
    db = sqlite3.connect(":memory:")
    db.execute(f"CREATE TABLE rooms ({', '.join(RoomLabel._fields)})")
    db.executemany("INSERT INTO rooms VALUES (?, ?, ?, ?, ?)", rooms)
    for role, grants, private, via_peer in product(
        ["operator", "guest", "agent", "anonymous"],
        [None, Grants(), Grants(rooms=["it's"]), Grants(projects=["shop"]), Grants(matters=["b"])],
        [PrivateRooms(), PrivateRooms(uids=["u2"]), ALL_PRIVATE],
        [False, True],
    ):
        sight = Sight(Caller(role=role, grants=grants, private=private, via_peer=via_peer))
        by_sql = db.execute(f"SELECT * FROM rooms r WHERE {sight.room()}").fetchall()
        assert by_sql == [room for room in rooms if sight.sees(room)]
    db.close()


def test_a_slow_subscriber_is_told_to_start_again_and_then_goes_on():
    feed = Feed(kept=4)
    with feed.subscribe(AGENT) as subscription:
        for _ in range(50):
            feed.publish(notice())
        assert asyncio.run(subscription.take()) == [(feed.position, OVERRUN)]
        feed.publish(notice(subject="later"))
        assert taken(subscription) == [notice(subject="later")]


@pytest.mark.parametrize(("seq", "subjects"), [(1, None), (2, "3456"), (5, "6"), (6, ""), (7, None)])
def test_it_resumes_only_from_what_is_kept(seq, subjects):
    feed = Feed(kept=4)
    for subject in "123456":
        feed.publish(notice(subject=subject))
    with feed.subscribe(AGENT, after=Position(feed.position.run, seq)) as subscription:
        assert subscription.resumed == (subjects is not None)
        assert "".join(it.subject for it in taken(subscription)) == (subjects or "")


def test_only_a_reset_passes_a_predicate_that_refuses():
    feed = Feed()
    with feed.subscribe(AGENT, lambda _: False) as subscription:
        feed.publish(notice())
        assert subscription.is_caught_up
        feed.publish(notice(RESET, room=None))
        assert [it.kind for it in taken(subscription)] == [RESET]


def test_the_past_of_a_room_that_went_private_is_not_replayed():
    feed = Feed()
    start = feed.position
    feed.publish(notice())
    feed.publish(notice(room=PUBLIC._replace(visibility="private", id="secret"), was=PUBLIC, subject="m"))
    with feed.subscribe(AGENT, after=start) as subscription:
        assert taken(subscription) == [notice(WITHDRAWN)]


def test_what_belongs_to_no_room_is_not_for_everyone():
    state, confined = notice(NODE_CHANGED, room=None), notice("record.written", room=None, confined=True)
    told = [[bool(Sight(who).notice(it)) for it in (state, confined)] for who in (OPERATOR, AGENT, ANONYMOUS)]
    assert told == [[True, True], [True, False], [False, False]]
