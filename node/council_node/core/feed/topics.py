"""Topics say which notices a node wants from its peers.

A topic is a hash, so it does not spell out what is waited for. Nodes of different releases compare them, so
their form never changes.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import NewType

from council_node.core.batches import distinct
from council_node.core.feed.model import Notice, Post
from council_node.core.keys.model import name_key

Topic = NewType("Topic", int)


def _topic(field: str, value: str) -> Topic:
    text = f"{field}:{value}".encode(errors="replace")
    return Topic(int.from_bytes(blake2b(text, digest_size=8).digest(), "big"))


EVERYTHING = _topic("all", "")


def kinds(names: Iterable[str]) -> list[Topic]:
    return [_topic("kind", name) for name in names]


def room_uid(uid: str) -> Topic:
    return _topic("uid", uid)


def room_named(room_id: str) -> Topic:
    return _topic("room", room_id)


def subject(subject_id: str) -> Topic:
    return _topic("subject", subject_id)


def posts_for(agent_key: str) -> Topic:
    return _topic("agent", agent_key)


# Every waiter asks this of the same post.
@lru_cache(maxsize=1)
def addressees(post: Post) -> frozenset[str]:
    """The keys of the agents that it may be for."""
    names = [*map(name_key, distinct(post.mentions, [post.replied_author]))]
    return frozenset([*names, *(name.rpartition("/")[0] for name in names)])


# It is asked of the same notice for every peer.
@lru_cache(maxsize=1)
def of(notice: Notice) -> frozenset[Topic]:
    found = [EVERYTHING, *kinds([notice.kind])]
    for label in filter(None, (notice.room, notice.was)):
        found += [room_uid(label.uid), room_named(label.id)]
    if notice.subject:
        found.append(subject(notice.subject))
    if notice.post:
        found += map(posts_for, addressees(notice.post))
    return frozenset(found)
