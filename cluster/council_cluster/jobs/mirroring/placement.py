"""Which nodes mirror a room: rendezvous hashing, so a node that joins or goes moves only its own share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from hashlib import blake2b


@dataclass(frozen=True)
class Placement:
    copies: int = 0
    # The other nodes that hold mirrors, awake or not, so that a nap moves nothing. Then those that are awake.
    candidates: frozenset[str] = frozenset()
    present: frozenset[str] = frozenset()

    def holders(self, uid: str, creator: str | None = None) -> tuple[str, ...]:
        """The node that sent the room to its home comes first, and is chosen even if no copies are wanted.

        While all the chosen nodes are away, the first that is present stands in for them.
        """
        first = [creator] if creator in self.candidates else []
        order = ranked(uid, self.candidates.difference(first)) if self.copies else []
        chosen = first + order[: self.copies - len(first)]
        if self.present.isdisjoint(chosen):
            chosen += [node for node in order if node in self.present][:1]
        return tuple(chosen)

    def is_covered(self, uid: str, whole_at: Collection[str], creator: str | None = None) -> bool:
        """Whether every holder that could have a whole copy has one, so that any other copy can go."""
        holders = self.holders(uid, creator)
        return all(node in whole_at for node in self.present.intersection(holders) or holders)


def ranked(uid: str, nodes: Iterable[str]) -> list[str]:
    return sorted(nodes, key=lambda node: blake2b(f"{uid}\0{node}".encode(), digest_size=8).digest())
