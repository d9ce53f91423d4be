"""Records whose privacy depends on something else, such as a room that they point into."""

from collections.abc import Iterable

from council_node.core.database import Database
from council_node.core.records.model import RecordId


class RecordPrivacy:
    """A hook, which the publisher calls before it hands records to the mesh."""

    # The kinds of event after which any of the records may be more private than it was, or less.
    events: frozenset[str] = frozenset()

    async def update(self, database: Database, among: Iterable[RecordId] | None = None) -> list[RecordId]:
        """Withdraw the records that have become private, share those that no longer are, and list both."""
        return []
