"""What matters do when the archive of conversations is synced, or loses a conversation."""

from collections.abc import Callable, Sequence

from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.transaction import Writing
from council_node.features.conversations.hooks import ArchiveObserver
from council_node.features.conversations.status import Problem
from council_node.features.matters.memory_sources import refresh_memory_sources
from council_node.features.matters.operations.citations import learn_of_citations
from council_node.features.matters.purging import forget_conversation


class MatterArchiveObserver(ArchiveObserver):
    async def synced(self, database: Database, own_secrets: Callable[[], Sequence[str]]) -> list[Problem]:
        return await refresh_memory_sources(database, own_secrets)

    async def prepare_purge(self, ctx: Context) -> None:
        await learn_of_citations(ctx)

    def purging(self, tx: Writing, conversation_key: int) -> None:
        forget_conversation(tx, conversation_key)
