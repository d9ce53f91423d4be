"""A home node, on simulated nodes. The first is a laptop, and the second its home."""

import asyncio

import pytest

from council_gateway.cli.doctor import running
from council_node.app import open_node
from council_node.base.errors import HubError, OwnerUnreachable
from council_node.core.caller import SYSTEM
from council_node.core.home import Home
from council_node.features.claims.arbiter.election import ARBITERS, repo_key
from council_node.store.folder import DATABASE_FILE
from tests.cluster import whole_nodes
from tests.support.disks import mirrors_in, owned_in, select
from tests.support.restoring import restore

REPO = "example.org/shop"


@pytest.fixture
def play(tmp_path, monkeypatch):
    def run(story, size=2, **homes):
        homes = {"n0": "n1"} | homes
        monkeypatch.setattr(
            whole_nodes, "open_node", lambda folder, name: open_node(folder, name, Home(homes.get(name)))
        )
        whole_nodes.Cluster(tmp_path, size, seed=1).run(lambda cluster: story(cluster, *cluster.hosts))

    return run


def rooms_of(host):
    return {room.name for room in owned_in(host.folder)}


def copies_at(host):
    return {name for it in mirrors_in(host.folder) for (name,) in select(it, "SELECT id FROM rooms")}


async def warnings(host):
    return " ".join((await host.call("cluster_status")).warnings)


async def stop(host):
    await host.leave()
    host.crash()


async def arbiter_of(host):
    node = host.router.node
    return (await host.process.spawn(node.read(SYSTEM, lambda tx: ARBITERS.get(tx, repo_key(REPO))))).node


def test_every_kind_of_public_room_goes_home_and_its_creator_mirrors_it(play, monkeypatch):
    monkeypatch.setattr(whole_nodes, "MIRRORS", 1)

    async def story(cluster, laptop, home, *others):
        created = await laptop.call("create_room", id="design")
        assert (created.created, created.room.node) == (True, "n1")
        await laptop.call("get_or_create_room", id="joined")
        await laptop.call("start_debate", room_id="debate", question="Why?", participants=["a"], chair="c")
        huddle = await laptop.call("huddle_create", purpose="Review", orchestrator={"id": "o"}, seats=[])
        post = await laptop.call("post_to_room", room_id="design", author="ada", message="A tangent")
        await laptop.call("fork_thread", start_message_id=post.message_id, new_room_id="fork")
        await laptop.call("create_room", id="secret", visibility="private")
        await laptop.call("create_matter", name="shop")
        await laptop.call("update_room", room_id="matter:shop", visibility="public")

        at_home = {"design", "joined", "debate", huddle.huddle_id, "fork"}
        assert rooms_of(home) == at_home
        await asyncio.sleep(8)
        assert rooms_of(laptop) == {"secret", "matter:shop"}
        assert copies_at(laptop) == at_home
        assert not at_home & set().union(*map(copies_at, others))
        assert (await laptop.call("plan_drain", home=True)).moves == []

    play(story, size=3)


def test_rooms_wait_for_their_home_through_a_restart_unless_an_operator_places_them(play):
    async def story(cluster, laptop, home):
        await stop(home)
        for name in ("waits", "kept", "hidden"):
            assert (await laptop.call("create_room", id=name)).room.node == "n0"
        await laptop.call("transfer_room", room_id="kept", to_node="n0")
        await laptop.call("update_room", room_id="hidden", visibility="private")
        await laptop.call("claim", room_id="kept", author="ada", task="api", paths=["src/"], repo=REPO)
        assert "n1 is away. Rooms that move when it is back: 1." in await warnings(laptop)

        await laptop.boot()
        await home.boot()
        await cluster.until(lambda: [] if rooms_of(home) == {"waits"} else ["It has not moved"], 30)
        # The laptop keeps its fenced row until it hears that the move succeeded.
        fenced = "SELECT id FROM rooms WHERE id = 'waits'"
        await cluster.until(lambda: select(laptop.folder / DATABASE_FILE, fenced), 30)
        await laptop.call("transfer_room", room_id="waits", to_node="n0")
        await asyncio.sleep(5)

        assert (rooms_of(home), await warnings(laptop)) == (set(), "")
        assert await arbiter_of(laptop) == home.router.node.identity.id

    play(story)


def test_a_room_is_made_private_at_the_node_that_asks_or_not_at_all(play):
    async def story(cluster, laptop, home, other):
        for name in ("mine", "stuck"):
            await laptop.call("create_room", id=name)
        await laptop.call("post_to_room", room_id="mine", author="ada", message="Keep this")

        with pytest.raises(HubError, match="operator's key") as refused:
            await other.call("update_room", room_id="mine", visibility="private")
        assert "stays public" in refused.value.message
        [room] = (await laptop.call("update_room", room_id="mine", visibility="private")).rooms
        assert (room.node, room.visibility, rooms_of(home)) == ("n0", "private", {"stuck"})
        assert (await laptop.call("get_messages", room_id="mine")).messages[0].content == "Keep this"

        # Each is asked for while the room is on its way home again.
        for pause in (0, 0.002, 0.01, 0.03, 0.1, 1.5):
            await laptop.call("update_room", room_id="mine", visibility="public")
            await asyncio.sleep(pause)
            hidden = await laptop.call("bulk_visibility", room_ids=["mine"], visibility="private")
            assert [(it.node, it.visibility) for it in hidden.rooms] == [("n0", "private")]

        await stop(home)
        with pytest.raises(OwnerUnreachable):
            await laptop.call("update_room", room_id="stuck", visibility="private")
        assert (rooms_of(laptop), rooms_of(home)) == ({"mine"}, {"stuck"})

    play(story, size=3)


def test_making_all_private_fetches_what_this_node_sent_home_and_names_what_it_cannot(play):
    async def story(cluster, laptop, home, other):
        async def hide_all():
            done = await laptop.call("bulk_visibility", all=True, visibility="private")
            return {(it.room_id, it.node, it.visibility) for it in done.rooms}, done.failures

        for host, name in (laptop, "one"), (laptop, "two"), (home, "homes"), (other, "others"):
            await host.call("create_room", id=name)
        assert await hide_all() == ({("one", "n0", "private"), ("two", "n0", "private")}, [])
        assert rooms_of(home) == {"homes", "others"}

        await laptop.call("create_room", id="stuck")
        await asyncio.sleep(5)
        await stop(home)
        _, failures = await hide_all()
        assert [(it.item, it.code) for it in failures] == [("stuck", "owner_unreachable")]

    play(story, size=3, n2="n1")


@pytest.mark.slow
def test_a_room_goes_back_to_a_restored_home_with_what_the_backup_lacks(play):
    async def story(cluster, laptop, home):
        await laptop.call("create_room", id="design")
        await asyncio.sleep(5)
        backup = home.folder.parent / "backup.db"
        await home.call("back_up_node", path=str(backup))
        await home.call("post_to_room", room_id="design", author="ada", message="After the backup")
        await asyncio.sleep(5)
        home.crash()
        restore(backup, home.folder)
        await home.boot()
        await asyncio.sleep(45)

        assert (rooms_of(laptop), rooms_of(home)) == (set(), {"design"})
        [message] = (await home.call("get_messages", room_id="design")).messages
        assert message.content == "After the backup"

    play(story)


def test_a_room_is_joined_from_its_mirror_when_its_home_has_just_gone_silent(play):
    async def story(cluster, laptop, home):
        await laptop.call("create_room", id="design")
        await asyncio.sleep(5)
        cluster.network.cuts |= {("n0", "n1"), ("n1", "n0")}
        joined = await laptop.call("get_or_create_room", id="design", topic="Tokens")
        assert (joined.room.node, joined.created) == ("n1", False)
        assert "may not have been applied" in " ".join(joined.warnings)
        again = await laptop.call("get_or_create_room", id="design", request_id="no-details")
        assert "details" not in " ".join(again.warnings)

    play(story)


def test_nodes_that_name_each_other_move_a_room_once_and_a_wrong_name_is_reported(play):
    async def story(cluster, a, b, lost):
        for host in (a, b, lost):
            await host.call("create_room", id=f"of-{host}")
        await a.call("claim", room_id="of-n1", author="ada", task="api", paths=["src/"], repo=REPO)
        await asyncio.sleep(5)

        assert [[(it.name, it.epoch) for it in owned_in(host.folder)] for host in (a, b, lost)] == [
            [("of-n1", 2)],
            [("of-n0", 2)],
            [("of-n2", 1)],
        ]
        assert await arbiter_of(a) == b.router.node.identity.id
        assert "'sever' is unknown" in await warnings(lost)

    play(story, size=3, n1="n0", n2="sever")


def test_the_doctor_suggests_a_home_to_a_node_that_is_often_away_with_shared_rooms(play):
    async def advice(host):
        found = running.home(await host.call("cluster_vitals"), await host.call("check_peers"))
        return " ".join(it.fix for it in found)

    async def story(cluster, laptop, server):
        for host in (laptop, server):
            await host.call("create_room", id=host.name)
            for author in ("ada", "bo"):
                await host.call("post_to_room", room_id=host.name, author=author, message="Hello")
        for _ in range(running.OFTEN_AWAY):
            assert await advice(laptop) == ""
            await stop(laptop)
            await laptop.boot()
            await cluster.until(cluster.strangers, 10)

        assert "COUNCIL_HOME_NODE to a node that stays on, such as n1" in await advice(laptop)
        assert await advice(server) == ""

    play(story, n0=None)
