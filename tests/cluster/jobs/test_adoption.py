"""Adoption, and a former owner's return, among whole nodes on a simulated network."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from council_node.base.errors import Conflict, Forbidden, RoomNotFound
from council_node.core.caller import OPERATOR, SYSTEM, Introduction
from council_node.core.keys.table import privileges
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.ownership.epochs import Action, OwnerEpoch, choose_action
from council_node.replication.ownership.operations.replay import Replay, replay_changes
from council_node.store.folder import DATABASE_FILE
from tests.cluster.stories import ROOM, Story, simulated, wipe
from tests.cluster.whole_nodes import Cluster
from tests.support.disks import owned_in, select
from tests.support.restoring import restore


@pytest.fixture
def story(tmp_path):
    return Story(Cluster(tmp_path, 3, seed=0))


@simulated
async def test_a_former_owner_replays_once_what_only_it_had(story):
    old = story.old
    ids = {text: await story.post(old, text) for text in ("edited", "hidden", "shown", "leaked", "gone")}
    await old.call("delete_messages", message_ids=[ids["shown"]])
    with pytest.raises(Conflict, match="only one that is dead or has left can be adopted"):
        await story.other.call("adopt_node", node=old.name)
    await story.cut_off()
    late = await story.post(old, "late", request_id="late")
    session = OPERATOR.model_copy(update={"introduction": Introduction(id="1", name="fix")})
    await old.call("post_to_room", session, room_id=ROOM, author="bo", message="From a session")
    await story.post(old, "repeated", request_id="repeated")
    await old.call("update_message", message_id=ids["edited"], content="edited late")
    await old.call("update_message", message_id=ids["gone"], content="gone, though edited")
    await old.call("delete_messages", message_ids=[ids["hidden"]])
    await old.call("delete_messages", message_ids=[ids["leaked"]], purge=True)

    heir = await story.adopt()
    await story.post(story.other, "repeated", request_id="repeated")
    await heir.call("delete_messages", message_ids=[ids["shown"]], restore=True)
    await heir.call("delete_messages", message_ids=[ids["gone"]], purge=True)
    [(given_out,)] = select(old.folder / DATABASE_FILE, "SELECT last_seq FROM rooms")
    await story.heal()
    await story.settle()

    assert story.owner() is heir
    assert await story.post(old, "late", request_id="late") == late
    assert story.texts(heir) == ["retracted: hidden", "shown", "repeated", "late", "edited late"]
    assert select(heir.folder / DATABASE_FILE, "SELECT session FROM messages WHERE author = 'bo'") == [
        ("bo/fix",)
    ]
    unseen = "SELECT content FROM messages WHERE seq > ? ORDER BY seq"
    assert select(heir.folder / DATABASE_FILE, unseen, (given_out,))[0] == ("repeated",)
    await story.cluster.until(lambda: story.on_disk("leaked"), 60)


@simulated
async def test_what_was_posted_in_private_stays_and_the_room_goes_private(story):
    await story.cut_off()
    await story.post(story.old, "still public")
    await story.old.call("update_room", room_id=ROOM, visibility="private")
    await story.post(story.old, "for these walls")
    heir = await story.adopt()
    await story.heal()
    await story.cluster.until(lambda: {*story.visibility(heir)} - {"private"}, 30)
    await asyncio.sleep(5)

    assert story.texts(heir) == ["still public"]
    assert story.texts(story.old) == ["still public", "for these walls"]
    assert story.on_disk("for these walls") == {story.old.name}
    await heir.call("update_room", room_id=ROOM, visibility="public")
    await asyncio.sleep(5)
    assert story.visibility(heir) == ["public"]


@pytest.mark.slow
@simulated
async def test_a_room_that_went_private_at_its_heir_is_not_published_again(story):
    await story.cut_off()
    await story.post(story.old, "late")
    heir = await story.adopt()
    await heir.call("update_room", room_id=ROOM, visibility="private")
    await story.heal()
    await story.cluster.until(lambda: [it.name for it in owned_in(story.old.folder)], 30)
    assert (story.texts(heir), story.visibility(heir)) == (["late"], ["private"])


@pytest.mark.slow
@simulated
async def test_a_room_that_was_deleted_at_its_heir_is_kept_in_private(story):
    await story.cut_off()
    await story.post(story.old, "late")
    await (await story.adopt()).call("delete_room", room_id=ROOM)
    await story.heal()
    await story.cluster.until(lambda: {*story.visibility(story.old)} - {"private"}, 30)
    await story.post(story.old, "goes on")
    assert story.texts(story.old) == ["late", "goes on"]
    await asyncio.sleep(2)
    with pytest.raises(RoomNotFound):
        await story.other.call("read_room", room_id=ROOM)


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["old", "heir"])
@pytest.mark.parametrize("moment", range(12))
@simulated
async def test_a_crash_during_the_replay_loses_and_doubles_nothing(story, victim, moment):
    await story.cut_off()
    texts = [f"late {number}" for number in range(120)]
    for text in texts:
        await story.post(story.old, text)
    heir = await story.adopt()
    story.cluster.network.cuts.clear()
    for _ in range(9000):
        if all(room.fenced for room in owned_in(story.old.folder)):
            break
        await asyncio.sleep(0.01)
    await asyncio.sleep(moment * 0.015)
    await (heir if victim == "heir" else story.old).boot()
    await story.settle()
    assert story.texts(heir) == texts


@pytest.mark.slow
@simulated
async def test_a_message_that_was_moved_meanwhile_ends_up_once_in_its_new_room(story):
    await story.old.call("create_room", id="other")
    there, back = await story.post(story.old, "there"), await story.post(story.old, "back", "other")
    await story.cut_off()
    await story.old.call("move_messages", message_ids=[there], target_room_id="other")
    await story.old.call("move_messages", message_ids=[back], target_room_id=ROOM)
    heir = await story.adopt()
    await story.heal()
    await story.settle()
    assert (story.texts(heir), story.texts(heir, "other")) == (["back"], ["there"])


@pytest.mark.slow
@simulated
async def test_retractions_and_closing_to_strangers_are_replayed_after_the_log_was_trimmed(story):
    hidden = await story.post(story.old, "hidden")
    await story.old.call("update_room", room_id=ROOM, anonymous_read=True)
    await story.cut_off()
    await story.old.call("delete_messages", message_ids=[hidden])
    await story.old.call("update_room", room_id=ROOM, anonymous_read=False)
    trim = "DELETE FROM events WHERE seq < (SELECT max(seq) FROM events)"
    await story.old.router.node.store.write(lambda tx: tx.db.execute(trim).rowcount)
    heir = await story.adopt()
    await story.heal()
    await story.settle()
    assert story.texts(heir) == ["retracted: hidden"]
    assert select(heir.folder / DATABASE_FILE, "SELECT anonymous_read FROM rooms") == [(0,)]


@pytest.mark.slow
@simulated
async def test_questions_and_answers_that_only_the_former_owner_had_are_replayed(story):
    old, dana = story.old, OPERATOR.model_copy(update={"person": "dana"})
    asking = {"room_id": ROOM, "author": "bo", "question": "Ship?", "options": ["Yes", "No"]}
    early = await old.call("ask_person", **asking)
    await story.cut_off()
    await old.call("answer_question", dana, question_id=early.question_id, answer="1")
    late = await old.call("ask_person", **asking)

    heir = await story.adopt()
    await story.heal()
    await story.settle()

    await heir.call("answer_question", dana, question_id=late.question_id, answer="2")
    listed = await heir.call("list_questions", room_id=ROOM, state="answered")
    assert [(it.answer, it.answered_by) for it in listed.questions] == [("No", "dana"), ("Yes", "dana")]


@simulated
async def test_only_a_node_replays_and_never_to_a_room_that_was_always_private(story):
    await story.old.call("create_room", id="secret", visibility="private")
    uids = {room.name: room.uid for room in owned_in(story.old.folder)}
    with pytest.raises(Forbidden):
        await story.old.call("replay_changes", uid=uids[ROOM], make_private=True)
    with pytest.raises(RoomNotFound):
        await story.old.router.call(replay_changes, Replay(uid=uids["secret"]), SYSTEM.through_peer())


@pytest.mark.slow
@simulated
async def test_a_huddle_that_a_replay_makes_private_keeps_its_seats(story):
    seats = [{"id": "a", "displayName": "Ann"}]
    lead = {"id": "lead", "displayName": "Lead"}
    await story.old.call("huddle_create", purpose="Review", orchestrator=lead, seats=seats)
    [uid] = [room.uid for room in owned_in(story.old.folder) if room.name != ROOM]
    await story.old.router.call(replay_changes, Replay(uid=uid, make_private=True), SYSTEM.through_peer())

    held = await story.old.router.node.read(SYSTEM, privileges)
    assert [it.uids for it in held.values() if not it.everything] == [[uid]]


@pytest.mark.slow
@simulated
async def test_a_late_note_is_still_a_note(story):
    await story.old.call("create_matter", name="billing")
    await story.old.call("update_room", room_id="matter:billing", visibility="public")
    await story.cut_off()
    await story.old.call(
        "remember", matter="billing", kind="decision", topic="Retry", body="Twice.", author="ada"
    )
    notes = "SELECT message_id, kind, status, slot FROM matter_notes"
    [note] = select(story.old.folder / DATABASE_FILE, notes)
    heir = await story.adopt()
    await story.heal()
    await story.settle()
    assert select(heir.folder / DATABASE_FILE, notes) == [note]


@pytest.mark.slow
@simulated
async def test_the_freshest_copy_goes_on_and_a_room_with_none_is_reported(story):
    old, stale, fresh = story.hosts
    await old.call("create_room", id="uncopied")
    await story.settle()
    story.cluster.network.cuts |= {(stale.name, old.name), (old.name, stale.name)}
    await story.post(old, "on one mirror")
    await asyncio.sleep(1)
    wipe(old)
    for mirrors in (stale.router.node.services[MirrorSet], fresh.router.node.services[MirrorSet]):
        [copy] = [it for it in mirrors.copies() if it.name == "uncopied"]
        await mirrors.discard(copy.owner, copy.life, [copy.uid])
    await story.until_missed(old)
    story.cluster.network.cuts.clear()
    await old.boot()
    await asyncio.sleep(5)

    plan = await stale.call("adopt_node", node=old.name, dry_run=True)
    assert owned_in(fresh.folder) == []
    report = await stale.call("adopt_node", node=old.name)
    assert [(it.room_id, it.node) for it in report.rooms] == [(ROOM, fresh.name)]
    assert (plan.rooms, report.without_copy, report.forgotten) == (report.rooms, ["uncopied"], False)
    await story.post(old, "carries on")
    assert story.texts(fresh) == ["on one mirror", "carries on"]


@pytest.mark.slow
@simulated
async def test_a_restored_node_rejoins_as_a_former_owner(story):
    leaked = await story.post(story.old, "leaked")
    await story.post(story.old, "in the backup")
    backup = await story.back_up()
    await story.old.call("delete_messages", message_ids=[leaked], purge=True)
    await story.post(story.old, "only in mirrors")
    await story.old.call("create_room", id="newer")
    await story.post(story.old, "in a newer room", "newer")
    await story.cut_off()
    await story.restore(backup)
    await story.post(story.old, "after the restore")
    await story.heal()
    await story.settle()

    assert story.texts(story.owner()) == ["in the backup", "only in mirrors", "after the restore"]
    assert story.texts(story.owner("newer"), "newer") == ["in a newer room"]


@pytest.mark.slow
@simulated
async def test_a_backup_that_is_up_to_date_keeps_its_rooms(story):
    await story.post(story.old, "in the backup")
    await story.settle()
    await story.restore(await story.back_up())
    await story.heal()
    await story.settle()
    assert story.owner() is story.old


@pytest.mark.slow
@pytest.mark.parametrize("restores", [1, 3])
@simulated
async def test_a_backup_does_not_take_back_a_room_that_has_moved(story, restores):
    backup = await story.back_up()
    await story.old.call("transfer_room", room_id=ROOM, to_node=story.other.name)
    await story.other.call("update_room", room_id=ROOM, topic="Moved")
    await story.settle()
    wipe(story.old)
    for _ in range(restores):
        restore(backup, story.old.folder)
    await story.old.boot()
    await story.heal()
    await story.settle()
    assert story.owner() is story.other


@pytest.mark.slow
@simulated
async def test_a_room_that_was_offered_to_a_lost_heir_goes_on_at_its_giver(story):
    giver, _, heir = story.hosts
    await story.settle()
    heir_id = heir.router.node.identity.id
    wipe(heir)
    giver.crash()
    with closing(sqlite3.connect(giver.folder / DATABASE_FILE)) as db, db:
        db.execute("INSERT INTO fences SELECT uid, ?, epoch + 1, 'in doubt' FROM rooms", (heir_id,))
    await giver.boot()
    await story.until_missed(heir)
    assert [room.fenced for room in owned_in(giver.folder)] == [True]
    await story.other.call("adopt_node", node=heir.name)
    await story.settle(story.hosts[:2])
    assert [room.epoch for room in owned_in(giver.folder)] == [3]


@pytest.mark.parametrize(
    ("rivals", "offered", "lost", "course"),
    [
        ([OwnerEpoch(1, "z"), OwnerEpoch(2, "a")], None, [], Action.KEEP),
        ([OwnerEpoch(2, "z")], None, [], Action.STEP_DOWN),
        ([OwnerEpoch(3, "a")], OwnerEpoch(3, "a"), [], Action.KEEP),
        ([], OwnerEpoch(3, "a"), ["a"], Action.RECLAIM),
        ([OwnerEpoch(5, "b")], OwnerEpoch(3, "a"), ["a"], Action.STEP_DOWN),
    ],
)
def test_the_greatest_title_decides(rivals, offered, lost, course):
    assert choose_action(OwnerEpoch(2, "m"), rivals, offered, lost)[0] is course
