"""Which nodes mirror an owner's rooms: the next ones after it, on a ring of the nodes that hold mirrors.

So each holds for as many owners as there are copies, and a node that joins or goes affects only its neighbours.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b


@dataclass(frozen=True)
class Placement:
    owner: str
    copies: int = 0
    # The other nodes that hold mirrors, awake or not, so that a nap moves nothing. Then those that are awake.
    candidates: frozenset[str] = frozenset()
    present: frozenset[str] = frozenset()
    owner_holds_mirrors: bool = True

    def holders(self, creator: str | None = None) -> tuple[str, ...]:
        """The node that sent a room to its home comes first, and is chosen even if no copies are wanted.

        While all the chosen nodes are away, the first that is present stands in for them.
        """
        first = [creator] if creator in self.candidates else []
        order = [node for node in self._order if node != creator] if self.copies else []
        chosen = first + order[: self.copies - len(first)]
        if self.present.isdisjoint(chosen):
            chosen += [node for node in order if node in self.present][:1]
        return tuple(chosen)

    def is_covered(self, whole_at: Collection[str], creator: str | None = None) -> bool:
        """Whether every holder that could have a whole copy of a room has one."""
        holders = self.holders(creator)
        return all(node in whole_at for node in self.present.intersection(holders) or holders)

    @cached_property
    def _order(self) -> list[str]:
        if not self.owner_holds_mirrors:
            # It is not on the ring, whose uneven gaps would send many such owners to one node.
            return sorted(self.candidates, key=lambda node: _hash(f"{self.owner}\0{node}"))
        start = _hash(self.owner)
        return sorted(self.candidates, key=lambda node: (_hash(node) - start) % 2**64)


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
