"""A seeded team's worth of messages, kept for the next run."""

import shutil
import sqlite3
import sys
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import accumulate, cycle, islice, repeat
from pathlib import Path
from random import Random
from typing import Any

from council_node.base import clock
from council_node.core.transaction import json_list
from council_node.features.search.index import index_all
from council_node.store.database import open_for_writing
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
BATCH = 5_000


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
        _write(unfinished, messages)
        unfinished.rename(kept)
    data_dir.mkdir(mode=0o700, parents=True)
    shutil.copy(kept / DATABASE_FILE, data_dir)


def _write(folder: Path, messages: int) -> None:
    """In bulk, which is several times quicker than posting. A test holds the rows to what posts would store."""
    folder.mkdir(parents=True)
    rng, end = Random(messages), clock.now()
    times = range(end - DAYS * clock.DAY, end, DAYS * clock.DAY // messages)[:messages]
    uids = [rng.randbytes(8).hex() for _ in ROOMS]
    open_for_writing(folder / DATABASE_FILE).close()
    with closing(sqlite3.connect(folder / DATABASE_FILE)) as db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; PRAGMA journal_mode = OFF")
        # No person posts here, so the loop guard would soon silence every mention.
        db.executemany(
            """INSERT INTO rooms (uid, id, epoch_node, visibility, created_at, updated_at, project, topic, wake_limit)
               VALUES (?1, ?2, '', 'public', ?3, ?3, ?4, 'About ' || ?2, 0)""",
            zip(uids, ROOMS, repeat(times[0]), cycle(PROJECTS)),
        )
        rows = _messages(rng, uids, times)
        while batch := list(islice(rows, BATCH)):
            db.executemany(
                """INSERT INTO messages (key, id, handle_length, room_uid, seq, author, type, created_at, mentions,
                                         content)
                   VALUES (:key, :id, 8, :room, :seq, :author, :type, :at, :mentions, :content)""",
                batch,
            )
            index_all(db)
            db.commit()
        db.executescript(_DERIVED)


def _messages(rng: Random, uids: list[str], times: range) -> Iterator[dict[str, Any]]:
    seqs: Counter[str] = Counter()
    for key, (at, handle) in enumerate(zip(times, rng.sample(range(2**32), len(times)), strict=True), 1):
        room, content = rng.choice(uids), text(rng)
        seqs[room] += 1
        yield {
            "key": key,
            "id": str(uuid.UUID(int=handle << 96 | rng.getrandbits(96), version=4)),
            "room": room,
            "seq": seqs[room],
            "author": rng.choice(AUTHORS),
            "type": rng.choice(TYPES),
            "at": at,
            "mentions": json_list([content[1 : content.index(" ")]]) if content[0] == "@" else "[]",
            "content": content,
        }


_DERIVED = """
    UPDATE rooms SET (last_seq, message_count, latest_id, updated_at) =
        (SELECT seq, seq, id, created_at FROM messages WHERE room_uid = uid ORDER BY seq DESC LIMIT 1)
    WHERE EXISTS (SELECT 1 FROM messages WHERE room_uid = uid);
    INSERT INTO room_tallies
        SELECT room_uid, 'author', author, count(*), count(*) FROM messages NOT INDEXED GROUP BY room_uid, author
        UNION ALL
        SELECT room_uid, 'type', type, count(*), count(*) FROM messages WHERE NOT revised GROUP BY room_uid, type;
    INSERT INTO mentions SELECT value, created_at, m.id, room_uid FROM messages m, json_each(mentions);
    INSERT INTO deliveries (room_uid, lineage, agent, reason, created_at)
        SELECT room_uid, m.id, value, 'mention', created_at FROM messages m, json_each(mentions)
        WHERE value != author;
"""
