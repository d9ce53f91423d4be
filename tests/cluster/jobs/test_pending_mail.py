"""Mail in a room whose owner is away, on whole nodes in simulated time."""

import asyncio

import pytest

from council_node.base import limits
from council_node.base.errors import HubError
from council_node.core.caller import OPERATOR, SYSTEM, Caller, Grants, Introduction
from council_node.features.inbox.audience import PENDING_WAKES
from council_node.store.folder import DATABASE_FILE
from tests.cluster.whole_nodes import Cluster
from tests.support.disks import select


def session(id):
    return OPERATOR.model_copy(update={"introduction": Introduction(id=id, name=id)})


async def post(host, author, message, caller=OPERATOR, **more):
    return await host.call("post_to_room", caller, room_id="plan", author=author, message=message, **more)


async def mail(host, author, caller=OPERATOR, **more):
    inbox = await host.call("check_inbox", caller, author=author, **more)
    return [it.text for it in inbox.items]


async def acknowledge(host, author, caller=OPERATOR, **more):
    """Return what was waiting."""
    inbox = await host.call("check_inbox", caller, author=author, **more)
    assert await mail(host, author, caller, ack=inbox.cursor, **more) == []
    return [it.text for it in inbox.items]


async def close(laptop):
    await asyncio.sleep(5)  # For the mirrors.
    laptop.crash()
    await asyncio.sleep(20)


async def emptied(cluster, *hosts):
    await cluster.until(lambda: [str(it) for it in hosts if it.router.node.health.latest.outbox_depth], 60)


async def transcript(host):
    return (await host.call("read_transcript", room_id="plan")).transcripts[0]


def test_mail_is_read_and_answered_on_every_node_and_comes_once(tmp_path):
    async def story(cluster):
        laptop, a, b = cluster.hosts
        await laptop.call("create_room", id="plan", project="api")
        old = await post(laptop, "ann", "@bob @cy @dee Old.")
        before = await b.call("check_inbox", author="cy")
        await close(laptop)

        assert await mail(b, "cy", ack=before.cursor) == []
        assert await acknowledge(b, "bob") == ["@bob @cy @dee Old."]
        assert await mail(a, "bob") == await mail(a, "cy") == []

        waiting = asyncio.create_task(b.call("check_inbox", author="bob", wait_seconds=30))
        await asyncio.sleep(3)
        asked = await post(a, "ann", "@bob @eve Ready?")
        woken = await asyncio.wait_for(waiting, 1)
        assert [(it.id, it.pending) for it in woken.items] == [(asked.message_id, True)]
        assert await mail(b, "bob", ack=woken.cursor) == []
        await post(b, "bob", "Yes.", reply_to=asked.handle)
        await post(b, "bob", "Seen.", reply_to=old.handle)
        assert await acknowledge(a, "ann") == ["Yes.", "Seen."]
        for host in a, b:
            assert [it.text for it in (await transcript(host)).pending] == [
                "@bob @eve Ready?",
                "Yes.",
                "Seen.",
            ]
        for grants, count in (Grants(projects=["api"]), 1), (Grants(projects=["web"]), 0):
            assert len(await mail(b, "eve", Caller(role="agent", name="eve", grants=grants))) == count
        assert len(await acknowledge(a, "fay", room_ids=["plan"])) == 4

        # The acknowledgement and the reply reach the owner before the post does.
        a.crash()
        await b.boot()
        await laptop.boot()
        await asyncio.sleep(20)
        await a.boot()
        await emptied(cluster, a, b)
        stored = (await transcript(laptop)).messages
        assert [it.content for it in stored[1:]] == ["@bob @eve Ready?", "Yes.", "Seen."]
        assert stored[2].reply_to.id == asked.message_id
        for author in "ann", "bob", "cy":
            assert await mail(laptop, author) == []
        assert await mail(laptop, "fay", room_ids=["plan"]) == []
        assert await mail(laptop, "dee") == ["@bob @cy @dee Old."]
        assert await mail(laptop, "eve") == ["@bob @eve Ready?"]

    Cluster(tmp_path, 3, seed=1).run(story)


def test_sessions_get_their_own_pending_mail_and_an_adoption_repeats_none(tmp_path):
    one, two = session("one"), session("two")

    async def story(cluster):
        laptop, a, b = cluster.hosts
        await laptop.call("create_room", id="plan")
        await post(laptop, "ann", "@bob Anyone.")
        await close(laptop)

        assert await mail(b, "bob", two, peek=True) == ["@bob Anyone."]
        assert await acknowledge(b, "bob", one) == ["@bob Anyone."]
        assert await mail(b, "bob", two) == []
        await post(a, "ann", "@bob/two First.")
        mark = (await b.call("check_inbox", two, author="bob", peek=True)).newest
        hook = asyncio.create_task(mail(b, "bob", two, peek=True, since=mark, wait_seconds=30))
        await asyncio.sleep(3)
        await post(a, "ann", "@bob/two Second.")
        assert await asyncio.wait_for(hook, 1) == ["@bob/two Second."]
        assert await mail(b, "bob", one) == []
        assert await acknowledge(b, "bob", two) == ["@bob/two First.", "@bob/two Second."]
        await post(a, "ann", "@bob/one Unread.")

        (adopted,) = (await a.call("adopt_node", node="n0")).rooms
        await emptied(cluster, a, b)
        assert await mail(b, "bob", two) == []
        assert await mail(b, "bob", one) == ["@bob/one Unread."]

        # Posts go on waking agents only for as long as a person joins in.
        owner, left = (a, b) if adopted.node == a.name else (b, a)
        await close(owner)
        for _ in range(PENDING_WAKES):
            assert not (await post(left, "ann", "@cy Again.")).silenced
        assert (await post(left, "ann", "@cy Too many.")).silenced
        assert await acknowledge(left, "cy") == ["@cy Again."] * PENDING_WAKES
        await post(left, "dana", "Go on.", by_person=True)
        await post(left, "ann", "@cy Once more.")
        assert await mail(left, "cy") == ["@cy Once more."]

    Cluster(tmp_path, 3, seed=2).run(story)


def test_a_queued_question_reaches_its_person_on_every_node_and_keeps_its_id(tmp_path):
    dana = OPERATOR.model_copy(update={"person": "dana"})

    async def story(cluster):
        laptop, a, b = cluster.hosts
        await laptop.call("create_room", id="plan")
        await close(laptop)
        first = await a.call("ask_person", room_id="plan", author="ann", question="Merge it?")
        assert (await b.call("answer_question", dana, question_id=first.handle, answer="Yes")).queued
        await a.call("ask_person", room_id="plan", author="ann", question="Ship it?")

        queued, _ = (await b.call("list_needs", dana)).items
        assert (queued.text, queued.pending) == ("Ship it?", True)
        outsider = Caller(role="agent", name="eve", grants=Grants(rooms=["other"]))
        assert (await b.call("list_needs", outsider)).items == []

        await laptop.boot()
        await emptied(cluster, a, b)
        assert await mail(a, "ann") == ["Yes"]
        assert [(it.id, it.pending) for it in (await b.call("list_needs", dana)).items] == [
            (queued.id, False)
        ]

    Cluster(tmp_path, 3, seed=3).run(story)


def test_mentions_dismissals_and_read_marks_count_at_once_and_last(tmp_path, monkeypatch):
    dana = OPERATOR.model_copy(update={"person": "dana"})

    async def needs(host):
        return {it.text: it.id for it in (await host.call("list_needs", dana)).items}

    async def unread(host):
        return [it.new_messages for it in (await host.call("get_digest", unread_only=True, agent="bo")).rooms]

    async def story(cluster):
        laptop, a, b = cluster.hosts
        await laptop.call("create_room", id="plan")
        first = await post(laptop, "dana", "Begin.", dana, by_person=True)
        await post(laptop, "ann", "@dana Old.")
        last = await post(laptop, "ann", "@dana Slip.")
        await close(laptop)

        await post(a, "ann", "@human Anyone?")
        await post(a, "ann", "Begun.", reply_to=first.handle)
        await post(a, "ann", "@dana New.")
        await post(a, "ann", "@everyone @eve Not hers.")
        listed = await needs(b)
        assert listed.keys() == {"@dana Old.", "@dana Slip.", "@human Anyone?", "Begun.", "@dana New."}
        ids = [listed.pop("@dana Old."), listed.pop("@dana New."), listed["@dana Slip."]]
        assert sorted((await b.call("dismiss_needs", dana, ids=ids)).dismissed) == sorted(ids)
        assert (await a.call("dismiss_needs", dana, ids=ids[2:], restore=True)).restored == ids[2:]
        assert await needs(a) == await needs(b) == listed

        marked = await b.call("mark_read", room_id="plan", agent="bo", cursor=first.handle)
        assert (marked.queued, marked.unread, await unread(b)) == (True, 2, [2])
        await b.call("mark_read", room_id="plan", agent="bo", cursor=last.handle)
        assert await unread(b) == []
        monkeypatch.setattr(limits, "OUTBOX_POSTS", 1)
        assert (await post(b, "bo", "Bookkeeping takes no place of mine.")).queued

        await laptop.boot()
        await emptied(cluster, a, b)
        assert await needs(laptop) == listed
        assert await unread(laptop) == [5]

    Cluster(tmp_path, 3, seed=4).run(story)


def test_a_read_mark_waits_for_a_post_whose_node_was_out_of_reach(tmp_path):
    async def story(cluster):
        laptop, a, b = cluster.hosts
        await laptop.call("create_room", id="plan")
        await close(laptop)
        cluster.network.cuts = {(a.name, b.name), (b.name, a.name)}
        queued = await post(a, "ann", "Late.")
        await b.call("mark_read", room_id="plan", agent="bo", cursor=queued.message_id)
        cluster.network.cuts = {(a.name, laptop.name), (laptop.name, a.name)}
        await asyncio.sleep(10)
        await laptop.boot()
        await asyncio.sleep(10)
        cluster.network.cuts.clear()
        await asyncio.sleep(15)
        assert select(laptop.folder / DATABASE_FILE, "SELECT agent, seq FROM read_cursors") == [("bo", 1)]

    Cluster(tmp_path, 3, seed=0).run(story)


def test_what_arrived_is_not_applied_again_once_its_request_id_is_forgotten(tmp_path):
    async def story(cluster):
        laptop, a = cluster.hosts
        await laptop.call("create_room", id="plan")
        old = await post(laptop, "ann", "Old.")
        await asyncio.sleep(5)
        calls = {
            "add_task": {"room_id": "plan", "title": "Once"},
            "react_to_message": {"message_id": old.handle, "emoji": "👍"},
        }
        cluster.network.cuts |= {(laptop.name, a.name), (a.name, laptop.name)}
        for tool, arguments in calls.items():
            # As if the owner had taken the call, and its answer had been lost.
            await laptop.call(tool, **arguments, author="bo", request_id=tool)
            assert (await a.call(tool, **arguments, author="bo", request_id=tool)).queued
        await laptop.router.node.database.write(SYSTEM, lambda tx: tx.execute("DELETE FROM requests"))
        cluster.network.cuts.clear()
        await emptied(cluster, a)
        assert len((await laptop.call("list_tasks", room_id="plan")).tasks) == 1
        assert (await transcript(laptop)).messages[0].reactions == {"👍": ["bo"]}
        assert await mail(a, "bo") == []

    Cluster(tmp_path, 2, seed=5).run(story)


def test_a_pending_post_is_read_by_its_id_and_with_its_room_by_those_who_may(tmp_path):
    async def story(cluster):
        laptop, server, other = cluster.hosts
        await laptop.call("create_room", id="plan", project="shop")
        first = await post(laptop, "ann", "First.")
        await close(laptop)
        text = "Long. " * 1000 + "End."
        queued = await post(server, "ann", text)
        asked = {"message_ids": [first.handle, queued.handle, "0123abcd"]}
        for host in server, other:
            found = await host.call("get_messages", **asked)
            assert [it.content for it in found.messages] == ["First."]
            assert [it.text for it in found.pending] == [text]
            assert [it.item for it in found.failures] == ["0123abcd"]
            for reading in (
                await host.call("get_messages", room_id="plan", after_id=first.handle),
                await host.call("get_messages", room_id="plan", after_id=queued.handle),
                *(await host.call("read_transcript", room_id="plan", after_id=queued.handle)).transcripts,
                await host.call("get_or_create_room", id="plan"),
            ):
                assert [it.id for it in reading.pending] == [queued.message_id]
            for grants, seen in [
                ({"projects": ["shop"]}, 1),
                ({"projects": ["x"]}, 0),
                ({"rooms": ["x"]}, 0),
            ]:
                key = await host.call("add_key", name=f"k{host.name}{seen}{next(iter(grants))}", **grants)
                caller = await host.router.node.keyring.authenticate(key.key)
                assert len((await host.call("get_messages", caller, **asked)).pending) == seen

    Cluster(tmp_path, 3, seed=1).run(story)


def test_what_is_queued_is_said_to_be_and_then_comes_once(tmp_path):
    async def story(cluster):
        laptop, server, other = cluster.hosts
        dana = OPERATOR.model_copy(update={"person": "dana"})
        await laptop.call("create_room", id="plan", project="shop")
        await post(laptop, "ann", "@dana Look.")
        huddle = await laptop.call(
            "huddle_create", purpose="Plan", orchestrator={"id": "a", "displayName": "A"}, seats=[]
        )
        at = {"huddleId": huddle.huddle_id}
        first = await laptop.call("huddle_post", **at, body="First.")
        await close(laptop)
        said = await server.call("huddle_post", **at, body="Queued.")
        queued = await post(server, "ann", "@Bob Ready?")
        task = await server.call("add_task", room_id="plan", author="ann", title="Ship")
        poll = at | {"since": first.posted_at.isoformat()}
        for host in server, other:
            read = await host.call("huddle_read", **poll)
            assert (read.messages, [it.id for it in read.pending]) == ([], [said.message_id])
            found = await host.call("get_mentions", author="bob")
            assert (found.mentions, [it.id for it in found.pending]) == ([], [queued.message_id])
            assert not (await host.call("get_mentions", author="cy")).pending
            stranger = Caller(role="agent", name="bob", grants=Grants(projects=["web"]))
            assert not (await host.call("get_mentions", stranger, author="bob")).pending
            for tool, arguments in {
                "update_message": {"message_id": queued.handle, "content": "New.", "author": "ann"},
                "take_task": {"task_id": task.task_id, "author": "bob"},
                "update_task": {"task_id": task.task_id, "author": "ann", "state": "dropped"},
                "list_tasks": {"task_id": task.task_id},
            }.items():
                with pytest.raises(HubError, match=f"still queued .* node {laptop.name}, which is away"):
                    await host.call(tool, **arguments)
        [need] = (await server.call("list_needs", dana)).items
        assert (await server.call("dismiss_needs", dana, ids=[need.id])).queued

        await laptop.boot()
        await emptied(cluster, server)
        await asyncio.sleep(20)
        read = await other.call("huddle_read", **poll)
        assert ([it.id for it in read.messages], read.pending) == ([said.message_id], None)
        found = await other.call("get_mentions", author="bob")
        assert ([it.id for it in found.mentions], found.pending) == ([queued.message_id], [])

    Cluster(tmp_path, 3, seed=1).run(story)


def test_a_queued_huddle_post_wakes_its_addressees_once(tmp_path):
    async def story(cluster):
        laptop, server = cluster.hosts
        seats = [{"id": "bo", "displayName": "Bo"}]
        huddle = await laptop.call(
            "huddle_create", purpose="Plan", orchestrator={"id": "lead", "displayName": "L"}, seats=seats
        )
        await close(laptop)
        for body in "@all Begin.", "@orchestrator Noted.":
            await server.call("huddle_post", huddleId=huddle.huddle_id, body=body)
        assert len((await server.call("get_mentions", author="lead")).pending) == 1
        assert await acknowledge(server, "bo") == ["@all Begin."]
        assert await acknowledge(server, "lead") == ["@orchestrator Noted."]
        await laptop.boot()
        await emptied(cluster, server)
        assert await mail(server, "bo") == await mail(server, "lead") == []

    Cluster(tmp_path, 2, seed=1).run(story)


def test_a_read_mark_waits_for_a_node_that_is_away_and_holds_nothing_up(tmp_path):
    async def story(cluster):
        laptop, a, b = cluster.hosts
        await laptop.call("create_room", id="plan")
        await close(laptop)
        late = await post(a, "ann", "Late.")
        await close(a)
        await b.call("mark_read", room_id="plan", agent="bo", cursor=late.message_id)
        await b.call("mark_read", room_id="plan", agent="cy", cursor="0badc0de")
        await post(b, "bo", "Behind.")
        await laptop.boot()
        await asyncio.sleep(60)
        assert not (await post(b, "bo", "Direct.")).queued
        await a.boot()
        await emptied(cluster, a, b)
        assert select(laptop.folder / DATABASE_FILE, "SELECT agent, seq FROM read_cursors") == [("bo", 3)]

    Cluster(tmp_path, 3, seed=0).run(story)
