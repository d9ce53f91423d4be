"""What is known of the ways to each peer: its addresses, its relays, and which of them work from here."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from council_node.core.status import PathKind

BACK = "back"  # In place of a relay's id: over a connection that the peer opened to us.


@dataclass
class Route:
    advertised: Sequence[str] = ()
    addresses: list[str] = field(default_factory=list)  # The most promising first.
    # The nodes at which it listens. None if its release cannot, or it has not said.
    relays: Sequence[str] | None = None
    listens_here: bool = False
    # Whether it answered when it was last dialled. None if it has not been.
    is_dialable: bool | None = None
    via: str | None = None  # The relay in use.
    failed_searches: int = 0  # In a row, on every path.

    @property
    def address(self) -> str | None:
        return next(iter(self.addresses), None)

    @property
    def path(self) -> PathKind | None:
        if self.via:
            return "reverse" if self.via == BACK else "relayed"
        return "direct" if self.is_dialable else None


class Routes:
    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None  # Called when a peer becomes dialable.
        self._routes: dict[str, Route] = defaultdict(Route)

    def __getitem__(self, node_id: str) -> Route:
        return self._routes[node_id]

    def advertises(self, node_id: str, addresses: Sequence[str], relays: Sequence[str] | None) -> None:
        route = self[node_id]
        if route.via in (route.relays or ()) and route.via not in (relays or ()):
            route.via = None
        route.relays = relays
        if route.advertised != addresses:
            route.advertised, route.addresses, route.is_dialable = addresses, list(addresses), None

    def listens_here(self, node_id: str, listens: bool) -> None:
        route = self[node_id]
        route.listens_here = listens
        if not listens and route.via == BACK:
            route.via = None

    def answered_at(self, node_id: str, address: str) -> None:
        """Prefer an address that works from here, advertised or not, to the others and to any relay."""
        route = self[node_id]
        if route.address != address:
            route.addresses = list(dict.fromkeys([address, *route.advertised]))
        was_dialable = route.is_dialable
        route.is_dialable, route.via, route.failed_searches = True, None, 0
        if not was_dialable:
            self.on_change()

    def failed_at(self, node_id: str, address: str) -> None:
        route = self[node_id]
        if route.address == address:
            route.is_dialable = False
        route.addresses.sort(key=address.__eq__)  # To the end of the list.

    def relays_to(self, node_id: str) -> list[str]:
        """Those that are worth trying. A relay itself is always dialled, so tunnels never nest."""
        route = self[node_id]
        others = [it for it in route.relays or () if self[it].address and self[it].is_dialable is not False]
        return [BACK, *others] if route.listens_here else others
