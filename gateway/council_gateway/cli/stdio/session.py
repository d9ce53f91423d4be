"""The session that a bridge speaks for. It is looked up for each call, since one bridge can serve several."""

import logging

from council_gateway.cli.hooks.watcher import ensure_watcher
from council_gateway.cli.identity.calls import session_of_call
from council_gateway.cli.identity.origin import PROGRAMS
from council_gateway.cli.identity.records import Record, Records
from council_gateway.cli.stdio.destination import Destination
from council_gateway.cli.stdio.pipes import in_background
from council_gateway.cli.stdio.protocol import Message
from council_gateway.client.local import variable
from council_gateway.client.session import chosen_session_headers

log = logging.getLogger(__name__)


def headers_of(record: Record | None) -> dict[str, str]:
    return record.headers() if record else chosen_session_headers()


async def record_of_call(destination: Destination, params: Message) -> Record | None:
    try:
        return await in_background(lambda: _find(destination, params))
    except OSError as error:
        log.warning("Cannot keep a session in %s: %s", destination.data_dir, error.strerror)
        return None


def _find(destination: Destination, params: Message) -> Record | None:
    records = Records(destination.data_dir)
    if not (record := session_of_call(records, destination.client, params)):
        return None
    # Set in the server's entry, it reaches the bridge alone, and the hooks follow.
    if (chosen := variable("COUNCIL_SESSION")) and chosen != record.id and not record.headless:
        with records.changing(record.key) as record:
            record.id, record.name = chosen, variable("COUNCIL_SESSION_NAME") or record.name
    # Without hooks, only these programs show by their process when the session is over.
    if destination.client == record.client and PROGRAMS[record.client].holds == "one session":
        ensure_watcher(records, record, destination.url or "")
    return record
