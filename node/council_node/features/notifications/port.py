"""What a node asks of its notifiers. `Notifiers` is a service, which a node without COUNCIL_NOTIFY lacks."""

from typing import Protocol

from council_node.base.model import Model


class TargetState(Model):
    """One URL of COUNCIL_NOTIFY. The rest of it is secret."""

    # From 1.
    position: int
    scheme: str
    # Why the last attempt failed, if it did.
    problem: str | None = None


class Notifiers(Protocol):
    person: str
    # Where links lead.
    base_url: str

    def states(self) -> list[TargetState]: ...

    async def send_test(self) -> list[TargetState]:
        """Try every URL once. It takes a bounded time, and raises for no failure of a service."""
