"""A filter reaches an old match of a common word, and does not read the crowd on its way."""

import itertools
import uuid
from contextlib import closing

import pytest

from council_node.app import hooks
from council_node.base import clock
from council_node.core.caller import OPERATOR, Caller, Grants
from council_node.core.transaction import Identity, Reading
from council_node.features.search import by_words, filters
from council_node.features.search.fusion import RANKED
from council_node.features.search.index import index_all
from council_node.features.search.model import Search
from council_node.store.database import open_for_writing

CROWD = 5 * by_words.SAMPLED
OLD, IMPORTED = "common, long ago", "common, imported"
BOTH = {OLD, IMPORTED}
GUEST = Caller(role="agent", grants=Grants(rooms=["quiet"]))


def day(number):
    return clock.to_datetime(number * clock.DAY)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    crowd = [("crowd", "claude", "message", 10, "common")] * CROWD
    old, imported = ("quiet", "gemini", "decision", 2, OLD), ("quiet", "gemini", "decision", 1, IMPORTED)
    with closing(open_for_writing(tmp_path_factory.mktemp("filters") / "node.db")) as db:
        db.execute("BEGIN")
        db.execute(
            """INSERT INTO rooms (uid, id, epoch_node, visibility, created_at, updated_at, project)
               VALUES ('crowd', 'crowd', '', 'public', 0, 0, ''), ('quiet', 'quiet', '', 'public', 0, 0, 'shop')"""
        )
        db.executemany(
            f"""INSERT INTO messages (id, handle_length, seq, room_uid, author, type, created_at, content)
                VALUES (?, 8, ?, ?, ?, ?, ? * {clock.DAY}, ?)""",
            [
                (str(uuid.UUID(int=seq)), seq, *message)
                for seq, message in enumerate([old, *crowd[:10], imported, *crowd])
            ],
        )
        index_all(db)
        yield db


def search(db, caller=OPERATOR, **arguments):
    """What it found, and how many instructions SQLite ran for it."""
    steps = itertools.count()
    db.set_progress_handler(lambda: next(steps) < 0, 100)
    tx = Reading(db, caller, Identity("id", "solo"), hooks())
    rooms = arguments.pop("rooms", None)
    found = by_words.search_words(tx, Search(limit=20, excerpt=None, **arguments), rooms)
    return found, 100 * next(steps)


@pytest.mark.parametrize("query", ["common", None])
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"room_id": "quiet"}, BOTH),
        ({"author": "gemini"}, BOTH),
        ({"message_type": "decision"}, BOTH),
        ({"project": "shop"}, BOTH),
        ({"caller": GUEST}, BOTH),
        ({"until": day(2)}, BOTH),
        ({"until": day(1)}, {IMPORTED}),
        ({"since": day(2), "until": day(9)}, {OLD}),
        ({"until": day(1), "project": "shop"}, {IMPORTED}),
        ({"since": day(11)}, set()),
        ({"project": "none"}, set()),
        ({"rooms": "SELECT room_uid FROM matters"}, set()),
    ],
)
def test_an_old_match_is_found_without_reading_the_crowd(db, monkeypatch, query, arguments, expected):
    monkeypatch.setattr(by_words, "SAMPLED", 50)
    found, steps = search(db, query=query, **arguments)
    assert ({hit.text for hit in found.hits}, found.cut) == (expected, False)
    assert steps < CROWD


def test_too_many_rooms_to_name_still_filter(db, monkeypatch):
    monkeypatch.setattr(filters, "MOST_ROOMS", 0)
    found, steps = search(db, query="common", project="shop")
    assert {hit.text for hit in found.hits} == BOTH
    assert steps > CROWD


@pytest.mark.parametrize("glanced", [RANKED // 2, 2 * RANKED])
def test_a_period_that_holds_everything_changes_nothing(db, monkeypatch, glanced):
    monkeypatch.setattr(by_words, "SAMPLED", glanced)
    found, _ = search(db, query="common", since=day(1))
    assert found.cut
    assert found == search(db, query="common")[0]
