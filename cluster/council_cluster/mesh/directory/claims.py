"""Who goes first when nodes want one room name at once.

A node claims the name, asks its keepers and then the rivals that they name, and has won if none refused and it
gave way to none. Of two claims that overlap, a keeper hears one later, so that one is put to the other's node
while it stands, and then exactly one of them ends. A keeper only introduces rivals to each other, so a claimant
that crashes leaves no lock behind.
"""

from typing import Literal, NamedTuple

# Far more than can be claimed in the moment between a claim and its room's listing.
NAMES_REMEMBERED = 1024


class Verdict(NamedTuple):
    """A peer's answer to a claim."""

    granted: bool
    rivals: tuple[str, ...] = ()


class Claims:
    def __init__(self, node_id: str) -> None:
        self._node_id = node_id
        self._claims: dict[str, Literal["asking", "won"]] = {}
        self._heard: dict[str, tuple[str, ...]] = {}  # Who has claimed each name, the latest name last.

    def open(self, name: str) -> None:
        self._claims[name] = "asking"

    def win(self, name: str) -> bool:
        """Call once no peer has refused. False if we gave way in the meantime."""
        if name in self._claims:
            self._claims[name] = "won"
        return name in self._claims

    def close(self, name: str) -> None:
        self._claims.pop(name, None)

    def grant(self, name: str, rival: str) -> bool:
        """Answer a peer's claim."""
        if self._claims.get(name) == "asking" and rival < self._node_id:
            self.close(name)
        return name not in self._claims

    def introduce(self, name: str, claimant: str) -> tuple[str, ...]:
        """Note a peer's claim, and return the others that have claimed the name."""
        rivals = tuple(it for it in self._heard.pop(name, ()) if it != claimant)
        self._heard[name] = (*rivals, claimant)
        if len(self._heard) > NAMES_REMEMBERED:
            del self._heard[next(iter(self._heard))]
        return rivals
