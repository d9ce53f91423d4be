"""What each call does while the owner of its room is away, frozen or merely slow, on simulated nodes."""

import asyncio
import re
import time

import pytest

from council_node.app import catalog
from council_node.base.errors import Conflict, Forbidden, HubError, OutcomeUnknown, OwnerUnreachable
from council_node.core.caller import OPERATOR
from tests.cluster import whole_nodes
from tests.cluster.whole_nodes import Cluster
from tests.support import world
from tests.support.disks import unsettled
from tests.support.world import MATTER, ROOM, examples, map_text

NOTE = {"matter": MATTER, "kind": "memory", "topic": "Order", "body": "In steps.", "author": "bo"}


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Plays a story on the owner of the samples and two other nodes. `ids` has the samples' real ids."""

    def run(story, mirrors=2, *, unlisted=False):
        async def with_samples(cluster):
            if unlisted:  # The others never hear of the samples.
                await settled(cluster)
                freeze(cluster, cluster.hosts[0])
                await asyncio.sleep(30)
            ids = await make_samples(cluster.hosts[0])
            if not unlisted:
                await settled(cluster)
            await story(cluster, ids, *cluster.hosts)

        monkeypatch.setattr(whole_nodes, "MIRRORS", mirrors)
        Cluster(tmp_path, 3, seed=1).run(with_samples)

    return run


async def make_samples(owner):
    for room in ROOM, world.SECOND_ROOM:
        await owner.call("create_room", id=room, project=world.PROJECT)
    await owner.call("archive_room", room_id=world.SECOND_ROOM)
    for matter in MATTER, world.SECOND_MATTER:
        await owner.call("create_matter", name=matter, description="A sample.")
        await owner.call("update_matter", matter=matter, visibility="public")
    for room in world.DEBATE, world.ENDED_DEBATE:
        seats = {"participants": ["claude", "codex"], "chair": "gemini", "round_seconds": 86_400}
        await owner.call("start_debate", room_id=room, question="Which?", **seats)
    said = {"room_id": ROOM, "author": "claude"}
    thought, review = [(await owner.call("post_to_room", **said, message=it)).message_id for it in "ab"]
    huddle = {"purpose": "Review", "orchestrator": {"id": "lead"}, "seats": [{"id": "critic"}]}
    return {
        world.THOUGHT: thought[:8],
        world.REVIEW: review[:8],
        world.LINK: (
            await owner.call("link_messages", from_id=review, to_id=thought, relation="refines")
        ).link_id,
        world.CLAIM: (await owner.call("claim", room_id=ROOM, author="codex", task="sessions")).claim_id,
        world.TASK: (await owner.call("add_task", **said, title="A task")).task_id[:8],
        world.QUESTION: (await owner.call("ask_person", **said, question="Drop it?")).handle,
        world.TURN: (await owner.call("next_turn", author="claude", room_id=world.DEBATE)).turn_id,
        world.HUDDLE: str((await owner.call("huddle_create", **huddle)).huddle_id),
    }


def settled(cluster):
    folders = [host.folder for host in cluster.hosts]
    return cluster.until(lambda: cluster.strangers() + unsettled(folders, whole_nodes.MIRRORS), 90)


def freeze(cluster, host, *, only_to=None):
    """Its peers hear nothing from it, and no refusal either."""
    for other in [only_to] if only_to else cluster.hosts:
        cluster.network.cuts |= {(host.name, other.name), (other.name, host.name)}


async def person(host, name):
    key = await host.call("add_key", name=name, person=True)
    return (await host.router.node.keyring.authenticate(key.key)).model_copy(update={"person": name})


MISSING = re.compile(r"not.found|does not exist|there is no|\bno such|\bhas no\b|No room has", re.IGNORECASE)
# The parameters by which a tool can name something that a room's owner keeps.
OWNED = re.compile(
    r"(room|message|task|claim|question|turn|link|huddle|notebook|from|to)_ids?|ids|matter|source"
)
# Its `source` is no matter.
NOT_OF_THE_OWNERS = {"register_skill"}
MORE = [
    ("dismiss_needs", {"ids": ["3fa85f6457b2"]}),
    ("dismiss_needs", {"ids": ["3fa85f6457b2"], "restore": True}),
    ("read_notebook", {"notebook_id": world.NOTEBOOK}),
    ("query_skills_registry", {"name": "made-while-apart"}),
    ("list_conversations", {"matter": MATTER}),
    ("check_room_health", {"room_id": ROOM}),
    ("search_context", {"query": "steps", "matter": MATTER}),
    ("start_debate", {"room_id": ROOM, "question": "Which?", "participants": ["a", "b"], "chair": "c"}),
]
CREATES = {"create_room", "get_or_create_room", "start_debate"}
DANA = OPERATOR.model_copy(update={"person": "dana"})
QUEUED = {"post_to_room", "remember", "ask_person", "add_task", "mark_read"}
QUEUED_WITH_A_MIRROR = {"huddle_post", "react_to_message", "answer_question"}


@pytest.mark.parametrize(("mirrors", "unlisted"), [(0, False), (2, False), (0, True)])
def test_no_tool_takes_what_is_away_for_missing(play, mirrors, unlisted):
    async def story(cluster, ids, owner, asked, _):
        def real(text):
            for sample, id in ids.items():
                text = text.replace(sample, id)
            return text

        await owner.leave()
        if not unlisted:
            await asked.call(
                "edit_notebook", notebook_id=world.NOTEBOOK, action="create", project=world.PROJECT
            )
        wrong, queued, tried = {}, set(), set()
        calls = [it for it in examples() if world.names_a_sample(it[2]) or world.HUDDLE in repr(it[2])]
        for label, tool, example in calls + [(name, catalog().tools[name], it) for name, it in MORE]:
            tried.add(tool.name)
            if unlisted and tool.name in CREATES:
                continue
            given = map_text(real, dict(example)) | ({"wait_seconds": 0} if "wait_seconds" in example else {})
            given |= {"to_node": asked.name} if "to_node" in example else {}
            try:
                result = await asked.call(tool.name, DANA, **given)
            except HubError as error:
                said = f"{error.code}: {error.message}"
                if MISSING.search(said) or owner.name not in said:
                    wrong[label] = said
                if (
                    tool.writes
                    and isinstance(error, OwnerUnreachable)
                    and not (unlisted or "council adopt" in said)
                ):
                    wrong[label] = said
            else:
                if MISSING.search(said := result.model_dump_json()):
                    wrong[label] = said
                if getattr(result, "queued", False):
                    queued.add(tool.name)
        naming = [
            it for it in catalog().tools.values() if any(map(OWNED.fullmatch, it.arguments.model_fields))
        ]
        assert {it.name for it in naming} - tried == NOT_OF_THE_OWNERS
        assert not wrong, "\n".join(map(str, wrong.items()))
        assert queued == (set() if unlisted else QUEUED | (QUEUED_WITH_A_MIRROR if mirrors else set()))

    play(story, mirrors, unlisted=unlisted)


def test_additions_arrive_in_order_under_the_ids_that_were_promised(play):
    async def story(cluster, ids, owner, asked, other):
        ada, bo, cy = await person(asked, "ada"), await person(other, "eve"), await person(asked, "cy")
        await settled(cluster)
        owner.crash()
        said = {"room_id": ROOM, "author": "bo"}
        note = await asked.call("remember", **NOTE)
        post = await asked.call("post_to_room", **said, message="First.")
        reaction = await asked.call("react_to_message", message_id=post.handle, emoji="👍", author="bo")
        question = await asked.call("ask_person", **said, question="Go?", options=["Yes", "No"])
        answer = await asked.call("answer_question", ada, question_id=question.handle, answer="2")
        first = await asked.call("add_task", **said, title="First", request_id="1")
        assert await asked.call("add_task", **said, title="First", request_id="1") == first
        second = await asked.call("add_task", **said, title="Second", after=[first.task_id])
        await asked.call("add_task", cy, room_id=ROOM, author="cy", title="Revoked since")
        await asked.call("revoke_key", name="cy")
        assert all(it.queued for it in (note, post, reaction, question, answer, first, second))
        [transcript] = (await asked.call("read_transcript", room_id=ROOM)).transcripts
        types = [it.message_type for it in transcript.pending]
        assert types == ["message", "reaction", "question", "unconfirmed", "task", "task", "task"]

        rivals = {"ada": asked, "eve": other}
        for caller, host in zip((ada, bo), rivals.values(), strict=True):
            await host.call(
                "answer_question", caller, question_id=ids[world.QUESTION], answer=f"@claude {host}"
            )
        await asyncio.sleep(2)
        assert ROOM not in {it.room_id for it in (await asked.call("check_inbox", author="claude")).items}
        assert (await asked.call("list_questions", question_id=ids[world.QUESTION])).questions[
            0
        ].state == "open"

        await asked.boot()
        await owner.boot()
        await settled(cluster)
        assert [it.id for it in (await owner.call("read_notes", matter=MATTER)).notes] == [note.note_id]
        messages = (await owner.call("get_messages", room_id=ROOM, after_id=ids[world.QUESTION])).messages
        promised = [post.message_id, question.question_id, answer.message_id]
        assert [it.id for it in messages if it.id in promised] == promised
        assert next(it for it in messages if it.id == post.message_id).reactions == {"👍": ["bo"]}
        [closed] = (await owner.call("list_questions", question_id=question.question_id)).questions
        assert (closed.answer, closed.answered_by) == ("No", "ada")
        tasks = (await owner.call("list_tasks", room_id=ROOM)).tasks[1:]
        assert [(it.id, it.state) for it in tasks] == [(first.task_id, "ready"), (second.task_id, "blocked")]
        assert "revoked" in (await asked.call("check_inbox", author="cy")).items[0].returned.problem

        [contested] = (await owner.call("list_questions", question_id=ids[world.QUESTION])).questions
        [loser] = rivals.keys() - {contested.answered_by}
        [back] = (await owner.call("check_inbox", author=loser)).items
        assert "the first answer stands" in back.returned.problem
        assert back.text.endswith(f"@claude {rivals[loser]}")

    play(story)


@pytest.mark.slow
def test_an_answer_that_a_mirror_shows_to_be_in_vain_is_refused(play):
    async def story(cluster, ids, owner, asked, _):
        ada, eve = await person(owner, "ada"), await person(asked, "eve")
        await owner.call("answer_question", ada, question_id=ids[world.QUESTION], answer="Yes")
        adas = await owner.call("ask_person", room_id=ROOM, author="bo", question="Go?", to="ada")
        await settled(cluster)
        await owner.leave()
        with pytest.raises(Conflict, match="first answer stands"):
            await asked.call("answer_question", eve, question_id=ids[world.QUESTION], answer="No")
        with pytest.raises(Forbidden, match="is for 'ada'"):
            await asked.call("answer_question", eve, question_id=adas.handle, answer="No")

    play(story)


@pytest.mark.slow
def test_a_frozen_owner_costs_under_three_seconds_and_a_write_that_arrived_counts_once(play):
    async def story(cluster, ids, owner, asked, _):
        thought = ids[world.THOUGHT]
        calls = [
            ("read_room", {"room_id": ROOM}),
            ("get_messages", {"message_ids": [thought]}),
            ("read_notes", {"matter": MATTER}),
            ("post_to_room", {"room_id": ROOM, "author": "bo", "message": "Once."}),
            ("remember", NOTE),
            ("react_to_message", {"message_id": thought, "emoji": "👍", "author": "bo"}),
        ]
        for tool, arguments in calls:
            # A third node still hears it, so it is never suspected.
            freeze(cluster, owner, only_to=asked)
            for limit in 3, 0.5:
                begun = time.monotonic()  # The simulation's.
                result = await asked.call(
                    tool, **arguments, **({"request_id": tool} if "author" in arguments else {})
                )
                assert time.monotonic() - begun < limit, tool
                assert getattr(result, "queued", False) or "from a copy" in result.warnings[0]
            with pytest.raises(OwnerUnreachable, match="stopped responding"):
                await asked.call("claim", room_id=ROOM, author="bo", task="Anything")
            cluster.network.cuts.clear()
            await asyncio.sleep(4)
            await settled(cluster)

        for tool, arguments in [
            ("claim", {"room_id": ROOM, "task": "Anything"}),
            ("update_message", {"message_id": thought, "content": "Edited."}),
            ("take_task", {"task_id": ids[world.TASK]}),
            ("submit_turn", {"turn_id": ids[world.TURN], "message": "Mine."}),
        ]:
            freeze(cluster, owner, only_to=asked)
            # Only the first may have reached the owner.
            for limit, refusals in (3, (OutcomeUnknown, OwnerUnreachable)), (1, OwnerUnreachable):
                begun = time.monotonic()
                with pytest.raises(refusals) as refused:
                    await asked.call(tool, **arguments, author="claude")
                assert "council adopt" in refused.value.message, tool
                assert time.monotonic() - begun < limit, tool
            cluster.network.cuts.clear()
            await asyncio.sleep(4)
            await settled(cluster)

        cluster.network.cuts.add((owner.name, asked.name))  # It takes the write, and its answer is lost.
        assert (await asked.call("add_task", room_id=ROOM, author="bo", title="Once")).queued
        assert len((await owner.call("list_tasks", room_id=ROOM)).tasks) == 2
        cluster.network.cuts.clear()
        await settled(cluster)
        assert len((await owner.call("list_tasks", room_id=ROOM)).tasks) == 2
        messages = (await owner.call("get_messages", room_id=ROOM)).messages
        assert [it.content for it in messages].count("Once.") == 1
        assert messages[0].reactions == {"👍": ["bo"]}

    play(story)


@pytest.mark.slow
def test_a_slow_owner_is_waited_for(play):
    async def story(cluster, ids, owner, asked, _):
        answer = owner.router.mesh._answer

        async def slowly(envelope, sender):
            if envelope.operation != "list_copies":
                await asyncio.sleep(4)
            return await answer(envelope, sender)

        owner.router.mesh._answer = slowly
        assert not (await asked.call("post_to_room", room_id=ROOM, author="bo", message="Slow.")).queued
        assert (await asked.call("get_messages", room_id=ROOM)).warnings == []

    play(story)
