"""Rooms that a new one may duplicate."""

import json

from council_node.core.transaction import Reading
from council_node.rooms.hooks import listed
from council_node.rooms.model import Room
from council_node.store.words import words_of

CONSIDERED = 500
SHOWN = 3
# A shared tag says more than a shared word, and one word alone says too little.
TAG_WEIGHT = 2
ENOUGH = 2


def similar_rooms(tx: Reading, room: Room) -> list[str]:
    tags, words = _traits(room.tags, room.topic)
    if not tags and not words:
        return []
    scores = {}
    for row in tx.rows(
        f"""SELECT id, tags, substr(topic, 1, 300) AS topic FROM rooms r
            WHERE status = 'active' AND uid != ? AND {listed(tx)} AND {tx.sight.room()}
            ORDER BY updated_at DESC LIMIT ?""",
        (room.uid, CONSIDERED),
    ):
        other_tags, other_words = _traits(json.loads(row["tags"]), row["topic"])
        scores[row["id"]] = TAG_WEIGHT * len(tags & other_tags) + len(words & other_words)
    best = sorted(scores, key=lambda name: -scores[name])[:SHOWN]
    return [name for name in best if scores[name] >= ENOUGH]


def _traits(tags: list[str], topic: str) -> tuple[set[str], set[str]]:
    return {tag.casefold() for tag in tags}, {word for word in words_of(topic) if len(word) > 3}
