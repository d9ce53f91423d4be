"""Addresses as people write them."""

import ipaddress
import re
from typing import NamedTuple, Self

DEFAULT_PORT = 3002

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[\w.-]*))(?::(?P<port>[0-9]{1,5}))?")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, default_port: int = DEFAULT_PORT) -> Self:
        """Read `host`, `host:port`, `:port`, `[ipv6]:port` or a bare IPv6 address."""
        text = text.strip()
        if _is_ipv6(text):
            return cls(text, default_port)
        match = _HOST_AND_PORT.fullmatch(text)
        if match and text and (not match["ipv6"] or _is_ipv6(match["ipv6"])):
            port = int(match["port"] or default_port)
            if port <= 65535:
                return cls(match["ipv6"] or match["host"], port)
        raise ValueError(f"{text!r} is not an address. Write host, host:port or [IPv6]:port.")

    @property
    def is_wildcard(self) -> bool:
        return self.host in ("", "0.0.0.0", "::")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True
