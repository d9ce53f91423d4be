"""Forwarding to an owner: lost answers, an older release, a busy writer here, a private room of the same name."""

import asyncio
import threading
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from council_cluster.cluster import Cluster
from council_cluster.mesh.mesh import MeshConfig
from council_cluster.routing import remote, router
from council_node.admin.importing.operations.rooms import ImportedRoom, make_imported_room
from council_node.app import catalog, open_node
from council_node.base.errors import OutcomeUnknown, UnknownOperation
from council_node.core.caller import OPERATOR
from council_node.core.context import Context
from tests.cluster.loopback import COOKIE, until


class Faulty(router.Router):
    answers_to_lose = 0
    lacks = ""

    def __init__(self, node):
        super().__init__(node)
        cluster = Cluster(node)
        cluster.router = self
        self._answer, cluster._answer = cluster._answer, self.answer
        self.join, self.leave = cluster.join, cluster.leave

    async def answer(self, envelope, sender):
        if envelope.operation == self.lacks:
            envelope = replace(envelope, operation=f"{self.lacks} of a later release")
        answer = await self._answer(envelope, sender)
        if self.answers_to_lose and catalog().operations[envelope.operation].writes:
            self.answers_to_lose -= 1
            await asyncio.Event().wait()
        return answer

    async def run(self, tool, **arguments):
        operation = catalog().operations[tool]
        return await self.call(operation, operation.arguments(**arguments), OPERATOR)

    async def count(self, text, room_id):
        found = await self.run("get_messages", room_id=room_id)
        return sum(text in message.content for message in found.messages)


@pytest.fixture
async def pair(tmp_path, monkeypatch):
    """The owner of rooms "one" and "two", and the node that is asked, which owns "own"."""
    monkeypatch.setattr(remote, "WRITE_SECONDS", 0.3)
    owner, asked = [Faulty(await open_node(tmp_path / name, name)) for name in ("owner", "asked")]
    await owner.join(MeshConfig(COOKIE, "127.0.0.1:0"))
    await asked.join(MeshConfig(COOKIE, "127.0.0.1:0", seeds=(owner.mesh.address,)))
    for each, name in ((owner, "one"), (owner, "two"), (asked, "own")):
        await each.run("create_room", id=name)
    await until(lambda: asked.mesh.owner_of("two"))
    yield owner, asked
    for each in (asked, owner):
        await each.leave()
        await each.node.close()


async def test_a_write_whose_answer_is_lost_is_applied_once(pair, monkeypatch):
    owner, asked = pair
    post = {"room_id": "one", "author": "a", "message": "Only once."}
    owner.answers_to_lose = remote.WRITE_ATTEMPTS
    # The tool's own step, since the tool would be queued.
    with pytest.raises(OutcomeUnknown) as unknown:
        await asked.run("append_message", **post)
    request_id = unknown.value.fields["request_id"]
    assert request_id in unknown.value.message

    monkeypatch.setattr(remote, "WRITE_SECONDS", 1)
    owner.answers_to_lose = 1  # The retry gets through by itself.
    await asked.run("append_message", **post, request_id=request_id)
    assert await owner.count("Only once.", "one") == 1


async def test_one_request_id_repeats_a_whole_batch(pair, monkeypatch):
    owner, asked = pair
    batch = {"room_ids": ["own", "one", "two"], "status": "resolved", "author": "a", "message": "Closing."}
    owner.answers_to_lose = 2 * remote.WRITE_ATTEMPTS
    first, second = (await asked.run("bulk_status_update", **batch)).failures
    assert (first.code, first.message) == ("outcome_unknown", second.message)

    monkeypatch.setattr(remote, "WRITE_SECONDS", 10)
    repeated = await asked.run("bulk_status_update", **batch, request_id=first.message.split("'")[1])
    assert repeated.failures == []
    assert [await asked.count("Closing.", name) for name in batch["room_ids"]] == [1, 1, 1]


async def test_a_calls_deadline_cuts_its_retries_short(pair, monkeypatch):
    owner, asked = pair
    monkeypatch.setattr(remote, "WRITE_SECONDS", 600)
    monkeypatch.setattr(router, "WHOLE_WRITE_SECONDS", 0.3)
    owner.answers_to_lose = remote.WRITE_ATTEMPTS
    with pytest.raises(OutcomeUnknown):
        async with asyncio.timeout(30):
            await asked.run("signal_status", room_id="one", status="resolved")


async def test_an_operation_that_an_older_peer_lacks_is_reported(pair, monkeypatch):
    owner, asked = pair
    monkeypatch.setattr(remote, "WRITE_SECONDS", 10)
    owner.lacks = "signal_status"
    with pytest.raises(UnknownOperation, match=r"Node owner runs release .* Upgrade"):
        await asked.run("signal_status", room_id="one", status="resolved")
    (warning,) = asked.status().warnings
    assert "owner" in warning
    assert "signal_status" in warning
    await asked.run("post_to_room", room_id="one", author="a", message="Still here.")
    assert await asked.count("Still here.", "one") == 1


async def test_a_peer_cannot_call_a_local_step(pair):
    owner, asked = pair
    room = ImportedRoom(origin=b"origin", name="made", visibility="public", columns={})
    with pytest.raises(UnknownOperation):
        await asked.route(
            Context(asked.node, asked, OPERATOR), make_imported_room, room, owner.node.identity.id
        )


@asynccontextmanager
async def writer_held(router):
    begun, release = threading.Event(), threading.Event()
    holding = asyncio.create_task(router.node.store.write(lambda tx: (begun.set(), release.wait())))
    try:
        await until(begun.is_set)
        async with asyncio.timeout(30):  # Only so that a failure does not hang.
            yield
        assert not holding.done()
    finally:
        release.set()
        await holding


async def test_writes_to_a_peers_room_and_message_do_not_wait_for_the_local_writer(pair, monkeypatch):
    owner, asked = pair
    monkeypatch.setattr(remote, "WRITE_SECONDS", 10)
    async with writer_held(asked):
        posted = await asked.run("post_to_room", room_id="one", author="a", message="First.")
        await asked.run("update_message", message_id=posted.message_id, author="a", content="Second.")
        await asked.run("post_to_room", room_id="#one", author="a", message="Third.", reply_to=posted.handle)
    assert [await owner.count(text, "one") for text in ("Second.", "Third.")] == [1, 1]


async def test_a_private_room_hides_a_peers_even_from_a_repeat_of_its_deletion(pair, monkeypatch):
    owner, asked = pair
    monkeypatch.setattr(remote, "WRITE_SECONDS", 10)
    await asked.run("create_room", id="plan", visibility="private")
    await owner.run("create_room", id="plan")
    await until(lambda: asked.mesh.owner_of("plan"))
    await asked.run("post_to_room", room_id="plan", author="a", message="Secret.")
    assert [await each.count("Secret.", "plan") for each in (asked, owner)] == [1, 0]

    await owner.run("post_to_room", room_id="plan", author="a", message="Public.")
    for _ in range(2):
        await asked.run("delete_room", room_id="plan", request_id="once")
    assert await asked.count("Public.", "plan") == 1
