"""Who goes first when nodes want one room name at once.

A node claims the name, asks each live peer, and has won if none refused and it gave way to none. Of two
claims that overlap, at least one is put to the other's node while that one stands, and then exactly one
of them ends. A node keeps nothing for a peer, so a claimant that crashes leaves no lock behind.
"""

from typing import Literal


class Claims:
    def __init__(self, node_id: str) -> None:
        self._node_id = node_id
        self._claims: dict[str, Literal["asking", "won"]] = {}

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
