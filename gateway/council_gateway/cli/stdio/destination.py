"""Which node a bridge speaks to, and as whom."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from council_gateway.client.local import variable
from council_gateway.client.places import default_data_dir


@dataclass(frozen=True)
class Destination:
    data_dir: Path
    # None for the folder's own node, which is started on demand.
    url: str | None
    key: str
    # The program, if `council connect` set it up.
    client: str | None = None

    @classmethod
    def of(cls, url: str | None, data_dir: str | None, client: str | None) -> Self:
        """Raises ValueError, with the cause."""
        folder = Path(data_dir or variable("COUNCIL_DATA_DIR") or default_data_dir()).expanduser().absolute()
        url = url or variable("COUNCIL_URL")
        client = "claude-code" if client == "claude" else client
        key = variable("COUNCIL_KEY") or (_key_of(client, folder) if client else "")
        if os.access(folder / "council.toml", os.F_OK):
            stored_url, stored_key = _from_settings(folder)
            url, key = url or stored_url, key or stored_key
        return cls(folder, url or None, key, client)


def _key_of(client: str, data_dir: Path) -> str:
    """A client whose key is gone does not become the operator."""
    if not re.fullmatch(r"[\w-]+", client):
        raise ValueError(f"{client!r} is not a client's name. See `council connect --help`.")
    path = data_dir / "clients" / f"{client}.key"
    try:
        if key := path.read_text(encoding="utf-8-sig", errors="replace").strip():
            return key
        reason = "It is empty"
    except OSError as error:
        reason = str(error.strerror)
    raise ValueError(f"Cannot read the key in {path}: {reason}. Run `council connect {client}`.")


def _from_settings(data_dir: Path) -> tuple[str, str]:
    # Slow to import, and few folders have the file.
    from council_gateway.settings import load_settings
    from council_node.base.errors import StartupError

    try:
        settings = load_settings(data_dir=data_dir)
    except StartupError as error:
        raise ValueError(str(error)) from None
    return settings.url or "", settings.key.get_secret_value() if settings.key else ""
