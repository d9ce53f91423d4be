"""What ends a long poll or a stream before its news comes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from council_node.base.stopping import Signal, Stopping
from council_node.core.caller import Caller
from council_node.core.keys.keyring import Keyring


class Waits:
    def __init__(self, stopping: Stopping, keyring: Keyring) -> None:
        self._stopping = stopping
        self._keyring = keyring

    @asynccontextmanager
    async def until(self, caller: Caller, deadline: float | None) -> AsyncIterator[None]:
        """Hold this around the waiting part of a call, and leave its writes outside.

        The body is left with no error at `deadline`, on the loop's clock, or when the client disconnects.
        It ends with an error when the node shuts down, or the caller's key or sign-in ends.
        """
        hangup = caller.hangup or Signal()
        async with self._stopping.interrupting(), self._keyring.while_valid(caller), hangup.ending(deadline):
            yield
