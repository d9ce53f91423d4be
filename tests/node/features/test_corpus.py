"""The benchmarks' corpus is written in bulk, and must hold what posting its messages would have stored."""

import sqlite3
from contextlib import closing

from benchmarks.scale import corpus
from council_node.app import open_node
from council_node.core.caller import OPERATOR
from council_node.rooms.creation import insert_room
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.store.folder import DATABASE_FILE

DERIVED = [
    "SELECT id, last_seq, message_count, updated_at FROM rooms WHERE last_seq ORDER BY id",
    "SELECT r.id, seq, author, mentions, silenced FROM messages JOIN rooms r ON uid = room_uid ORDER BY key",
    "SELECT id, facet, value, count, live FROM room_tallies JOIN rooms ON uid = room_uid ORDER BY 1, 2, 3",
    "SELECT name, created_at FROM mentions ORDER BY created_at",
    "SELECT agent, reason, created_at, live FROM deliveries ORDER BY created_at",
]


def rows(folder, query):
    with closing(sqlite3.connect(folder / DATABASE_FILE)) as db:
        return db.execute(query).fetchall()


async def test_the_corpus_is_what_posts_would_store(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "KEPT_IN", tmp_path)
    monkeypatch.setattr(corpus, "ROOMS", corpus.ROOMS[:5])
    bulk, posted = tmp_path / "bulk", tmp_path / "posted"
    corpus.fill(bulk, 200)
    messages = rows(
        bulk,
        """SELECT r.id, m.created_at, author, content, type FROM messages m JOIN rooms r ON uid = room_uid
           ORDER BY key""",
    )

    def post_all(tx):
        rooms = {name: insert_room(tx, name, "public", wake_limit=0) for name in corpus.ROOMS}
        for name, tx.now, *draft in messages:
            append(tx, rooms[name], Draft(*draft))

    node = await open_node(posted, "posted")
    await node.write(OPERATOR, post_all)
    await node.close()
    for query in DERIVED:
        assert rows(bulk, query) == rows(posted, query) != []
