"""Which node a client calls, and with what key."""

import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from council_gateway.client.errors import CouncilError
from council_gateway.client.local import local_node_certificate, local_node_url, pinning_context, variable
from council_gateway.client.places import checked_url, default_data_dir


class Target:
    def __init__(self, url: str | None, key: str | None, data_dir: str | Path | None) -> None:
        # A folder named in the call is a more particular wish than an address in the environment.
        url = url or ("" if data_dir else variable("COUNCIL_URL"))
        # The address that people have at hand is the one they gave their agent.
        self._url = checked_url(url).removesuffix("/mcp") if url else None
        self.data_dir = Path(data_dir or variable("COUNCIL_DATA_DIR") or default_data_dir()).expanduser()
        key = variable("COUNCIL_KEY") if key is None else key.strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The key holds characters that no key has. Copy it again.")
        self.own_key = key
        self._pinned = self._is_local_node()
        self.tls = pinning_context() if self._pinned else httpx.create_ssl_context()

    def sign(self, request: httpx.Request) -> httpx.Request:
        # Looked up for each call, since a restart may have brought a new one.
        if self._pinned and (certificate := local_node_certificate(self.data_dir)):
            self.tls.load_verify_locations(cadata=certificate)
        if key := self.key():
            request.headers["Authorization"] = f"Bearer {key}"
        return request

    def key(self) -> str:
        """Without one of its own, the local node's operator key, which is shown to no other address."""
        if self.own_key or not self._is_local_node():
            return self.own_key
        try:
            return (self.data_dir / "operator.key").read_text(encoding="ascii").strip()
        except (OSError, ValueError):
            return ""

    def url(self) -> str:
        """The local node is looked up for each call: after a restart its port may be someone else's."""
        if url := self._url or local_node_url(self.data_dir):
            return url
        raise CouncilError(
            "no_node",
            f"No node is running in {self.data_dir}. Start one with `council serve`, "
            "or set COUNCIL_URL to another node's address.",
        )

    def _is_local_node(self) -> bool:
        return not self._url or self._url == local_node_url(self.data_dir)

    @property
    def is_on_this_machine(self) -> bool:
        host = urlsplit(self._url).hostname if self._url else "localhost"
        try:
            address = ipaddress.ip_address(str(host))
        except ValueError:
            return f".{host}".rstrip(".").endswith(".localhost")
        return address.is_loopback or address.is_unspecified
