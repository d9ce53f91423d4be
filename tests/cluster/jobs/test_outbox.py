"""Posts to a room whose owner is away, between two nodes in this process."""

import asyncio

import pytest

from council_cluster.jobs.outbox import sender
from council_cluster.mesh.mesh import MeshConfig
from council_cluster.routing import remote
from council_node.app import catalog, open_node
from council_node.base import limits
from council_node.base.errors import Conflict, Forbidden, OutboxFull, OwnerUnreachable, RoomNotFound
from council_node.core.caller import OPERATOR, SYSTEM, Caller, Grants, Introduction
from council_node.core.scrubbing import scrub
from tests.cluster.loopback import COOKIE, until
from tests.cluster.routing.test_remote import Faulty


class Side(Faulty):
    async def run(self, tool, caller=OPERATOR, /, **arguments):
        operation = catalog().operations[tool]
        return await self.call(operation, operation.arguments(**arguments), caller)

    async def post(self, message, caller=OPERATOR, **more):
        return await self.run(
            "post_to_room", caller, **{"room_id": "plan", "author": "ada"} | more, message=message
        )

    async def messages(self):
        return (await self.run("read_transcript", room_id="plan")).transcripts[0].messages

    async def meet(self, other):
        await self.join(MeshConfig(COOKIE, "127.0.0.1:0", seeds=(other.mesh.address,)))

    async def emptied(self):
        await until(lambda: self.node.health.latest.outbox_depth == 0)

    def files_hold(self, text):
        return any(
            text.encode() in it.read_bytes()
            for it in self.node.store.folder.glob(f"{self.node.store.path.name}*")
        )


@pytest.fixture
async def pair(tmp_path, monkeypatch):
    """The owner of the room "plan", and the node that is asked."""
    monkeypatch.setattr(sender, "MISSING_SECONDS", 0.05)
    monkeypatch.setattr(sender, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(remote, "RETRY_PAUSE", 0.01)
    owner, asked = [Side(await open_node(tmp_path / name, name)) for name in ("owner", "asked")]
    await asked.join(MeshConfig(COOKIE, "127.0.0.1:0"))
    await owner.meet(asked)
    await owner.run("create_room", id="plan", project="api")
    await until(lambda: asked.mesh.owner_of("plan"))
    yield owner, asked
    for each in (asked, owner):
        await each.leave()
        await each.node.close()


def agent(**grants):
    return Caller(role="agent", name="ada", grants=Grants(**grants))


async def test_posts_arrive_in_order_and_once_under_the_ids_that_were_promised(pair):
    owner, asked = pair
    applied = await asked.post("Before.", request_id="0")
    await owner.leave()
    repeated = await asked.post("Before.", request_id="0")
    first = await asked.post("Question.", request_id="1")
    assert await asked.post("Question.", request_id="1") == first
    with pytest.raises(Conflict, match="request_id"):
        await asked.post("Another question.", request_id="1")
    second = await asked.post("Answer zebra.", room_id="#plan", author="bob", reply_to=first.handle)
    assert (applied.queued, first.queued, repeated.message_id) == (False, True, applied.message_id)
    assert asked.node.health.latest.outbox_depth == 3
    with pytest.raises(OwnerUnreachable) as unreachable:
        await asked.messages()
    assert unreachable.value.fields["pending"][-1]["text"] == "Answer zebra."
    with pytest.raises(OwnerUnreachable):
        await asked.run("claim", room_id="plan", author="ada", task="Anything")

    assert asked.files_hold("zebra")
    await owner.meet(asked)
    last = await asked.post("Behind them.")
    await asked.emptied()
    stored = await owner.messages()
    assert [it.id for it in stored] == [it.message_id for it in (applied, first, second, last)]
    assert stored[2].reply_to.id == first.message_id
    assert await scrub(asked.node.store)
    assert not asked.files_hold("zebra")


async def test_a_reply_to_a_post_that_was_queued_reaches_its_session(pair):
    owner, asked = pair
    writer, sibling = (OPERATOR.model_copy(update={"introduction": Introduction(id=it)}) for it in "ab")
    await asked.post("Before.", sibling)
    await owner.leave()
    queued = await asked.post("Later.", writer)
    await owner.meet(asked)
    await asked.emptied()
    await owner.post("Yes.", author="bob", reply_to=queued.message_id)

    await until(lambda: asked.mesh.is_alive(owner.node.identity.id))
    assert [(await asked.run("check_inbox", it, author="ada")).count for it in (sibling, writer)] == [0, 1]


async def test_a_post_to_a_deleted_room_comes_back_whole_and_not_to_its_namesake(pair):
    owner, asked = pair
    await owner.leave()
    text = "".join(f"zebra {number}\n" for number in range(500))
    queued = await asked.post(text)
    await owner.run("delete_room", room_id="plan")
    await owner.run("create_room", id="plan")
    waiting = asyncio.create_task(asked.run("check_inbox", author="Ada", wait_seconds=30))
    await owner.meet(asked)

    inbox = await waiting
    assert "".join(item.text for item in inbox.items) == text
    assert {(item.id, item.reason) for item in inbox.items} == {(queued.message_id, "undelivered")}
    assert "deleted" in inbox.items[0].returned.problem
    assert await owner.messages() == []
    assert (await asked.run("check_inbox", author="bob")).items == []
    assert (await asked.run("check_inbox", agent(rooms=["other"]), author="ada")).items == []
    assert len((await asked.run("get_news", reader="ada")).returned) == len(inbox.items)
    assert (await asked.run("get_news", Caller(role="agent", name="bob"), reader="ada")).returned == []
    await until(lambda: owner.mesh.is_alive(asked.node.identity.id))
    assert (await owner.run("check_inbox", author="ada")).items == inbox.items
    assert (await owner.run("check_inbox", author="ada", ack=inbox.cursor)).items == []
    assert await scrub(asked.node.store)
    assert not asked.files_hold("zebra")


async def test_a_key_is_checked_when_a_post_is_queued_and_when_it_is_delivered(pair):
    owner, asked = pair
    key = await asked.run("add_key", name="ada")
    ada = await asked.node.keyring.authenticate(key.key)
    await owner.leave()
    with pytest.raises(RoomNotFound):
        await asked.post("Out of reach.", agent(rooms=["other"]))
    # With no mirror, nothing says which project the room is in.
    with pytest.raises(OwnerUnreachable):
        await asked.post("Maybe in reach.", agent(projects=["api"]))
    with pytest.raises(Forbidden):
        await asked.post("Not my name.", ada, author="bob")
    await asked.post("Revoked since.", ada)
    await asked.post("Not held up.", author="bob")
    await asked.run("revoke_key", name="ada")

    await owner.meet(asked)
    await asked.emptied()
    assert [it.content for it in await owner.messages()] == ["Not held up."]
    (item,) = (await asked.run("check_inbox", author="ada")).items
    assert item.text == "Revoked since."
    assert "revoked" in item.returned.problem


@pytest.mark.parametrize(("limit", "value"), [("OUTBOX_POSTS", 2), ("OUTBOX_BYTES", 2500)])
async def test_a_full_outbox_refuses_and_keeps_what_it_has(pair, monkeypatch, limit, value):
    owner, asked = pair
    monkeypatch.setattr(limits, limit, value)
    await owner.leave()
    for letter in "ab":
        await asked.post(letter * 1000, request_id=letter)
    with pytest.raises(OutboxFull, match="not stored"):
        await asked.post("c" * 1000)
    assert (await asked.post("b" * 1000, request_id="b")).queued
    assert asked.node.health.latest.outbox_depth == 2


@pytest.mark.slow
async def test_a_post_whose_answer_was_lost_is_not_doubled_once_its_request_is_forgotten(pair, monkeypatch):
    owner, asked = pair
    monkeypatch.setattr(remote, "WRITE_SECONDS", 0.3)
    owner.answers_to_lose = 1000
    posted = await asked.post("Only once.")
    assert posted.queued
    (transcript,) = (await asked.run("read_transcript", room_id="plan")).transcripts
    assert ([it.id for it in transcript.messages], transcript.pending) == ([posted.message_id], [])

    await owner.node.write(SYSTEM, lambda tx: (tx.execute("DELETE FROM requests"), tx.emit("test")))
    owner.answers_to_lose = 0
    await asked.emptied()
    assert [it.id for it in await owner.messages()] == [posted.message_id]


@pytest.mark.slow
async def test_a_request_id_that_the_owner_knows_for_another_post_loses_no_text(pair):
    owner, asked = pair
    await asked.post("First use.", request_id="1")
    await owner.leave()
    await asked.post("Second use.", request_id="1")
    await owner.meet(asked)
    await asked.emptied()
    assert [it.content for it in await owner.messages()] == ["First use."]
    assert [it.text for it in (await asked.run("check_inbox", author="ada")).items] == ["Second use."]


@pytest.mark.slow
async def test_a_post_follows_its_room_to_another_name(pair):
    owner, asked = pair
    await owner.leave()
    queued = await asked.post("For the first plan.")

    def rename(tx):
        tx.execute("UPDATE rooms SET id = 'plan-owner'")
        tx.emit("room.relisted", tx.value("SELECT uid FROM rooms"))

    await owner.node.write(SYSTEM, rename)
    await owner.run("create_room", id="plan")
    await owner.meet(asked)
    await asked.emptied()
    assert await owner.messages() == []
    (message,) = (await owner.run("get_messages", room_id="plan-owner")).messages
    assert message.id == queued.message_id
