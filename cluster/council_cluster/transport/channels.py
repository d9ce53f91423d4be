"""The open gRPC channels, one for each address."""

import asyncio
import gc
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import grpc

from council_cluster.transport import options
from council_cluster.transport.credentials import Credentials

IDLE_SECONDS = 8.0  # Longer than it takes to probe each neighbour.


class Channels:
    def __init__(self) -> None:
        self._channels: dict[str, grpc.aio.Channel] = {}
        self._users: Counter[str] = Counter()
        self._last_used: dict[str, float] = {}
        self._failed: set[str] = set()

    @contextmanager
    def using(self, address: str, credentials: Credentials) -> Iterator[grpc.aio.Channel]:
        self._users[address] += 1
        try:
            yield self._get(address, credentials)
        except BaseException:
            self._failed.add(address)
            raise
        finally:
            self._users[address] -= 1
            self._last_used[address] = time.monotonic()

    async def close_idle(self) -> None:
        since = time.monotonic() - IDLE_SECONDS
        idle = [it for it, used in self._last_used.items() if used < since and not self._users[it]]
        for address in idle:
            del self._users[address], self._last_used[address]
        for channel in [self._channels.pop(it) for it in idle if it in self._channels]:
            await channel.close()
        if not self._failed.isdisjoint(idle):
            self._failed.difference_update(idle)
            # A call keeps its connection open until it is freed, even on a closed channel. A failed one is in
            # a cycle with its traceback, and an idle node allocates too little to set off a collection.
            gc.collect()

    def _get(self, address: str, credentials: Credentials) -> grpc.aio.Channel:
        channel = self._channels.get(address)
        if channel is None or channel.get_state() is grpc.ChannelConnectivity.TRANSIENT_FAILURE:
            tls = grpc.ssl_channel_credentials(
                credentials.authority, credentials.private_key, credentials.certificate
            )
            is_tunnel = address.startswith(options.TUNNEL_PREFIX)
            settings = options.TUNNEL if is_tunnel else options.CHANNEL
            channel = grpc.aio.secure_channel(
                address if is_tunnel else f"dns:///{address}",
                tls,
                [*settings.items(), ("grpc.ssl_target_name_override", credentials.server_name)],
            )
            self._channels[address] = channel
        return channel

    async def connects(self, address: str, credentials: Credentials, patience: float) -> bool:
        """Whether there is a connection within that time. The attempt goes on after it."""
        states = grpc.ChannelConnectivity
        with self.using(address, credentials) as channel, suppress(TimeoutError):
            if channel.get_state(try_to_connect=True) is not states.READY:
                async with asyncio.timeout(patience):
                    while (state := channel.get_state()) in (states.IDLE, states.CONNECTING):
                        await channel.wait_for_state_change(state)
        return channel.get_state() is states.READY

    def is_connected(self, address: str) -> bool:
        channel = self._channels.get(address)
        return channel is not None and channel.get_state() is grpc.ChannelConnectivity.READY

    def drop_if_failed(self, address: str) -> None:
        """It would fail every call until its back-off ended, even with the peer back."""
        channel = self._channels.get(address)
        if channel and channel.get_state() is grpc.ChannelConnectivity.TRANSIENT_FAILURE:
            # Closing would cancel the callers that have yet to collect their errors.
            del self._channels[address]

    def drop_all(self) -> None:
        """Calls that are under way go on, and new ones connect afresh."""
        self._channels.clear()

    async def close(self) -> None:
        while self._channels:
            await self._channels.popitem()[1].close()
