"""Warnings for an operator: duplicate names, copied data folders, reused addresses and outdated peers."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from council_cluster.mesh.membership.versions import release_in
from council_cluster.mesh.membership.view import View
from council_cluster.transport.client import Client
from council_cluster.transport.failures import WRONG_COOKIE, WRONG_LISTENERS

log = logging.getLogger(__name__)

CHECK_INTERVAL = 1.0
COPY_REPORTED_FOR = 3600.0  # A copy calls only once, so nothing tells us when it has been stopped.

THIS_IS_A_COPY = (
    "Another running node has this node's id, so one of the two data folders is a copy. That node was there "
    "first, so this one stays out of the mesh and takes no writes until it is restarted. Delete neither folder "
    "before you have compared them: each keeps what was written while it ran. To add a node, start it on an "
    "empty data folder."
)


class Conflicts:
    def __init__(self, view: View, client: Client, has_old_cookie: Callable[[str], bool]) -> None:
        self._view = view
        self._client = client
        self._has_old_cookie = has_old_cookie
        self._lacking: dict[tuple[str, str], set[str]] = defaultdict(set)  # By node id and release.
        # By room uid: why this node cannot finish handing the room back.
        self.held_back: dict[str, str] = {}
        self._logged: set[str] = set()

    def note_lacking(self, node_id: str, operation: str) -> None:
        if member := self._view.members.get(node_id):
            self._lacking[node_id, member.version].add(operation)

    def warnings(self) -> list[str]:
        if self._client.duplicates.is_copy:
            return [THIS_IS_A_COPY]
        return [
            *self._duplicate_names(),
            *self._copies(),
            *self._lost_addresses(),
            *self._older_peers(),
            *dict.fromkeys(self.held_back.values()),
        ]

    async def log_new(self) -> None:
        """Each is logged once for as long as it lasts."""
        warnings = self.warnings()
        for warning in warnings:
            if warning not in self._logged:
                log.warning("%s", warning)
        self._logged = set(warnings)

    def _duplicate_names(self) -> Iterator[str]:
        ids_by_name = defaultdict(list)
        for member in (self._view.me, *self._view.members.values()):
            if not member.is_gone:
                ids_by_name[member.name].append(member.id)
        for name, ids in ids_by_name.items():
            if len(ids) > 1:
                yield (
                    f"{len(ids)} nodes are named {name!r} (ids {', '.join(sorted(ids))}). "
                    "Give each its own COUNCIL_NODE_NAME."
                )

    def _copies(self) -> Iterator[str]:
        me = self._view.me
        for node_id, when in self._client.duplicates.copied.items():
            member = me if node_id == me.id else self._view.members.get(node_id)
            if member and time.monotonic() - when < COPY_REPORTED_FOR:
                yield (
                    f"A copy of node {member.name}'s data folder (id {node_id}) was turned away in the last hour. "
                    "If it still runs, stop it: its own `council status` says more."
                )

    def _lost_addresses(self) -> Iterator[str]:
        for node_id, (address, reason) in self._client.lost_addresses.items():
            member = self._view.members.get(node_id)
            if member and member.state != "alive" and not self._has_old_cookie(node_id):
                found = (
                    f"Node {member.name} has another cookie, or a node that does has taken its address, {address}."
                    if reason == WRONG_COOKIE
                    else f"Node {member.name} is no longer at {address}: {WRONG_LISTENERS[reason]} answers there."
                )
                yield f"{found} If {member.name} is gone for good, drop it with `council forget`."

    def _older_peers(self) -> Iterator[str]:
        for (node_id, version), operations in self._lacking.items():
            member = self._view.members.get(node_id)
            if member and member.version == version:
                release = release_in(version)
                for operation in sorted(operations):
                    yield f"Node {member.name} runs release {release}, which refused {operation}. Upgrade it."
