"""What a node that was restored into an empty folder learns from its peers, on a simulated network."""

import asyncio
import itertools
from dataclasses import replace

import pytest

from council_cluster.jobs.mirroring.follower import Follower
from council_cluster.jobs.ownership.rejoining import ALONE_SECONDS, PATIENCE_SECONDS
from council_node.base.errors import RoomNotFound, Unauthenticated
from council_node.features.debates.deadlines import keep_deadlines
from council_node.replication.mirrors.mirror_set import MirrorSet
from council_node.store.folder import DATABASE_FILE
from tests.cluster.stories import ROOM, Story, simulated, wipe
from tests.cluster.whole_nodes import Cluster
from tests.support.disks import select
from tests.support.restoring import restore

pytestmark = pytest.mark.slow


@pytest.fixture
def story(tmp_path):
    return Story(Cluster(tmp_path, 3, seed=0))


@pytest.fixture(params=["mirrored", "unmirrored"])
def mirrors(request, story):
    if request.param == "unmirrored":
        for host in story.hosts:
            host._config = replace(host._config, mirrors=0)


async def read(host, room_id=ROOM):
    return (await host.call("read_transcript", room_id=room_id)).model_dump_json()


async def purge(host, message_id):
    await host.call("delete_messages", message_ids=[message_id], purge=True)


async def timed(work):
    began = asyncio.get_running_loop().time()
    await work
    return asyncio.get_running_loop().time() - began


def names_listed_at(host):
    """Every name that its directory learns from now on."""
    names = set()
    host.router.mesh.directory.watch(names.update)
    return names


@pytest.mark.usefixtures("mirrors")
@simulated
async def test_the_first_calls_meet_no_purged_text_revoked_key_or_withdrawn_room(story):
    old = story.old
    leaked = await story.post(old, "hunter2")
    await old.call("create_room", id="salaries")
    await story.post(old, "figures", "salaries")
    secret = (await old.call("add_key", name="contractor")).key
    backup = await story.back_up()
    await purge(old, leaked)
    await old.call("revoke_key", name="contractor")
    await old.call("update_room", room_id="salaries", visibility="private")
    await asyncio.sleep(3)
    listed = names_listed_at(story.other)
    story.cluster.network.delay = 0.4  # So that the node is up before it has heard anything.
    await story.restore(backup)

    here, there, key, hidden = await asyncio.gather(
        read(old),
        read(story.other),
        old.process.spawn(old.router.node.keyring.authenticate(secret)),
        read(story.other, "salaries"),
        return_exceptions=True,
    )
    assert "hunter2" not in here + str(there)
    assert isinstance(key, Unauthenticated)
    assert "No node that answered has a room" in hidden.message
    await asyncio.sleep(30)
    assert "salaries" not in listed
    assert "figures" in await read(old, "salaries")
    assert story.on_disk("figures") == {old.name}
    assert story.on_disk("hunter2") == set()


@simulated
async def test_a_deleted_room_comes_back_without_what_was_purged_in_it(story):
    leaked = await story.post(story.old, "hunter2")
    await story.post(story.old, "kept")
    backup = await story.back_up()
    await purge(story.old, leaked)
    await story.old.call("delete_room", room_id=ROOM)
    await story.settle()
    await story.restore(backup)
    await read(story.old)
    assert "kept" in await read(story.other)
    assert story.texts(story.old) == ["kept"]


@simulated
async def test_a_room_that_was_published_again_stays_public(story):
    backup = await story.back_up()
    for visibility in ("private", "public"):
        await story.old.call("update_room", room_id=ROOM, visibility=visibility)
    await story.restore(backup)
    await story.post(story.old, "for all")
    assert "for all" in await read(story.other)


@simulated
async def test_a_room_that_went_private_at_its_next_owner_is_not_published_from_a_backup(story):
    backup = await story.back_up()
    await story.old.call("transfer_room", room_id=ROOM, to_node=story.other.name)
    await story.other.call("update_room", room_id=ROOM, visibility="private")
    await asyncio.sleep(3)
    await story.restore(backup)
    await asyncio.sleep(10)
    with pytest.raises(RoomNotFound):
        await read(story.hosts[2])


@simulated
async def test_peers_keep_only_a_hash_of_a_withdrawn_room_and_nothing_of_one_that_they_never_saw(story):
    await story.old.call("create_room", id="secret", visibility="private")
    await story.old.call("update_room", room_id=ROOM, visibility="private")
    await story.old.boot()
    await asyncio.sleep(10)
    query = "SELECT key, body FROM records WHERE kind = 'withdrawal'"
    [(key, body)] = select(story.other.folder / DATABASE_FILE, query)
    assert body == "{}"
    assert not any(uid in key for (uid,) in select(story.old.folder / DATABASE_FILE, "SELECT uid FROM rooms"))


@pytest.mark.parametrize("away", [0, 8, PATIENCE_SECONDS + 3], ids=["at once", "soon", "too late"])
@simulated
async def test_writers_keep_their_order_and_their_rooms_through_a_restore(story, away):
    backup = await story.back_up()
    await story.old.call("create_room", id="newer")
    await story.settle()
    wipe(story.old)
    restore(backup, story.old.folder)
    sent, writing = {}, True

    async def write(host, room_id):
        for number in itertools.count():
            if not writing:
                return
            await host.call("post_to_room", room_id=room_id, author="ada", message=f"{host} {number}")
            sent.setdefault((host, room_id), []).append(f"{host} {number}")
            await asyncio.sleep(0.05)

    if away:
        story.hosts[2].crash()
    writers = [asyncio.create_task(write(story.other, room_id)) for room_id in (ROOM, "newer")]
    await asyncio.sleep(1)
    await story.old.boot()
    writers += [asyncio.create_task(write(story.old, room_id)) for room_id in (ROOM, "newer")]
    if away:
        await asyncio.sleep(away)
        await story.hosts[2].boot()
    await asyncio.sleep(5)
    writing = False
    await asyncio.gather(*writers)
    await story.settle()
    assert len(sent) == 4
    for (host, room_id), texts in sent.items():
        assert [it for it in story.texts(story.owner(room_id), room_id) if it.startswith(host.name)] == texts


@simulated
async def test_peers_that_stay_away_hold_it_up_once_and_what_they_know_counts_later(story):
    old = story.old
    leaked = await story.post(old, "hunter2")
    await old.call("create_room", id="salaries")
    await old.call("create_room", id="diary", visibility="private")
    backup = await story.back_up()
    await purge(old, leaked)
    await story.post(old, "only in mirrors")
    await old.call("update_room", room_id="salaries", visibility="private")
    await asyncio.sleep(3)
    story.sever()
    await story.restore(backup)

    assert await timed(story.post(old, "at once", "diary")) < 1
    assert await timed(old.call("cluster_status")) < 1
    assert PATIENCE_SECONDS / 2 < await timed(story.post(old, "alone")) < PATIENCE_SECONDS + 2
    await old.boot()
    assert await timed(story.post(old, "figures", "salaries")) < 1

    await story.heal()
    assert "hunter2" not in await read(story.other)
    await asyncio.sleep(30)
    assert story.texts(story.owner()) == ["only in mirrors", "alone"]
    assert story.on_disk("figures") == {old.name}
    assert story.on_disk("hunter2") == set()


@pytest.mark.parametrize("witness_returns", ["first", "last"])
@simulated
async def test_a_stale_mirror_undoes_nothing_that_another_peer_knows_of(story, witness_returns):
    old, witness, stale = story.hosts
    backup = await story.back_up()
    leaked = await story.post(old, "hunter2")
    await old.call("create_room", id="salaries")
    await story.settle()
    await asyncio.sleep(2)
    stale.crash()
    await purge(old, leaked)
    await old.call("update_room", room_id="salaries", visibility="private")
    await asyncio.sleep(3)
    wipe(old)
    if witness_returns == "last":
        witness.crash()
    await stale.boot()
    restore(backup, old.folder)
    await old.boot()
    await asyncio.sleep(PATIENCE_SECONDS + 10)
    await witness.boot()
    await asyncio.sleep(20)
    assert "hunter2" not in await read(witness)
    with pytest.raises(RoomNotFound):
        await read(witness, "salaries")


@simulated
async def test_no_round_of_a_debate_closes_until_the_peers_have_been_asked(story):
    def messages():
        return select(story.old.folder / DATABASE_FILE, "SELECT id FROM messages")

    await story.old.call("start_debate", question="Why?", participants=["a", "b"], chair="c", round_seconds=1)
    story.sever()
    await story.restore(await story.back_up())
    before = messages()
    story.old.process.spawn(story.old.router.node.services.call(keep_deadlines))
    await asyncio.sleep(PATIENCE_SECONDS / 2)
    assert messages() == before
    await asyncio.sleep(PATIENCE_SECONDS)
    assert messages() != before


@simulated
async def test_a_copy_is_listed_at_every_moment_while_it_is_set_aside(story):
    await story.settle()
    mirrors, owner = story.other.router.node.services[MirrorSet], story.old.router.node.identity.id
    story.old.crash()
    await story.until_missed(story.old)
    moving, seen = story.other.process.spawn(mirrors.orphan(mirrors.find(owner))), []
    while not moving.done():
        seen.append([copy.name for copy in mirrors.copies(owner)])
        await asyncio.sleep(0.0001)
    assert len(seen) > 2
    assert seen == [[ROOM]] * len(seen)
    assert [copy.orphaned for copy in mirrors.copies(owner)] == [True]


def test_a_node_that_never_had_a_peer_hardly_waits(tmp_path):
    cluster, backup = Cluster(tmp_path, 1, seed=0), tmp_path / "backup.db"
    [host] = cluster.hosts
    host._config = replace(host._config, seeds=())

    async def story(_):
        await host.call("create_room", id=ROOM)
        await host.call("back_up_node", path=str(backup))
        wipe(host)
        restore(backup, host.folder)
        await host.boot()
        assert await timed(read(host)) < ALONE_SECONDS + 1

    cluster.run(story)


def stop_following(monkeypatch, owner):
    """No new copy is made of that node's rooms, as if every request for one were lost."""
    pull = Follower._pull

    async def pull_from_others(follower, *args, **more):
        if follower._owner == owner.router.node.identity.id:
            await asyncio.sleep(1)
        else:
            await pull(follower, *args, **more)

    monkeypatch.setattr(Follower, "_pull", pull_from_others)


async def give_away_unmirrored(story, monkeypatch):
    """The room goes from the second host to the first, and only the third has a copy, from before that."""
    stop_following(monkeypatch, story.old)
    await story.other.call("transfer_room", room_id=ROOM, to_node=story.old.name)
    await asyncio.sleep(3)


@pytest.mark.parametrize("holder", ["present", "away at the transfer", "away at the restore", "restarted"])
@pytest.mark.parametrize("in_backup", [False, True], ids=["new to it", "back again"])
@simulated
async def test_a_room_that_came_after_the_backup_goes_on_from_its_former_owners_copy(
    story, monkeypatch, in_backup, holder
):
    old, other, third = story.hosts
    backup = await story.back_up() if in_backup else None
    await old.call("transfer_room", room_id=ROOM, to_node=other.name)
    await story.post(other, "kept")
    await story.settle()
    backup = backup or await story.back_up()
    await old.boot()  # Which ends the pulls that are under way.
    if holder == "away at the transfer":
        third.crash()
    with monkeypatch.context() as lossy:
        await give_away_unmirrored(story, lossy)
        if holder != "present":
            third.crash()
        if holder == "restarted":
            await third.boot()
        await story.restore(backup)
    await asyncio.sleep(PATIENCE_SECONDS + 10)
    if not third.up:
        await third.boot()
    await asyncio.sleep(10)
    await story.settle()
    await story.post(old, "later")
    assert story.texts(story.owner()) == ["kept", "later"]


@pytest.mark.parametrize("end", ["deleted", "private"])
@simulated
async def test_a_former_owners_copy_does_not_outlast_the_room(story, monkeypatch, end):
    old, other, _ = story.hosts
    await old.call("transfer_room", room_id=ROOM, to_node=other.name)
    await story.post(other, "hunter2")
    await story.settle()
    await old.boot()
    await give_away_unmirrored(story, monkeypatch)
    assert story.hosts[2].name in story.on_disk("hunter2")
    if end == "deleted":
        await old.call("delete_room", room_id=ROOM)
    else:
        await old.call("update_room", room_id=ROOM, visibility="private")
        old.crash()
    await asyncio.sleep(5)
    assert story.hosts[2].name not in story.on_disk("hunter2")


@simulated
async def test_copies_that_were_no_newer_than_the_backup_count_as_copies_again(story):
    await story.settle()
    await story.restore(await story.back_up())
    await asyncio.sleep(10)
    [own] = [it for it in story.old.router.mesh.status().nodes if it.node == story.old.name]
    assert own.health.rooms_without_copy == 0
