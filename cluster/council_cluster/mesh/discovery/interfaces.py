"""The addresses at which peers may reach this node."""

import ipaddress
import socket
from collections.abc import Iterable

import ifaddr

from council_cluster.transport.address import Address

MAX_ADDRESSES = 4

# Bridges to this machine's own containers and virtual machines, which other machines cannot reach.
_LOCAL_BRIDGES = (
    "docker",
    "br-",
    "veth",
    "virbr",
    "vmnet",
    "vboxnet",
    "cni",
    "podman",
    "lxc",
    "lxd",
    "bridge",
)


def listening_hosts(listening: Address) -> list[str]:
    """The IP addresses that a listener covers just now, best first. Blocks, and may ask DNS."""
    if listening.is_wildcard:
        ready = [(name, host) for name, host in _interfaces() if _is_ours(host)]
        return usable_hosts(ready, ipv6=listening.host != "0.0.0.0")
    try:
        answers = socket.getaddrinfo(listening.host, None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return sorted(filter(_is_ours, {str(answer[4][0]) for answer in answers}))


def own_addresses(listening: Address, advertise: Address | None, hosts: list[str]) -> tuple[str, ...]:
    """What to tell peers, given the listener's `hosts`. Best first."""
    if advertise and not advertise.is_wildcard:
        hosts = [advertise.host]
    elif not listening.is_wildcard:
        hosts = [listening.host]
    port = advertise.port if advertise and advertise.port else listening.port
    return tuple(str(Address(host, port)) for host in hosts)


def usable_hosts(interfaces: Iterable[tuple[str, str]], *, ipv6: bool) -> list[str]:
    """Rank (interface name, IP address) pairs. Loopback is the answer only when there is nothing else."""
    ranks: dict[str, tuple[bool, int]] = {}
    for name, host in interfaces:
        ip = ipaddress.ip_address(host)
        if not (ip.is_loopback or ip.is_link_local or ip.is_unspecified) and (ipv6 or ip.version == 4):
            ranks[host] = (name.startswith(_LOCAL_BRIDGES), ip.version)
    return sorted(ranks, key=ranks.__getitem__)[:MAX_ADDRESSES] or ["127.0.0.1"]


def _is_ours(host: str) -> bool:
    """A new IPv6 address is listed a moment before it can be used."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind((host, 0))
    except OSError:
        return False
    return True


def _interfaces() -> list[tuple[str, str]]:
    return [
        (adapter.name, entry.ip if isinstance(entry.ip, str) else entry.ip[0])
        for adapter in ifaddr.get_adapters()
        for entry in adapter.ips
    ]
