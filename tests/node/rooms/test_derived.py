"""Whatever is done to messages, what is kept beside them equals what their rows imply."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from council_cluster.routing.router import Router
from council_node.app import catalog, open_node
from council_node.base.errors import Conflict, InvalidArgument, NotFound
from council_node.core.caller import OPERATOR
from council_node.features.search.index import WordIndexer
from council_node.store.words import scope_of, words_of

WORDS, NAMES, TYPES = ["alpha", "beta", "gamma", "認証"], ["Ann", "ann", "bo"], ["note", "plan", "synthesis"]


def random_call(rng, rooms, ids):
    room, text = rng.choice(rooms), " ".join(rng.sample(WORDS, 2))
    post = {"room_id": room, "message": text, "author": rng.choice(NAMES), "mentions": rng.sample(NAMES, 2)}
    if len(ids) < 3:
        return "post_to_room", post
    one, other = rng.sample(ids[-12:], 2)
    return rng.choice(
        [
            ("post_to_room", post | {"message_type": rng.choice(TYPES), "pin": True}),
            ("post_to_room", post | {"reply_to": one, "supersedes": other}),
            ("update_message", {"message_id": one, "content": text, "message_type": rng.choice(TYPES)}),
            ("update_message", {"message_id": one, "content": text, "author": rng.choice(NAMES)}),
            ("delete_messages", {"message_ids": [one]}),
            ("delete_messages", {"message_ids": [one, other], "restore": True}),
            ("delete_messages", {"message_ids": [one], "purge": True}),
            ("move_messages", {"message_ids": [one, other], "target_room_id": room}),
            ("fork_thread", {"start_message_id": one, "new_room_id": f"fork{len(rooms)}"}),
            ("pin_message", {"room_id": room, "message_id": one}),
            ("react_to_message", {"message_id": one, "emoji": "+", "author": rng.choice(NAMES)}),
            ("link_messages", {"from_id": one, "to_id": other, "relation": "relates"}),
        ]
    )


def check(db):
    def table(sql, *parameters):
        return {tuple(row) for row in db.execute(sql, parameters)}

    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab(main, message_words, instance)")
    rows = db.execute("SELECT * FROM messages ORDER BY seq").fetchall()
    heads = [row for row in rows if not row["revised"]]
    live = [row for row in heads if row["retracted_at"] is None]
    assert Counter(row["lineage"] for row in heads) == Counter({row["lineage"] for row in rows})
    assert len(table("SELECT lineage, room_uid, retracted_at FROM messages")) == len(heads)

    for room in db.execute("SELECT * FROM rooms").fetchall():
        own = [row["id"] for row in heads if row["room_uid"] == room["uid"]]
        assert (room["message_count"], room["latest_id"]) == (len(own), own[-1] if own else None)
        assert room["pinned_id"] in (None, *own)

    every, alive = (
        Counter((row["room_uid"], facet, row[facet]) for row in some for facet in ("author", "type"))
        for some in (heads, live)
    )
    assert table("SELECT * FROM room_tallies") == {(*key, count, alive[key]) for key, count in every.items()}
    assert table("SELECT name, created_at, message_id, room_uid FROM mentions") == {
        (name.casefold(), row["created_at"], row["id"], row["room_uid"])
        for row in live
        for name in json.loads(row["mentions"])
    }
    [(through,)] = db.execute("SELECT through_key FROM words_indexed")
    assert through <= max((row["key"] for row in rows), default=0)
    assert table("SELECT term, doc FROM temp.terms") == {
        (term, row["key"])
        for row in live
        if row["key"] <= through
        for term in (
            *words_of(row["content"]),
            *scope_of(row["room_uid"], row["author"], row["type"]).split(),
        )
    }

    homes = {(row["lineage"], row["room_uid"]) for row in heads}
    assert table("SELECT lineage, room_uid FROM reactions UNION SELECT lineage, room_uid FROM links") <= homes
    assert table("SELECT other_id FROM links") <= table("SELECT lineage FROM messages")
    assert table("SELECT count(*) FROM links WHERE id IS NOT NULL GROUP BY id") <= {(2,)}


@pytest.mark.parametrize("seed", range(3))
async def test_counts_tallies_words_and_mentions_follow_the_rows(tmp_path, seed):
    rng, rooms, ids, worked = Random(seed), ["one", "two"], [], set()
    node = await open_node(tmp_path, "solo")

    async def call(name, arguments):
        tool = catalog().find_tool(name)
        return await Router(node).call(tool, tool.arguments(**arguments), OPERATOR)

    try:
        for room in rooms:
            await call("create_room", {"id": room})
        for turn in range(150):
            name, arguments = random_call(rng, rooms, ids)
            with suppress(Conflict, InvalidArgument, NotFound):
                result = await call(name, arguments)
                worked.add(name)
                if name in ("post_to_room", "update_message"):
                    ids.append(result.message_id)
                elif name == "fork_thread":
                    rooms.append(result.new_room)
            if turn % 4 == 0:
                assert await node.services[WordIndexer].caught_up(60)
            await node.store.maintain(check)
        assert worked >= {
            "update_message",
            "delete_messages",
            "move_messages",
            "fork_thread",
            "link_messages",
        }
    finally:
        await node.close()
