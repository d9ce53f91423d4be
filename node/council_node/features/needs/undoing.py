"""Taking back a dismissal that was a slip. Slips are noticed at once, so memory is enough."""

from collections.abc import Iterable

from council_node.features.needs.sources import Restore

MOST_KEPT = 5000


class RecentDismissals:
    """How to restore each of the latest items that were dismissed on this node."""

    def __init__(self) -> None:
        self._restores: dict[tuple[frozenset[str], str], Restore] = {}

    def keep(self, names: list[str], restores: dict[str, Restore]) -> None:
        self._restores |= {(frozenset(names), id): restore for id, restore in restores.items()}
        for oldest in list(self._restores)[:-MOST_KEPT]:
            del self._restores[oldest]

    def find(self, names: list[str], ids: Iterable[str]) -> dict[str, Restore]:
        return {id: restore for id in ids if (restore := self._restores.get((frozenset(names), id)))}

    def forget(self, names: list[str], ids: Iterable[str]) -> None:
        for id in ids:
            self._restores.pop((frozenset(names), id), None)
