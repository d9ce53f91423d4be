"""Which session a tool call comes from, as a bridge can tell."""

import json
import os
import time
from functools import cache
from pathlib import Path
from typing import Any

from council_gateway.cli.identity.matching import Sighting, in_process, join
from council_gateway.cli.identity.origin import PROGRAMS, Origin
from council_gateway.cli.identity.records import Record, Records, digest
from council_gateway.client.session import conversation_in, workspace_in

_ANNOUNCED = "cursor", "calls"
# Between Cursor's hook and the call, the user may be asked to approve it.
_APPROVAL_SECONDS = 3600


def announce(records: Records, record: Record, tool: str, arguments: Any) -> None:
    """Cursor's calls name no chat, but its hook before each one does."""
    record.call = _call_digest(tool, arguments)
    records.link(record, *_ANNOUNCED)


def session_of_call(records: Records, client: str | None, params: dict[str, Any]) -> Record | None:
    """`client` is the one that the bridge was started for, if any. `params` are those of `tools/call`."""
    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
    if named := conversation_in(meta):
        return _join(records, _origin(named[0]), named[1], workspace_in(meta))
    if client == "cursor":
        return _announcer(records, _call_digest(str(params.get("name")), params.get("arguments") or {}))
    for candidate in "claude-code", "gemini":
        if client == candidate or client not in PROGRAMS:
            origin = _origin(candidate)
            if record := _of_process(records, origin, may_begin=client == candidate):
                return record
    return None


def _of_process(records: Records, origin: Origin, *, may_begin: bool) -> Record | None:
    """The conversation that the bridge was started in may since have been cleared, or left for another."""
    client = origin.program.client
    first = os.environ.get("CLAUDE_CODE_SESSION_ID", "") if client == "claude-code" else ""
    here = [it for it in in_process(records, origin.process) if it.client == client]
    began_here = {it.key for it in records.linked(client, first)}
    own = [it for it in here if it.key in began_here] or [it for it in here if it.resumed or not first]
    if own:
        return own[0] if own[0].ends_with_process() else _join(records, origin, own[0].conversation, "")
    # No hook has run. If one does later, it finds this session by the process.
    if may_begin and (first or origin.is_certain):
        return _join(records, origin, first or f"process-{origin.process}", "")
    return None


def _join(records: Records, origin: Origin, conversation: str, folder: str) -> Record:
    with records.locked():
        record = join(records, origin, Sighting(conversation, folder or str(Path.cwd()), by_bridge=True))
        records.save(record)
    return record


def _announcer(records: Records, call: str) -> Record | None:
    recent = [it for it in records.linked(*_ANNOUNCED) if it.active_at > time.time() - _APPROVAL_SECONDS]
    return next((it for it in recent if it.call == call), recent[0] if recent else None)


def _call_digest(tool: str, arguments: Any) -> str:
    return digest(tool, json.dumps(arguments, sort_keys=True))


@cache
def _origin(client: str) -> Origin:
    return Origin.find(PROGRAMS[client])
