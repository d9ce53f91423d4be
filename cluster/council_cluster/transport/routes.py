"""Which address to try for a peer."""

from collections.abc import Sequence


class Routes:
    def __init__(self) -> None:
        self._advertised: dict[str, Sequence[str]] = {}
        self._addresses: dict[str, list[str]] = {}  # By node id, the most promising first.

    def advertises(self, node_id: str, addresses: Sequence[str]) -> None:
        if self._advertised.get(node_id) != addresses:
            self._advertised[node_id] = addresses
            self._addresses[node_id] = list(addresses)

    def answered_at(self, node_id: str, address: str) -> None:
        """Prefer an address that works from here, advertised or not."""
        self._addresses[node_id] = list(dict.fromkeys([address, *self._advertised.get(node_id, ())]))

    def failed_at(self, node_id: str, address: str) -> None:
        self._addresses[node_id].sort(key=address.__eq__)  # To the end of the list.

    def addresses_of(self, node_id: str) -> list[str]:
        return list(self._addresses.get(node_id, ()))
