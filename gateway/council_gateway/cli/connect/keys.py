"""Each client's own key. It stays in the data folder, so no settings file holds a secret."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from council_gateway.client import Client, CouncilError
from council_node.store.folder import write_private

_NAMES_TRIED = 20


class ClientKey:
    def __init__(self, client: str, data_dir: Path) -> None:
        self._client, self._data_dir = client, data_dir
        self.file = data_dir / "clients" / f"{client}.key"
        # The key's name and issuer, which the secret does not tell.
        self._identity = self.file.with_suffix(".json")

    def ensure(self, operator: Client) -> tuple[str, bool]:
        """The key's name, and whether it is new."""
        if identity := self._valid_identity(operator):
            return identity["name"], False
        for name in self._names(operator):
            try:
                issued = operator.call("add_key", {"name": name, "private_rooms": True})
            except CouncilError as error:
                if error.code == "conflict":
                    continue
                raise
            write_private(
                self._identity, json.dumps({"name": name, "issued_by": issued["info"]["issued_by"]})
            )
            write_private(self.file, issued["key"] + "\n")
            return name, True
        raise CouncilError("conflict", f"Too many keys are named after {self._client}. Revoke unused ones.")

    def revoke(self, operator: Client) -> str | None:
        """Its name, if it was valid. If it was not, the name may be someone else's by now."""
        if identity := self._valid_identity(operator):
            operator.call("revoke_key", identity)
        self.file.unlink(missing_ok=True)
        self._identity.unlink(missing_ok=True)
        return identity["name"] if identity else None

    def _valid_identity(self, operator: Client) -> dict[str, str] | None:
        try:
            identity: dict[str, str] = json.loads(self._identity.read_bytes())
            secret = self.file.read_text(encoding="ascii").strip()
            with Client(operator.url, secret, data_dir=self._data_dir, session="") as holder:
                holder.call("cluster_status")
        except (FileNotFoundError, ValueError):
            return None
        except CouncilError as error:
            if error.status == 401:
                return None
            raise
        return identity if secret else None

    def _names(self, operator: Client) -> Iterator[str]:
        yield self._client
        # It has to work after an @.
        node = re.sub(r"\W+", "-", operator.call("cluster_status")["nodes"][0]["node"]).strip("-").lower()
        yield f"{self._client}-{node}"
        yield from (f"{self._client}-{node}-{number}" for number in range(2, _NAMES_TRIED))
