"""A seed: an address or DNS name at which some member may be found."""

import asyncio
import socket

from council_cluster.transport.address import Address
from council_cluster.transport.envelope import Unreachable

RESOLVE_TIMEOUT = 5.0


class Seed:
    def __init__(self, text: str) -> None:
        self.label = text.strip()
        self._address = Address.parse(text.rpartition("@")[2])  # In `name@host`, the name is only a label.
        if not self._address.host:
            raise ValueError(f"The seed {text!r} names no host. Write host, host:port or name@host.")

    async def addresses(self) -> list[str]:
        host, port = self._address
        try:
            async with asyncio.timeout(RESOLVE_TIMEOUT):
                answers = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise Unreachable("name not found", maybe_delivered=False) from error
        return list(dict.fromkeys(str(Address(str(answer[4][0]), port)) for answer in answers))
