"""Finds the session of a conversation, or begins one. Call these with the records locked."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from council_gateway.cli.identity.checkout import checkout_at
from council_gateway.cli.identity.origin import Origin
from council_gateway.cli.identity.records import Evidence, Record, Records, digest

PROCESS = "process"
_FOLDER = "folder"
_NAME_LENGTH = 60


class Sighting(NamedTuple):
    """What a hook's event or a tool call shows of a conversation."""

    conversation: str
    folder: str
    # Why it starts, if it does: "startup", "resume", "clear", "compact" or "fork".
    source: str = ""
    # A turn or the session starts, so the user is in this conversation.
    is_foreground: bool = False
    # The program calls the node itself, which then knows the conversation's own id at best.
    by_url: bool = False
    by_bridge: bool = False


def join(records: Records, origin: Origin, seen: Sighting) -> Record:
    """The session, now live in the origin's process. The caller saves it."""
    client, checkout = origin.program.client, checkout_at(Path(seen.folder))
    folder = str(checkout.root)
    record = _known(records, origin, seen)
    is_arriving = (
        record is None
        or not record.is_live()
        or (seen.source == "resume" and record.process != origin.process)
    )
    if record is None:
        record = _predecessor(records, origin, seen, folder) or _new(records, origin, seen, checkout.name)
    if is_arriving or seen.is_foreground:
        record.conversation, record.folder, record.successors = seen.conversation, folder, []
        record.cleared = False
        records.link(record, _FOLDER, folder)
    _note_process(record, origin, seen, is_arriving)
    if is_arriving:
        record.ended, record.turn = False, "idle"
        record.resumed |= seen.source in ("resume", "fork")
        _end_others_in_process(records, origin, record)
    record.active_at = time.time()
    records.link(record, client, seen.conversation)
    if origin.process:
        records.link(record, PROCESS, origin.process)
    return record


def in_process(records: Records, process: str) -> list[Record]:
    return [it for it in records.linked(PROCESS, process) if it.process == process and not it.ended]


def may_be_in(record: Record, origin: Origin) -> bool:
    """Another process tells sessions apart only if both are the program. A wrapper may stand in between."""
    return record.process == origin.process or not (
        origin.is_certain and record.evidence == Evidence.HAS_ITS_NAME
    )


def _note_process(record: Record, origin: Origin, seen: Sighting, is_arriving: bool) -> None:
    """While a session stays where it is, only better evidence changes its process."""
    evidence = Evidence.RUNS_BRIDGE if seen.by_bridge else Evidence.RAN_HOOK
    if origin.is_certain:
        evidence = Evidence.HAS_ITS_NAME
    is_running = bool(record.process) and record.is_live()
    stays = is_running and (record.process == origin.process or seen.source == "clear")
    if (is_arriving and not stays) or evidence > record.evidence:
        record.process, record.evidence = origin.process, evidence


def _known(records: Records, origin: Origin, seen: Sighting) -> Record | None:
    """A conversation that is open twice is two sessions, and so is one that is opened beside its successor."""
    known = records.linked(origin.program.client, seen.conversation)
    known = [it for it in known if it.headless == origin.headless]
    for record in sorted(known, key=lambda it: it.process != origin.process):
        is_left_behind = origin.program.holds == "many sessions" and record.conversation != seen.conversation
        if may_be_in(record, origin) and not (is_left_behind and seen.is_foreground):
            return record
    return next((it for it in known if not it.is_live()), None)


def _predecessor(records: Records, origin: Origin, seen: Sighting, folder: str) -> Record | None:
    """The session that goes on under a new conversation id, as after `/clear`."""
    here = [it for it in in_process(records, origin.process) if it.headless == origin.headless]
    if seen.source == "clear" and not origin.is_certain:
        here = [it for it in here if it.folder == folder] or _cleared_in(records, origin, folder) or here
    if origin.program.holds == "one session":
        goes_on = seen.source == "clear" or (origin.is_certain and seen.source not in ("resume", "fork"))
        return here[0] if here and goes_on else None
    if seen.source != "clear" or seen.by_url:
        return None
    # Codex does not say which thread was cleared. To guess among several would be to take another's claims.
    here = [it for it in here if it.folder == folder]
    here = [it for it in here if seen.conversation in it.successors] or here
    return here[0] if len(here) == 1 else None


def _cleared_in(records: Records, origin: Origin, folder: str) -> list[Record]:
    """For a hook that cannot see its program's process. Empty if it could be any of several."""
    kind = origin.program.client, origin.headless, folder
    live = [
        it
        for it in records.linked(_FOLDER, folder)
        if (it.client, it.headless, it.folder) == kind and it.is_live()
    ]
    found = [it for it in live if it.cleared] or live
    return found if len(found) == 1 else []


def _new(records: Records, origin: Origin, seen: Sighting, name: str) -> Record:
    records.forget_old()
    client = origin.program.client
    id = seen.conversation if seen.by_url else origin.chosen_id or seen.conversation
    if (taken := records.find(digest(client, id))) and (seen.by_url or origin.chosen_id or not id):
        taken.headless = origin.headless
        return taken
    if taken:
        id = f"{id}-{os.urandom(4).hex()}"
    # The plain name is for the session that people and agents mean when they write it.
    name = origin.chosen_name or (f"{name}-run" if origin.headless else name)
    return Record(digest(client, id), client, id, name[:_NAME_LENGTH], origin.headless)


def _end_others_in_process(records: Records, origin: Origin, record: Record) -> None:
    """Their watchers tell the node."""
    if origin.program.holds == "one session" and origin.is_certain:
        for other in in_process(records, origin.process):
            if other.key != record.key:
                other.ended = True
                records.save(other)
