"""Where a later feature may join in with the archive."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.transaction import Writing
from council_node.features.conversations.model import Problem


class ArchiveObserver(NamedTuple):
    # At the end of each sync, to read other local files. It is given a function that lists the secrets to mask.
    synced: Callable[[Database, Callable[[], Sequence[str]]], Awaitable[list[Problem]]]
    # Before the transaction that purges a conversation, for what must be asked of peers.
    prepare_purge: Callable[[Context], Awaitable[None]]
    # Before the rows of the conversation with that key are deleted, wherever a purge is applied.
    purging: Callable[[Writing, int], None]
