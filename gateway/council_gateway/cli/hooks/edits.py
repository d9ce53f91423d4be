"""Stopping an edit of a file that another session has claimed: once, since a claim is an agreement and no lock."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from council_gateway.cli.hooks.inbox import Inbox
from council_gateway.cli.identity.records import Record, Records
from council_gateway.cli.identity.repository import Repositories

_PATCHED = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
# The most that `check_paths` takes.
_PATHS_AT_ONCE, _LONGEST_PATH = 100, 500
_IDS_SHOWN = 10
_STOPS_KEPT = 500


def edited_files(given: dict[str, Any]) -> list[str]:
    match given.get("tool_input"):
        case {"file_path": str(file)} | {"notebook_path": str(file)} | {"path": str(file)}:
            return [file]
        case {"command": str(patch)}:
            return [file.strip() for file in _PATCHED.findall(patch)]
    return []


def reason_to_stop(
    inbox: Inbox, records: Records, session: Record, folder: str, given: dict[str, Any]
) -> str | None:
    """It holds ids, and nothing that a claim's holder chose."""
    found = _claims_on(inbox, session, Path(folder), edited_files(given))
    # A sub-agent has not read what the session was told, nor the session what it was.
    stops = {f"{id}{given.get('agent_id') or ''}": id for id in found}
    if not stops:
        return None
    with records.changing(session.key) as record:
        new = [stop for stop in stops if stop not in record.stopped]
        record.stopped = [*record.stopped, *new][-_STOPS_KEPT:]
    return notice([stops[stop] for stop in new]) if new else None


def notice(claim_ids: list[str]) -> str:
    return (
        "Council Mesh: this edit was not made, because it touches a file that another session has claimed "
        f"(claim {', '.join(claim_ids[:_IDS_SHOWN])}). Call who_is_here to see the holder. Then agree with them, "
        "take other work, or wait for the file with claim and wait_seconds. "
        "If the edit must be made now, repeat it: this automatic check stops you only once for each claim."
    )


def _claims_on(inbox: Inbox, session: Record, folder: Path, files: list[str]) -> list[str]:
    repositories, by_repo = Repositories(), defaultdict[str, set[str]](set)
    for file in files:
        for repo, path in repositories.places_of(folder / file):
            # No claim can name such a path, and it would have the others refused with it.
            if len(path) <= _LONGEST_PATH and path.isprintable():
                by_repo[repo].add(path)
    found: set[str] = set()
    for repo, unsorted in by_repo.items():
        paths = sorted(unsorted)
        for start in range(0, len(paths), _PATHS_AT_ONCE):
            found.update(inbox.claims_on(session, repo, paths[start : start + _PATHS_AT_ONCE]))
    return sorted(found)
