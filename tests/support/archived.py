"""A conversation in a node's archive, put there by a real sync."""

import secrets
from functools import cache

from tests.support.agent_logs import Codex


class Archived:
    """Only `record` is for notes to cite. All else holds `canary`, which must never leave the node."""

    def __init__(self, node, *more):
        self.canary = f"woodlark{secrets.token_hex(4)}"
        log = Codex(node.home / self.canary, directory=f"/srv/{self.canary}")
        log.say(f"Plan the {self.canary} database migration.", "Copy the orders first.", *more)
        log.append(log.todos({self.canary: "pending"}))
        sync(node, log)
        reading = node.call("read_conversation", conversation=log.native_id)
        self.id = reading["conversation"]["id"]
        self.uncited, self.record = (record["id"] for record in reading["records"][:2])


def sync(node, *logs):
    for log in logs:
        node.call("add_context_source", kind=log.agent, path=str(log.root))
    status = node.call("refresh_context", wait_seconds=50)
    assert status["running"] is None
    assert not status["last_run"]["failure"], status


@cache
def archived_on(node):
    """One for each node, since a sync starts a process."""
    return Archived(node)
