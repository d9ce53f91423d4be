"""The secrets that this node holds in the clear, which must not reach its archive through an agent's log."""

from contextlib import suppress

from pydantic import SecretStr

from council_gateway.server.invitations.ticket import Ticket
from council_gateway.settings import Settings
from council_node.core.keys.operator import OPERATOR_KEY_FILE


def own_secrets(settings: Settings) -> list[str]:
    """Read afresh, since `council join` and a new operator key change them while the node runs."""
    secrets = [value.get_secret_value() for _, value in settings if isinstance(value, SecretStr)]
    secrets += [url.get_secret_value() for url in settings.notify]
    if ticket := Ticket.load(settings.data_dir):
        secrets.append(ticket.cookie)
    with suppress(FileNotFoundError):
        secrets += (settings.data_dir / OPERATOR_KEY_FILE).read_text("utf-8-sig", "replace").split()
    return secrets
