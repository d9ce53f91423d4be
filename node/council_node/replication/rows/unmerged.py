"""Telling authors of their changes that were not merged. A notice in the room mentions them, so it is their mail."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from council_node.core.caller import SYSTEM
from council_node.core.transaction import Writing
from council_node.replication.rows.changes import Version
from council_node.rooms.merge_rules import Merge, Row
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.messages.model import clip
from council_node.rooms.table import RoomRow

HEADING = "This room went on at another node for a time. These changes do not stand, so repeat what is still wanted:"
LINES_AT_ONCE = 10
LINE_LENGTH = 2000


class Unmerged(NamedTuple):
    # Empty if the caller had no name.
    author: str
    what: str
    why: str


class Notice(NamedTuple):
    text: str
    mentions: list[str]


def described(
    merge: Merge, version: Version, lost: Row | None, standing: Row | None, why: str
) -> Unmerged | None:
    """None for the node's own changes, such as an expiry, and others that are not worth a word."""
    author = merge.author_of(version.part, lost, version.author) if lost else version.author
    what = author != SYSTEM.name and _what(merge, version, lost, standing)
    return Unmerged(author, what, why) if what else None


def _what(merge: Merge, version: Version, lost: Row | None, standing: Row | None) -> str | None:
    if lost:
        return merge.describe(version.part, lost, standing)
    what = merge.describe(version.part, standing, None) if standing else f"one of the room's {merge.table}"
    return what and f"The removal of {what[0].lower()}{what[1:]}"


def notices(unmerged: Iterable[Unmerged]) -> Iterator[Notice]:
    lines = defaultdict(list)
    for it in unmerged:
        lines[it.author].append(f"- {clip(it.what, LINE_LENGTH)}. {it.why}")
    for author, own in lines.items():
        for start in range(0, len(own), LINES_AT_ONCE):
            yield Notice(
                "\n".join([HEADING, *own[start : start + LINES_AT_ONCE]]), [author] if author else []
            )


def report(tx: Writing, room: RoomRow, unmerged: Iterable[Unmerged]) -> None:
    for text, mentions in notices(unmerged):
        append(tx, room, Draft(str(SYSTEM.name), text, mentions=mentions, relayed=True, guarded=False))
