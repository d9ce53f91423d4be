"""Where a later feature may join in with the archive."""

from collections.abc import Callable, Sequence

from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.transaction import Writing
from council_node.features.conversations.status import Problem


class ArchiveObserver:
    async def synced(self, database: Database, own_secrets: Callable[[], Sequence[str]]) -> list[Problem]:
        """At the end of each sync, to read other local files. The problems join the sync's report."""
        return []

    async def prepare_purge(self, ctx: Context) -> None:
        """Before the transaction that purges a conversation, for what must be asked of peers."""

    def purging(self, tx: Writing, conversation_key: int) -> None:
        """Before a conversation's rows are deleted, wherever a purge is applied."""
