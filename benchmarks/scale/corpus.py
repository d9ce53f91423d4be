"""A seeded team's worth of messages, written through the node's own code and kept for the next run."""

import asyncio
import shutil
import sys
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from random import Random

from council_node import clock, upkeep
from council_node.caller import OPERATOR
from council_node.messages.append import Draft, append
from council_node.node import Node
from council_node.rooms.table import RoomRow, insert_room
from council_node.session import Writing
from council_node.store.folder import DATABASE_FILE

KEPT_IN = Path(__file__).parents[2] / ".bench"
ROOMS = [f"room-{number}" for number in range(1_000)]
PROJECTS = [f"project-{number}" for number in range(20)]
AUTHORS = [f"agent-{number}" for number in range(16)]
TYPES = ["message"] * 6 + ["thought", "review", "decision", "action"]
DAYS = 60
WORDS_IN_A_MESSAGE = 60
VOCABULARY = 50_000
WITH_A_MENTION = 0.05
BATCH = 500


@cache
def vocabulary() -> list[str]:
    """Made-up words, the commonest first. As in a language, those are the shortest."""
    rng = Random(0)
    words: dict[str, None] = {}
    while len(words) < VOCABULARY:
        syllables = 2 + (len(words) > 100) + (len(words) > 5_000)
        words["".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(syllables))] = None
    return list(words)


@cache
def _zipf() -> list[float]:
    return list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))


def word_in(share: float) -> str:
    """The word that is expected in this share of the messages."""
    chance = 1 - (1 - share) ** (1 / WORDS_IN_A_MESSAGE)
    return vocabulary()[round(1 / (chance * _zipf()[-1])) - 1]


def text(rng: Random) -> str:
    words = rng.choices(vocabulary(), cum_weights=_zipf(), k=WORDS_IN_A_MESSAGE)
    if rng.random() < WITH_A_MENTION:
        words[0] = f"@{rng.choice(AUTHORS)}"
    return " ".join(words)


def fill(data_dir: Path, messages: int) -> None:
    """Give a node that has not started a database of this many messages."""
    kept = KEPT_IN / f"corpus-{messages}"
    if not kept.exists():
        print(f"Writing {messages:,} messages to {kept}, once", file=sys.stderr)
        unfinished = kept.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        asyncio.run(_write(unfinished, messages))
        unfinished.rename(kept)
    data_dir.mkdir(mode=0o700, parents=True)
    shutil.copy(kept / DATABASE_FILE, data_dir)


async def _write(folder: Path, messages: int) -> None:
    node, rng = await Node.open(folder, "corpus"), Random(messages)
    try:
        end = clock.now()
        times = range(end - DAYS * clock.DAY, end, DAYS * clock.DAY // messages)[:messages]
        rooms = await node.write(OPERATOR, partial(_add_rooms, at=times[0]))
        for start in range(0, messages, BATCH):
            batch = times[start : start + BATCH]
            await node.write(OPERATOR, partial(_add_messages, rooms=rooms, times=batch, rng=rng))
            await node.store.write(upkeep.trim)
        # Each node that starts from this file takes an id of its own.
        await node.write(OPERATOR, lambda tx: tx.execute("DELETE FROM meta WHERE key = 'node_id'"))
    finally:
        await node.close()


def _add_rooms(tx: Writing, at: int) -> list[RoomRow]:
    tx.now = at
    # No person posts here, so the loop guard would soon silence every mention.
    return [
        insert_room(
            tx, name, "public", project=PROJECTS[number % len(PROJECTS)], topic=f"About {name}", wake_limit=0
        )
        for number, name in enumerate(ROOMS)
    ]


def _add_messages(tx: Writing, rooms: list[RoomRow], times: range, rng: Random) -> None:
    for tx.now in times:
        append(tx, rng.choice(rooms), Draft(rng.choice(AUTHORS), text(rng), rng.choice(TYPES)))
