import asyncio


class Offers:
    """The owners that have chosen this node for their mirror, and that it has yet to ask for a plan."""

    def __init__(self) -> None:
        self.owners: set[str] = set()
        self.arrived = asyncio.Event()

    def add(self, owner: str) -> None:
        self.owners.add(owner)
        self.arrived.set()
