"""The open gRPC channels, one for each address."""

import asyncio
from contextlib import suppress

import grpc

from council_cluster.transport import options
from council_cluster.transport.credentials import Credentials


class Channels:
    def __init__(self) -> None:
        self._channels: dict[str, grpc.aio.Channel] = {}

    def get(self, address: str, credentials: Credentials) -> grpc.aio.Channel:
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
        channel, states = self.get(address, credentials), grpc.ChannelConnectivity
        if channel.get_state(try_to_connect=True) is not states.READY:
            with suppress(TimeoutError):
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
