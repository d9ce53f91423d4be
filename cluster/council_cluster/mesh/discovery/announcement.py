"""What a node says about itself by mDNS, where anyone on the network can read it.

The record holds a random name, IP addresses and a port, and a tag for each address that only a cookie
holder can make or check. Testing a cookie guess against a tag costs as much as against the mesh port.
"""

import secrets
from collections.abc import Sequence

from zeroconf import ServiceInfo
from zeroconf.asyncio import AsyncServiceInfo

from council_cluster.transport.address import Address
from council_cluster.transport.credentials import Cookie, Credentials

SERVICE = "_council-mesh._tcp.local."
TTL = 120  # A crash sends no goodbye, and the default would keep its record for 75 minutes.


def announcement(hosts: Sequence[str], port: int, credentials: Credentials) -> AsyncServiceInfo:
    alias = secrets.token_hex(8)
    name = f"{alias}.{SERVICE}"
    return AsyncServiceInfo(
        SERVICE,
        name,
        server=f"{alias}.local.",
        port=port,
        parsed_addresses=list(hosts),
        properties={
            _tag(name, Address(host, port), it): None for host in hosts for it in _cookies(credentials)
        },
        host_ttl=TTL,
        other_ttl=TTL,
    )


def verified_addresses(record: ServiceInfo, credentials: Credentials) -> list[str]:
    """Those that a holder of our cookie announced. A copy of a record cannot point anywhere else."""
    addresses = [Address(host, record.port or 0) for host in record.parsed_addresses()]
    return [
        str(address)
        for address in addresses
        if any(_tag(record.name, address, cookie) in record.properties for cookie in credentials.accepted)
    ]


def _cookies(credentials: Credentials) -> tuple[Cookie, ...]:
    """A node that slept through a change of cookie must still find us. A record has room for few tags."""
    return (credentials.accepted + credentials.retired)[:3]


def _tag(name: str, address: Address, cookie: Cookie) -> bytes:
    return cookie.sign(name, str(address), SERVICE)[:32].encode()
