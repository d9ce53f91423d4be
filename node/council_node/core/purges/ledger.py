"""The record of purges. It holds ids and no text, and is never trimmed.

Each entry is a final record. A shared one reaches every node, however long that was away, and a release that
does not know its kind passes it on.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from council_node.base.model import Model
from council_node.core.records.table import Kind
from council_node.core.transaction import Writing

PREFIX = "purged_"


class Purge(Model):
    # When the thing was made, or failing that, purged.
    made_at: int


@dataclass(frozen=True)
class Ledger:
    """The purges of one kind of thing."""

    name: str

    @property
    def kind(self) -> Kind[Purge]:
        return Kind(PREFIX + self.name, Purge)

    @property
    def entries(self) -> str:
        """A subquery with the columns `id`, `made_at` and `purged_at`."""
        return f"""(SELECT key AS id, json_extract(body, '$.made_at') AS made_at, counter AS purged_at
                    FROM records WHERE kind = '{self.kind.name}')"""

    def note(self, tx: Writing, ids: Iterable[str], *, shared: bool, made_at: int | None = None) -> None:
        """Share only ids that peers may have seen."""
        for purged in ids:
            local = not shared and (not self.kind.record(tx, purged) or self.kind.is_local(tx, purged))
            self.kind.put(tx, purged, Purge(made_at=made_at or tx.now), local=local, final=True)
