"""In a cluster that is larger than a name's keepers, few nodes are asked, and no answer is the worse for it."""

import asyncio

import pytest

from council_cluster.mesh.directory.driver import DirectoryDriver
from council_cluster.mesh.directory.keepers import KEEPERS
from council_cluster.routing import answering
from council_cluster.transport.methods import EXCHANGE
from council_node.base.errors import HubError
from tests.cluster import virtual_hardware, whole_nodes
from tests.support.disks import owned_in


def left_out(owner, hosts, name):
    """The hosts that are not told of a new room at once."""
    told = {owner.node_id, *owner.router.mesh.listings.keepers_of(name)}
    return [host for host in hosts if host.node_id not in told]


async def a_project_is_searched_only_where_it_is(hosts, asked):
    first, second, *_, asker = hosts

    async def search(project):
        asked.clear()
        found = await asker.call("search_messages", query="lantern", project=project, cluster_wide=True)
        assert not found.warnings
        return len(found.hits), sorted(node for node, operation in asked if operation == "search_here")

    for host, project in ((first, "harbour"), (second, "mill")):
        await host.call("create_room", id=host.name, project=project)
        await host.call("post_to_room", room_id=host.name, author="ada", message="A lantern.")
    assert await search("harbour") == (1, [first.name])
    await second.call("update_room", room_id=second.name, project="harbour")
    assert await search("harbour") == (2, [first.name, second.name])
    assert await search("mill") == (0, [])
    assert await search(None) == (2, [host.name for host in hosts[:-1]])


async def a_new_room_is_known_to_few_and_usable_by_all(hosts, asked):
    owner = hosts[0]
    await owner.call("create_room", id="fresh")
    assert sum(bool(host.router.mesh.owner_of("fresh")) for host in hosts) == KEEPERS
    poster, hider, lister = left_out(owner, hosts, "fresh")

    asked.clear()
    assert not (await poster.call("post_to_room", room_id="fresh", author="ada", message="Hello.")).queued
    assert {node for node, _ in asked} == {owner.name}
    with pytest.raises(HubError, match=owner.name):
        await hider.call("create_room", id="fresh", visibility="private")
    await lister.call("list_rooms", cluster_wide=True)
    assert lister.router.mesh.owner_of("fresh") == owner.node_id


async def one_of_two_rivals_gets_a_name(hosts, asked):
    for name in map("race-{}".format, range(12)):
        # Neither keeps the name for the other.
        rivals = left_out(hosts[0], hosts, name)[:2]
        opened = await asyncio.gather(*(it.call("get_or_create_room", id=name) for it in rivals))
        assert sorted(it.created for it in opened) == [False, True]
        assert sum(room.name == name for it in rivals for room in owned_in(it.folder)) == 1


async def a_new_room_outlasts_its_owner(hosts, asked):
    owner = hosts[0]
    await owner.call("create_room", id="orphan")
    poster, rival, _ = left_out(owner, hosts, "orphan")
    owner.crash()
    with pytest.raises(HubError, match=owner.name):
        await rival.call("create_room", id="orphan")
    assert (await poster.call("post_to_room", room_id="orphan", author="ada", message="Hello.")).queued


def test_seven_nodes_whose_gossip_brings_no_rooms(tmp_path, monkeypatch):
    asked, answer = [], answering.answer

    async def noting(router, envelope, sender):
        if envelope.operation in ("search_here", "describe_room", "post_to_room"):
            asked.append((router.node.identity.name, envelope.operation))
        return await answer(router, envelope, sender)

    async def story(cluster):
        for host in cluster.hosts:
            for peer in host.router.mesh.alive():
                await host.router.mesh.sync_directory(peer)
        for part in (
            a_project_is_searched_only_where_it_is,
            a_new_room_is_known_to_few_and_usable_by_all,
            one_of_two_rivals_gets_a_name,
            a_new_room_outlasts_its_owner,
        ):
            await part(cluster.hosts, asked)

    monkeypatch.setattr(answering, "answer", noting)
    monkeypatch.setattr(DirectoryDriver, "start", lambda _: None)
    monkeypatch.setattr(whole_nodes, "MIRRORS", 0)
    whole_nodes.Cluster(tmp_path, 7, seed=0).run(story)


@pytest.mark.parametrize("size", [4, 8])
def test_a_mention_and_a_new_room_take_as_many_calls_at_any_size(tmp_path, monkeypatch, size):
    calls, dial = [], virtual_hardware._Client.dial

    async def noting(client, address, receiver, method, request, timeout):
        calls.append(getattr(request, "operation", method.path))
        return await dial(client, address, receiver, method, request, timeout)

    async def story(cluster):
        poster, owner, *_, sleeper = cluster.hosts
        await owner.call("create_room", id="quay")

        async def mention(text):
            posted = await poster.call("post_to_room", room_id="quay", author="ada", message=text)
            return [it.state for it in posted.mentioned]

        waiting = asyncio.create_task(sleeper.call("check_inbox", author="bo", wait_seconds=20))
        await asyncio.sleep(1)
        calls.clear()
        assert await mention("@bo") == ["waiting"]
        assert (await waiting).count == 1
        assert (calls.count("recognise_names"), calls.count("inbox_part")) == (1, 1)

        # Its node still wants its posts, but that does not make it a waiter.
        await asyncio.sleep(2)
        assert await mention("@bo") == ["away"]
        assert await mention("@bo @nobody") == ["away", "unknown"]

        for name in map("new-{}".format, range(6)):
            calls.clear()
            await poster.call("create_room", id=name)
            assert calls.count(EXCHANGE.path) == 2 * KEEPERS
            assert sum(bool(host.router.mesh.owner_of(name)) for host in cluster.hosts) == KEEPERS

    monkeypatch.setattr(virtual_hardware._Client, "dial", noting)
    monkeypatch.setattr(DirectoryDriver, "start", lambda _: None)
    monkeypatch.setattr(whole_nodes, "MIRRORS", 0)
    whole_nodes.Cluster(tmp_path, size, seed=0).run(story)
