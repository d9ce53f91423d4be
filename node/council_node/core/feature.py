"""What a part of the product hands to a node. `council_node.app` lists the parts."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    # Its package. Whatever `operations` declares there, as a module or a package, joins the catalog.
    package: str
    # How it joins in with the layers below: instances of `RoomKind`, `MessageObserver`, `Condition` and so on.
    hooks: Sequence[object] = ()
    # Classes of which each node makes one, in this order. See `services.py` for what they may ask for.
    # A function may stand for a class, and return None if this node is to do without.
    services: Sequence[Callable[..., object]] = ()
    # Run for as long as the node does, and started again if they fail. They ask for services in the same way.
    jobs: Sequence[Callable[..., Awaitable[None]]] = ()
