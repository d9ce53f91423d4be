"""A purge reaches the copies that its room's owner cannot, among whole nodes on a simulated network."""

import asyncio
from functools import partial

import pytest

from council_node.core import scrubbing
from council_node.core.caller import SYSTEM
from council_node.features.archives.table import store_imported
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.replication.outbox.table import enqueue, send_back
from council_node.replication.ownership.arrival import begin, stage
from council_node.replication.rows.export import snapshot_page
from council_node.rooms.pending import QueuedPost
from council_node.store.folder import DATABASE_FILE
from tests.cluster.jobs.test_adoption import ROOM, Story, simulated
from tests.cluster.whole_nodes import Cluster
from tests.support.disks import owned_in, select

MARK = "nightjar"


@pytest.fixture
def story(tmp_path):
    return Story(Cluster(tmp_path, 3, seed=0))


async def purge(host, message_id):
    await host.call("delete_messages", message_ids=[message_id], purge=True)


async def until_gone(story, but_from=()):
    """Sooner than abandoned rows are cleared anyway."""
    await story.cluster.until(lambda: story.on_disk(MARK) - {host.name for host in but_from}, 40)


@pytest.mark.parametrize("meanwhile", ["archived it", "made it private", "edited it", "lost its heir"])
@simulated
async def test_a_purge_reaches_a_former_owner_that_had(story, meanwhile):
    old = story.old
    message_id = await story.post(old, MARK)
    await story.post(old, "kept")
    await story.cut_off()
    if meanwhile == "archived it":
        await old.call("archive_room", room_id=ROOM)
    elif meanwhile == "made it private":
        await old.call("update_room", room_id=ROOM, visibility="private")
    elif meanwhile == "edited it":
        await old.call("update_message", message_id=message_id, content=f"{MARK}, edited")
    heir = await story.adopt()
    await purge(heir, message_id)
    await until_gone(story, but_from=[old])
    assert story.on_disk(MARK) == {old.name}
    if meanwhile == "lost its heir":
        heir.crash()

    await story.heal()

    await until_gone(story)
    assert story.texts(heir) == ["kept"]


@simulated
async def test_a_mirror_that_was_away_hears_of_a_purge_while_the_owner_is_away(story):
    owner, _, late = story.hosts
    message_id = await story.post(owner, MARK)
    await story.post(owner, "kept")
    await story.settle()
    late.crash()
    await purge(owner, message_id)
    await until_gone(story, but_from=[late])
    owner.crash()
    assert story.on_disk(MARK) == {late.name}

    await late.boot()

    await until_gone(story)
    await owner.boot()
    await story.settle()


@pytest.mark.parametrize("owner_is_away", [False, True])
@simulated
async def test_a_purge_reaches_a_mirror_that_had_an_answer_only_while_it_was_sealed(story, owner_is_away):
    owner, _, late = story.hosts
    await owner.call(
        "start_debate", room_id="queues", question="Which?", participants=["ada", "bob"], chair="cy"
    )

    async def answer(seat, text):
        turn = await owner.call("next_turn", author=seat, room_id="queues")
        await owner.call("submit_turn", turn_id=turn.turn_id, author=seat, message=text)

    await answer("ada", MARK)
    await story.settle()
    late.crash()
    await answer("bob", "Neither.")
    [(message_id,)] = select(
        owner.folder / DATABASE_FILE, "SELECT id FROM messages WHERE content = ?", (MARK,)
    )
    await purge(owner, message_id)
    await until_gone(story, but_from=[late])
    assert story.on_disk(MARK) == {late.name}
    if owner_is_away:
        owner.crash()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("council_node.replication.mirrors.purging.GATHER_SECONDS", 1 if owner_is_away else 1000)
        await late.boot()
        await until_gone(story)


@simulated
async def test_a_room_that_is_adopted_from_a_stale_copy_lacks_what_was_purged(story):
    owner, other, late = story.hosts
    message_id = await story.post(owner, MARK)
    await story.post(owner, "kept")
    await story.settle()
    late.crash()
    await purge(owner, message_id)
    await until_gone(story, but_from=[late])
    owner.crash()
    for mirror in other.router.node.services[MirrorSet].mirrors():
        await other.process.spawn(other.router.node.services[MirrorSet].remove(mirror))
    await story.until_missed(owner)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("council_node.replication.mirrors.purging.GATHER_SECONDS", 1000)
        await late.boot()
        await story.cluster.until(story.cluster.strangers, 90)
        await asyncio.sleep(15)
    assert story.on_disk(MARK) == {late.name}

    assert await story.adopt() is late

    assert story.texts(late) == ["kept"]
    await until_gone(story)


@simulated
async def test_a_purge_reaches_an_imported_archive_that_a_transfer_left(story):
    old = story.old
    message_id = await story.post(old, f"The password is {MARK}.")
    text = f"# {ROOM}\n\n**ada:** The password is {MARK}.\n\n**ada:** kept\n"
    await old.router.node.write(SYSTEM, lambda tx: store_imported(tx, ROOM, text, tx.now, private=False))
    await old.call("transfer_room", room_id=ROOM, to_node=story.other.name)
    await story.settle()
    assert (await old.call("read_archive", room_id=ROOM)).text == text

    await purge(story.other, message_id)

    await until_gone(story)
    left = await old.call("read_archive", room_id=ROOM)
    assert left.text == f"# {ROOM}\n\n**ada:** [purged]\n\n**ada:** kept\n"


@simulated
async def test_a_purge_reaches_the_rows_of_a_transfer_that_broke_off(story):
    message_id = await story.post(story.old, MARK)
    [room] = owned_in(story.old.folder)
    page = await story.old.router.node.read(SYSTEM, partial(snapshot_page, uid=room.uid))
    await story.other.router.node.write(SYSTEM, lambda tx: stage(tx, begin(tx, room.uid), page.parts))
    assert select(story.other.folder / DATABASE_FILE, "SELECT content FROM messages") == [(MARK,)]

    await purge(story.old, message_id)

    await until_gone(story)


@simulated
async def test_a_purge_reaches_a_post_that_arrived_unknown_to_its_sender(story):
    owner, _, sender = story.hosts
    message_id = await story.post(owner, MARK)
    [room] = owned_in(owner.folder)
    await story.settle()
    story.cluster.network.cuts |= {(owner.name, sender.name), (sender.name, owner.name)}
    blank = QueuedPost(*[""] * len(QueuedPost._fields))
    post = blank._replace(
        message_id=message_id, destination=room.uid, caller=SYSTEM.model_dump_json(), arguments="{}"
    )

    def hold(tx, text):
        enqueue(tx, post._replace(text=text))
        send_back(tx, post._replace(text=text), "The room is gone.")

    await sender.router.node.write(SYSTEM, partial(hold, text=MARK))
    await purge(owner, message_id)
    await until_gone(story)
    assert sender.router.node.health.latest.outbox_depth == 0

    # Its author says it again without the secret, under the same request id.
    await sender.router.node.write(SYSTEM, partial(hold, text="harmless"))
    await purge(owner, await story.post(owner, MARK))
    await until_gone(story)
    held = "SELECT text FROM outbox UNION ALL SELECT text FROM returned_posts"
    assert select(sender.folder / DATABASE_FILE, held) == [("harmless",)] * 2


@simulated
async def test_a_deleted_room_leaves_no_text_at_its_owner_or_its_mirrors(story):
    await story.post(story.old, MARK)
    await story.settle()
    assert len(story.on_disk(MARK)) == 3

    await story.old.call("delete_room", room_id=ROOM)

    await until_gone(story)


@pytest.mark.parametrize(("busy_for", "scrubbed_within"), [(60, range(65, 115)), (700, range(500, 545))])
@simulated
async def test_deletions_share_one_scrub_which_waits_for_a_lull(story, busy_for, scrubbed_within):
    owner, clock, scrubs = story.old, asyncio.get_running_loop().time, []
    for host in story.hosts[1:]:
        host.crash()
    vacuum, began = scrubbing.vacuum, clock()
    with pytest.MonkeyPatch.context() as patch:
        # As if a scrub took 5 s.
        await owner.router.node.store.maintain(scrubbing.empty_wal)
        patch.setattr(scrubbing, "SECONDS_PER_BYTE", 5 / (owner.folder / DATABASE_FILE).stat().st_size)
        patch.setattr(scrubbing, "vacuum", lambda *it: scrubs.append(clock() - began) or vacuum(*it))
        for second in range(0, busy_for, 10):
            if second < 50:
                await owner.call("create_room", id="brief", visibility="private")
                await story.post(owner, MARK, "brief")
                await owner.call("delete_room", room_id="brief")
            await story.post(owner, "busy")
            await asyncio.sleep(10)
        await story.cluster.until(lambda: story.on_disk(MARK), 60)

    assert [int(it) in scrubbed_within for it in scrubs] == [True], scrubs
