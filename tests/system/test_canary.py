"""Marked text is hidden in several ways, and then every declared read goes looking for it."""

import json
from functools import partial
from urllib.parse import quote

import pytest

from council_node.app import catalog
from tests.support.archived import Archived
from tests.support.nodes import stored_bytes
from tests.support.paging import pages
from tests.support.waiting import wait_until
from tests.support.world import REVIEW, THOUGHT, World, examples

PRIVATE, RETRACTED, PURGED, VISIBLE = "zebrafinch", "kookaburra", "nightjar", "bullfinch"
SEALED = "treecreeper"


class Scene:
    """A private world, and a public one in which the two sample messages were retracted and purged."""

    def __init__(self, owner):
        self.private = World(owner, visibility="private", canary=PRIVATE)
        self.public = World(owner, canary=VISIBLE)
        retracted = self._spread(owner, self.public.ids[THOUGHT], RETRACTED)
        purged = self._spread(owner, self.public.ids[REVIEW], PURGED)
        turn_id = owner.call("next_turn", author="codex", room_id=self.public.debate)["turn_id"]
        owner.call("submit_turn", turn_id=turn_id, author="codex", message=f"{SEALED} refresh tokens @claude")
        self.archived = self.public.archived
        self._note_and_withdraw(owner)
        self.ids = [*self.private.message_ids, *self.public.message_ids, *retracted, *purged]
        owner.call(
            "link_messages", from_id=self.private.ids[THOUGHT], to_id=retracted[-1], relation="refines"
        )
        owner.call("archive_room", room_id=self.public.room)
        owner.call("delete_messages", message_ids=[retracted[-1]])
        owner.call("delete_messages", message_ids=[purged[-1]], purge=True)
        for world in (self.private, self.public):
            owner.call("archive_room", room_id=world.room)
            owner.call("signal_status", room_id=world.room, status="active")

    def _note_and_withdraw(self, owner):
        """In the public matter: a retracted note, a purged one, a purged conversation, and local links."""
        matter = self.public.matter
        remember = partial(owner.call, "remember", matter=matter, kind="task", author="codex")
        for canary in RETRACTED, PURGED:
            note_id = remember(topic=canary, body=f"{canary} database migration")["note_id"]
            owner.call("delete_messages", message_ids=[note_id], purge=canary == PURGED)
        doomed = Archived(owner, f"{PURGED} database migration")
        self.doomed = [it["id"] for it in owner.call("read_conversation", conversation=doomed.id)["records"]]
        remember(topic="Cites", body="See the evidence.", evidence=self.doomed)
        owner.call("purge_conversation", conversation=doomed.id)
        for kind, target in ("directory", f"/srv/{self.archived.canary}"), ("room", self.private.room):
            owner.call("link_context", matter=matter, kind=kind, target=target, reason=PRIVATE)
        owner.call("relate_matters", source=matter, target=self.private.matter, reason=PRIVATE)

    def _spread(self, owner, message_id, canary):
        """Put a canary in two revisions, and point at them from everywhere that can. Return their ids."""
        ids = []
        for text in (f"# {canary} refresh tokens", f"{canary} refresh tokens, again"):
            edit = {
                "message_id": message_id,
                "content": text,
                "message_type": "decision",
                "request_id": text[-5:],
            }
            message_id = owner.call("update_message", **edit)["message_id"]
            ids.append(message_id)
        owner.call("pin_message", room_id=self.public.room, message_id=message_id)
        owner.call("link_messages", from_id=self.public.message_ids[0], to_id=message_id, relation="relates")
        notebook = {"notebook_id": f"{self.public.project}-{len(canary)}"}
        owner.call("edit_notebook", action="create", project=self.public.project, **notebook)
        owner.call("edit_notebook", action="add", ref_ids=[message_id, self.private.ids[THOUGHT]], **notebook)
        for room in (self.public.room, self.private.room):
            owner.call("edit_notebook", action="add", kind="room_ref", ref_id=room, **notebook)
        return ids

    def reads(self):
        """Each example of each read tool about each world, and the widest calls that the tools allow."""
        for _, operation, example in examples():
            for world in (self.private, self.public) if not operation.writes else ():
                arguments = world.substitute(example)
                yield operation.name, arguments
                if "cluster_wide" in operation.arguments.model_fields:
                    yield operation.name, arguments | {"cluster_wide": True}
        for canary in (PRIVATE, RETRACTED, PURGED):
            yield "search_messages", {"query": canary, "cluster_wide": True, "full_content": True}
            yield "read_notebook", {"notebook_id": f"{self.public.project}-{len(canary)}"}
        for canary in (PRIVATE, RETRACTED, PURGED, self.archived.canary):
            yield "search_context", {"query": canary, "cluster_wide": True}
        yield "search_context", {"query": "database migration", "matter": self.public.matter}
        for record in (self.archived.uncited, *self.doomed):
            yield "read_record", {"record": record}
        yield "search_messages", {"query": SEALED, "cluster_wide": True, "full_content": True}
        yield "read_transcript", {"room_id": self.public.debate}
        yield "list_rooms", {"cluster_wide": True, "verbose": True}
        yield "get_messages", {"message_ids": self.ids, "history": True}
        yield "delete_messages", {"message_ids": self.ids, "dry_run": True}
        yield "check_room_health", {"dry_run": True}
        for message_id in self.ids:
            yield "get_links", {"message_id": message_id, "depth": 5}
            yield "update_message", {"message_id": message_id, "content": "x", "expected_content": "wrong"}

    def resources(self, node):
        listed = rpc(node, "resources/list")["result"]["resources"]
        yield from (resource["uri"] for resource in listed)
        values = {
            "{room_id}": [self.private.room, self.public.room, self.public.debate],
            "{message_id}": self.ids,
        }
        for template in rpc(node, "resources/templates/list")["result"]["resourceTemplates"]:
            [slot] = [slot for slot in values if slot in template["uriTemplate"]]
            yield from (template["uriTemplate"].replace(slot, quote(value)) for value in values[slot])

    def seen_from(self, node):
        """All that each question shows, by question."""
        seen = {uri: json.dumps(rpc(node, "resources/read", uri=uri)) for uri in self.resources(node)}
        for tool, arguments in self.reads():
            rest = node.http.post(f"/api/v1/{tool}", json=arguments)
            replies = [node.say(tool, **arguments)] if rest.is_error else pages(node, tool, **arguments)
            seen[f"{tool} {arguments}"] = rest.text + "".join(reply.text for reply in replies)
        return seen


def rpc(node, method, **params):
    return node.http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json()


def showing(canary, seen):
    return [question for question, answer in seen.items() if canary in answer]


@pytest.fixture(scope="module")
def pair(module_nodes):
    owner, other = module_nodes.mesh("alder", "birch", mirrors=1)
    return Scene(owner), owner, other


def test_every_read_tool_is_asked(pair):
    scene, _, _ = pair
    assert {name for name, tool in catalog().tools.items() if not tool.writes} <= {
        tool for tool, _ in scene.reads()
    }


def test_the_owner_shows_its_private_room_and_nothing_that_was_withdrawn(pair):
    scene, owner, _ = pair
    seen = scene.seen_from(owner)

    assert showing(PRIVATE, seen)
    assert showing(scene.archived.canary, seen)
    assert showing(RETRACTED, seen) == showing(PURGED, seen) == showing(SEALED, seen) == []


def test_a_peer_shows_none_of_them(pair):
    scene, _, other = pair
    seen = scene.seen_from(other)

    assert showing(VISIBLE, seen)
    assert showing(PRIVATE, seen) == showing(RETRACTED, seen) == showing(PURGED, seen) == []
    assert showing(SEALED, seen) == showing(scene.archived.canary, seen) == []
    assert showing("Copy the orders first.", seen), "The copy of the record that a public note cites"
    for name in scene.private.room, scene.private.matter, scene.archived.id:
        assert [question for question in showing(name, seen) if name not in question] == []


def test_no_file_holds_what_was_purged_and_no_peer_what_is_private(pair):
    scene, owner, other = pair

    def stored(node):
        return stored_bytes(node).decode("latin-1")

    assert RETRACTED in stored(owner)
    assert PURGED not in stored(owner)
    # Retracted text and sealed answers are in a mirror, hidden as they are at the owner.
    kept = (PRIVATE, PURGED, scene.private.room, scene.private.matter, scene.archived.canary)

    def mirrored_without_them():
        files = stored(other)
        return RETRACTED in files and SEALED in files and not any(text in files for text in kept)

    wait_until(mirrored_without_them, "the mirror to be level and scrubbed", ignoring=FileNotFoundError)
