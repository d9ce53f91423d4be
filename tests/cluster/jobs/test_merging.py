"""What only a former owner, or only its freshest mirror, had of a room that went on elsewhere."""

import asyncio

import pytest

from council_cluster.jobs.ownership.rejoining import PATIENCE_SECONDS
from council_cluster.jobs.ownership.replaying import Replayer
from council_cluster.mesh.mesh import Mesh
from council_node.base.errors import Busy
from council_node.core.caller import OPERATOR, SYSTEM
from council_node.features.needs import operations as needs
from council_node.features.slack.arrivals import take_in
from council_node.features.slack.port import SlackHuman
from council_node.features.slack.table import open_link
from council_node.replication.rows.unmerged import HEADING
from council_node.store.database import vacuum
from council_node.store.folder import DATABASE_FILE
from council_node.store.formats import FIRST_FORMAT
from tests.cluster.promises import held_on
from tests.cluster.stories import ROOM, Story, simulated
from tests.cluster.whole_nodes import Cluster
from tests.support.disks import select

DANA, ELI = (OPERATOR.model_copy(update={"person": it}) for it in ("dana", "eli"))


@pytest.fixture
def story(tmp_path):
    return Story(Cluster(tmp_path, 3, seed=0))


@pytest.fixture
def merged_twice(monkeypatch):
    """Each merge fails once at its very end, and so is repeated whole."""
    merge, tried = Replayer.merge_tables, set()

    async def fail_once(replayer, *args):
        await merge(replayer, *args)
        if replayer._ctx.here not in tried:
            tried.add(replayer._ctx.here)
            raise Busy("Try again.")

    monkeypatch.setattr(Replayer, "merge_tables", fail_once)


def rows(host, query):
    return select(host.folder / DATABASE_FILE, query)


async def react(host, message_id, emoji):
    await host.call("react_to_message", message_id=message_id, emoji=emoji, author="bo")


async def add(host, title, **more):
    return (await host.call("add_task", room_id=ROOM, author="lead", title=title, **more)).task_id


async def mail(host, author):
    return [it.text for it in (await host.call("check_inbox", author=author)).items if it.author == "system"]


@pytest.mark.usefixtures("merged_twice")
@simulated
async def test_each_kind_of_row_is_merged_and_what_is_not_is_reported_once(story):
    old = story.old
    first, purged = await story.post(old, "for @cy"), await story.post(old, "purged")
    for emoji in ("undone there", "undone here"):
        await react(old, first, emoji)
    await old.call("pin_message", room_id=ROOM, message_id=first)
    dropped, finished = await add(old, "dropped"), await add(old, "finished")
    asked = await old.call("ask_person", room_id=ROOM, author="bo", question="Ship?", options=["Yes", "No"])
    await story.cut_off()
    await old.router.node.store.maintain(lambda db: vacuum(db, old.folder))  # Which drops temporary triggers.

    late = await story.post(old, "late")
    for message_id, emoji in ((first, "undone there"), (late, "new"), (purged, "on purged"), (first, "both")):
        await react(old, message_id, emoji)
    await old.call("link_messages", from_id=late, to_id=first, relation="refines", author="bo")
    await old.call("pin_message", room_id=ROOM, message_id=first)
    await old.call("update_room", DANA, room_id=ROOM, topic="Old", project="only-old", related_rooms=["far"])
    await old.call("mark_read", room_id=ROOM, agent="bo", cursor=late)
    await old.call("check_inbox", author="cy", ack=(await old.call("check_inbox", author="cy")).cursor)
    await old.call("update_task", task_id=dropped, author="lead", state="dropped")
    await old.call("update_task", task_id=finished, author="lead", state="done")
    await add(old, "blocked", after=[await add(old, "added")])
    await old.call("answer_question", DANA, question_id=asked.question_id, answer="1")
    for path in ("kept.py", "lost.py"):
        await old.call("claim", room_id=ROOM, author="bo", paths=[path])

    heir = await story.adopt()
    for emoji in ("undone here", "both", "both"):
        await react(heir, first, emoji)
    await heir.call("delete_messages", message_ids=[purged], purge=True)
    await heir.call("update_room", room_id=ROOM, topic="New")
    assert (await heir.call("take_task", room_id=ROOM, author="cy")).task_id == dropped
    await heir.call("answer_question", ELI, question_id=asked.question_id, answer="2")
    await heir.call("claim", room_id=ROOM, author="cy", paths=["lost.py"])
    await story.heal()
    await story.settle()

    assert rows(heir, "SELECT emoji FROM reactions") == [("new",)]
    assert rows(heir, "SELECT count(*) FROM links WHERE relation = 'refines'") == [(2,)]
    assert rows(heir, "SELECT topic, project, pinned_id FROM rooms") == [("New", "only-old", None)]
    assert rows(heir, "SELECT name FROM room_relations") == [("far",)]
    assert rows(heir, "SELECT seq FROM read_cursors WHERE agent = 'bo'") == [(3,)]
    assert rows(heir, f"SELECT acknowledged FROM deliveries WHERE lineage = '{first}'") == [(1,)]
    states = {"dropped": "dropped", "finished": "done", "added": "ready", "blocked": "blocked"}
    assert dict(rows(heir, "SELECT title, state FROM tasks")) == states
    assert rows(heir, "SELECT taken, ready, blocked, done, dropped FROM task_boards") == [(0, 1, 1, 1, 1)]
    assert rows(heir, "SELECT answered_by, choice FROM questions") == [("dana", 1)]
    held = rows(heir, "SELECT holder, paths FROM claims WHERE ended IS NULL ORDER BY holder")
    assert held == [("bo", '["kept.py"]'), ("cy", '["lost.py"]')]
    told = {"bo": ["reaction both", "cy holds that now"], "cy": ["cy has taken"], "eli": ["answered earlier"]}
    for author, expected in (told | {"dana": ["topic = 'Old'"]}).items():
        texts = await mail(heir, author)
        assert len(texts) == len(expected), texts
        assert all(part in text for part, text in zip(expected, texts, strict=True)), texts


@pytest.mark.parametrize("loss", ["adopted", pytest.param("restored", marks=pytest.mark.slow)])
@simulated
async def test_the_freshest_mirror_is_merged_when_it_returns(story, loss):
    old, stale, fresh = story.hosts
    backup = await story.back_up()
    first, shown = await story.post(old, "first"), await story.post(old, "shown")
    await react(old, first, "undone")
    await old.call("delete_messages", message_ids=[shown])
    await story.settle()
    await asyncio.sleep(2)
    stale.crash()
    await react(old, await story.post(old, "on one mirror"), "new")
    await react(old, first, "undone")
    await old.call("delete_messages", message_ids=[first])
    await old.call("update_room", room_id=ROOM, topic="Late")
    await add(old, "late")
    await asyncio.sleep(2)
    fresh.crash(), old.crash()
    await stale.boot()
    if loss == "adopted":
        await asyncio.sleep(15)
        await story.adopt()
    else:
        await story.restore(backup)
        await asyncio.sleep(PATIENCE_SECONDS + 10)
    await stale.call("delete_messages", message_ids=[shown], restore=True)
    await fresh.boot()
    await asyncio.sleep(10)
    await story.settle([it for it in story.hosts if it.up])

    assert story.texts(stale) == ["retracted: first", "shown", "on one mirror"]
    assert rows(stale, "SELECT emoji, topic, title FROM reactions, rooms, tasks") == [("new", "Late", "late")]


@pytest.mark.slow
@simulated
async def test_the_deletion_of_a_room_that_went_on_is_reported_once(story):
    await story.cut_off()
    await story.old.call("delete_room", OPERATOR.model_copy(update={"name": "dana"}), room_id=ROOM)
    heir = await story.adopt()
    await story.heal()
    for _ in range(2):
        await asyncio.sleep(10)
        [text] = await mail(heir, "dana")
        assert "Deleting this room on node n0" in text
        await story.old.boot()


@pytest.mark.slow
@simulated
async def test_what_an_earlier_release_cannot_merge_is_reported(story, monkeypatch):
    first = await story.post(story.old, "first")
    await react(story.old, first, "copied")
    await story.cut_off()
    await react(story.old, first, "late")
    heir = await story.adopt()
    format_of = Mesh.format_of
    monkeypatch.setattr(
        Mesh,
        "format_of",
        lambda mesh, it: FIRST_FORMAT if mesh is story.old.router.mesh else format_of(mesh, it),
    )
    await story.heal()
    await asyncio.sleep(10)
    [text] = await mail(heir, "bo")
    assert ("reaction late" in text, "copied" in text) == (True, False)


@pytest.mark.slow
@simulated
async def test_seats_and_matters_are_merged_and_a_sealed_turn_is_reported_without_its_text(story):
    old = story.old
    lead, seats = {"id": "lead", "displayName": "Lead"}, [{"id": "a", "displayName": "Ann"}]
    huddle = await old.call("huddle_create", purpose="Review", orchestrator=lead, seats=seats)
    await old.call("create_matter", name="billing")
    await old.call("update_room", room_id="matter:billing", visibility="public")
    debate = await old.call("start_debate", question="Why?", participants=["bo", "cy"], chair="di")
    await story.cut_off()
    await old.call("huddle_add_seat", huddleId=huddle.huddle_id, id="b")
    await old.call("huddle_revoke_key", huddleId=huddle.huddle_id, seatId="a")
    await old.call("update_matter", matter="billing", description="Invoices")
    turn = await old.call("next_turn", room_id=debate.room_id, author="bo")
    await old.call("submit_turn", turn_id=turn.turn_id, author="bo", message="A sealed answer")
    await story.adopt()
    await story.heal()
    await story.settle()

    def everywhere(query):
        return [row for host in story.hosts[1:] for row in rows(host, query)]

    assert everywhere("SELECT id, vacated FROM seats ORDER BY id") == [("a", 1), ("b", 0), ("lead", 0)]
    assert everywhere("SELECT description FROM matters") == [("Invoices",)]
    [text] = [it for it in await mail(story.other, "bo") if "do not stand" in it]
    assert ("The turn of bo" in text, "sealed" in text) == (True, False)


@pytest.mark.parametrize("copied", [True, False])
@simulated
async def test_mail_that_was_read_at_the_old_owner_stays_acknowledged(story, copied):
    """The acknowledgement reaches the new owner, where the message has its old seq, or has yet to arrive."""
    await story.settle()
    if not copied:
        await story.cut_off()
    await story.post(story.old, "read by @cy")
    cursor = (await story.old.call("check_inbox", author="cy")).cursor
    await story.post(story.old, "unread by @cy")
    if copied:
        await story.cut_off()
    await story.other.call("check_inbox", author="cy", ack=cursor)
    heir = await story.adopt()
    await story.heal()
    await story.settle()

    assert [it.text for it in (await heir.call("check_inbox", author="cy")).items] == ["unread by @cy"]


@simulated
async def test_a_dismissal_that_reaches_the_new_owner_before_its_item_holds(story):
    await story.cut_off()
    for text in ("dismissed", "kept"):
        await story.old.call("ask_person", room_id=ROOM, author="bo", question=text)
        await story.post(story.old, f"{text} @dana")
    ids = [it.id for it in (await story.old.call("list_needs", DANA)).items if "dismissed" in it.text]
    heir = await story.adopt()
    await heir.call("dismiss_in_room", DANA, room_id=ROOM, names=["dana"], ids=ids)  # As an outbox does.
    await story.heal()
    await story.settle()

    assert [it.text for it in (await heir.call("list_needs", DANA)).items] == ["kept", "kept @dana"]


@simulated
async def test_a_mention_that_was_dismissed_at_the_old_owner_stays_dismissed(story):
    await story.post(story.old, "copied @dana")
    await story.cut_off()
    await story.post(story.old, "late @dana")
    ids = [it.id for it in (await story.old.call("list_needs", DANA)).items]
    assert len((await story.old.call("dismiss_needs", DANA, ids=ids)).dismissed) == 2
    heir = await story.adopt()
    await story.heal()
    await story.settle()

    assert (await heir.call("list_needs", DANA)).items == []


@simulated
async def test_a_dismissal_follows_a_room_that_moves_as_it_is_made(story, monkeypatch):
    await story.post(story.old, "for @dana")
    [item] = (await story.old.call("list_needs", DANA)).items
    dismiss = needs._dismiss

    async def move_first(*args):
        await story.old.call("transfer_room", room_id=ROOM, to_node=story.other.name)
        return await dismiss(*args)

    monkeypatch.setattr(needs, "_dismiss", move_first)
    assert (await story.old.call("dismiss_needs", DANA, ids=[item.id])).dismissed == [item.id]
    await story.settle()
    assert (await story.other.call("list_needs", DANA)).items == []


@simulated
async def test_a_write_that_is_repeated_during_or_after_a_replay_is_stored_once(story, monkeypatch):
    calls = {"post_to_room": "message", "ask_person": "question", "add_task": "title"}

    async def write(host):
        post, question, task = [
            await host.call(tool, room_id=ROOM, author="ada", request_id=tool, **{field: tool})
            for tool, field in calls.items()
        ]
        return post.message_id, question.question_id, task.task_id

    async def replay_and_repeat(replayer):
        await replay(replayer)
        repeats.append(await write(heir))

    await story.cut_off()
    first, repeats, replay = await write(story.old), [], Replayer._replay_posts
    heir = await story.adopt()
    monkeypatch.setattr(Replayer, "_replay_posts", replay_and_repeat)
    await story.heal()
    await story.settle()

    assert repeats[0] == await write(heir) == first
    assert [story.texts(heir).count(it) for it in ("post_to_room", "ask_person")] == [1, 1]
    assert rows(heir, "SELECT title FROM tasks") == [("add_task",)]


@simulated
async def test_an_answer_that_an_earlier_one_displaces_is_reported_by_its_id(story):
    asked = await story.old.call("ask_person", room_id=ROOM, author="bo", question="Ship?")
    await story.cut_off()
    await story.old.call("answer_question", DANA, question_id=asked.question_id, answer="w0x001z")
    heir = await story.adopt()
    later = await heir.call("answer_question", ELI, question_id=asked.question_id, answer="w0x002z")
    await story.heal()
    await story.settle()

    [text] = await mail(heir, "eli")
    assert (later.message_id in text, "w0x002z" in text) == (True, False)
    assert {label for kind, label in held_on(heir.folder) if kind == "report"} == {"w0x002z"}


@pytest.mark.slow
@simulated
async def test_what_was_done_to_debates_and_slack_channels_is_reported(story):
    old, seats = story.old, {"question": "Why?", "participants": ["bo", "cy"], "chair": "di"}
    for name in ("paused", "resumed", "stopped", "twice"):
        await old.call("start_debate", room_id=name, **seats)
    await old.call("start_debate", room_id="reopened", round_seconds=0.1, **seats)
    await old.call("control_debate", room_id="resumed", action="pause")
    await old.write_in("paused", OPERATOR, lambda tx, room: open_link(tx, room, "kept", from_start=False))
    turns = {it: (await old.call("next_turn", room_id="twice", author=it)).turn_id for it in ("bo", "cy")}
    await story.cut_off()
    for name, action in ("paused", "pause"), ("resumed", "resume"), ("stopped", "stop"):
        await old.call("control_debate", DANA, room_id=name, action=action)
    await old.call("follow_up_debate", room_id="reopened", author="fay", question="And then?")
    await old.call("submit_turn", turn_id=turns["bo"], author="bo", message="One answer")
    await old.call("submit_turn", turn_id=turns["cy"], author="cy", message="No idea", failed=True)
    await old.call("unlink_slack", ELI, room_id="paused")
    await old.write_in(ROOM, ELI, lambda tx, room: open_link(tx, room, "late", from_start=False))
    human = SlackHuman(slackUserId="U1", displayName="Gil")
    await old.write_in(
        ROOM, SYSTEM, lambda tx, room: take_in(tx, room.uid, human, "Hi", "1.0", None, listed_as=None)
    )
    heir = await story.adopt()
    await heir.call("submit_turn", turn_id=turns["bo"], author="bo", message="Another answer")
    await story.heal()
    await story.settle()

    statuses = dict(rows(heir, "SELECT id, status FROM rooms"))
    assert [statuses[it] for it in ("paused", "resumed", "stopped")] == ["active", "paused", "active"]
    await heir.call(
        "control_debate", DANA, room_id="resumed", action="resume"
    )  # A paused room holds mail back.
    for author, expected in {
        "dana": ["Letting the debate run", "Pausing the debate", "Stopping the debate"],
        "fay": ["Reopening the debate"],
        "bo": ["The turn of bo"],
        "cy": ["The turn of cy"],
        "eli": ["Linking the Slack channel #late", "Unlinking the Slack channel #kept"],
    }.items():
        lines = sorted(
            it for text in await mail(heir, author) if HEADING in text for it in text.splitlines()[1:]
        )
        assert len(lines) == len(expected), lines
        assert all(part in line for part, line in zip(expected, lines, strict=True)), lines
    assert rows(story.owner(), "SELECT user_id FROM slack_authors") == [("U1",)]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["public", "private"])
@simulated
async def test_a_late_mirror_removes_a_moved_message_only_if_a_copy_has_it(story, target):
    old, stale, fresh = story.hosts
    await old.call("create_room", id="target", visibility=target)
    moved = await story.post(old, "moved")
    await asyncio.sleep(5)
    stale.crash()
    await old.call("move_messages", message_ids=[moved], target_room_id="target")
    await asyncio.sleep(2)
    fresh.crash(), old.crash()
    await stale.boot()
    await asyncio.sleep(15)
    await stale.call("adopt_node", node=old.name)
    await fresh.boot()
    await asyncio.sleep(10)
    await story.settle([stale, fresh])

    notices = rows(stale, "SELECT content FROM messages WHERE author = 'system'")
    if target == "public":
        assert (story.texts(stale), story.texts(stale, "target"), notices) == ([], ["moved"], [])
    else:
        assert story.texts(stale) == ["retracted: moved"]
        assert [f"Moving message {moved}" in text for (text,) in notices] == [True]


@simulated
async def test_a_task_that_both_sides_took_is_reported_once(story):
    task = await add(story.old, "Ship")
    await story.cut_off()
    await story.old.call("take_task", task_id=task, author="bo")
    heir = await story.adopt()
    await heir.call("take_task", task_id=task, author="cy")
    await story.heal()
    await story.settle()
    [notice] = await mail(heir, "bo")
    assert "bo has taken task" in notice
