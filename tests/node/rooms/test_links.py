import pytest

from council_node.rooms.links.operations.walk import MAX_MESSAGES, LinkedMessage, Visited, _Walk
from council_node.rooms.links.table import MessageLink
from tests.support.rooms import Room


def edges(node, message_id, **more):
    links = node.call("get_links", message_id=message_id, **more)["links"]
    return [(link["from_id"], link["relation"], link["to_id"]) for link in links]


def link(node, from_id, to_id, relation="relates"):
    return node.call("link_messages", from_id=from_id, to_id=to_id, relation=relation)


@pytest.mark.parametrize("asked", range(3))
def test_a_link_across_nodes_is_made_seen_and_removed_from_any(cluster, room, peer, asked):
    node = cluster[asked]
    source, target = room.post("one"), Room(peer).post("two")

    made, repeated = link(node, source[:8], target, "Depends-On"), link(peer, source, target, "depends-on")

    assert (made["created"], repeated["created"], repeated["link_id"]) == (True, False, made["link_id"])
    assert edges(node, source) == edges(node, target) == [(source, "depends-on", target)]
    assert f"link #{made['link_id']}" in node.say("get_links", message_id=target).text
    node.call("unlink_messages", link_id=made["link_id"])
    assert edges(node, source) == edges(node, target) == []
    assert node.refusal("unlink_messages", link_id=made["link_id"]).code == "not_found"


def test_a_message_is_not_linked_to_its_own_revision(node, room):
    old = room.post("one")
    new = node.call("update_message", message_id=old, content="two")["message_id"]
    assert (
        node.refusal("link_messages", from_id=new, to_id=old, relation="refines").code == "invalid_argument"
    )
    assert edges(node, old) == [(new, "revised_by", old)]


def test_a_walk_crosses_nodes_in_both_directions_and_ends_on_a_cycle(cluster):
    a, b, c, d = (Room(node).post("text") for node in (*cluster, cluster[0]))
    for pair in ((a, b), (c, b), (c, d), (d, c)):
        link(cluster[0], *pair)

    def distances(depth):
        graph = cluster[2].call("get_links", message_id=a, depth=depth)
        return [(message["id"], message["distance"]) for message in graph["messages"]], len(graph["links"])

    assert distances(2) == ([(a, 0), (b, 1), (c, 2)], 2)
    assert distances(99) == ([(a, 0), (b, 1), (c, 2), (d, 3)], 4)


def test_a_walk_is_bounded():
    heading = dict.fromkeys(("id", "handle", "room_id", "node", "author", "message_type", "text"), "start")
    walk = _Walk(Visited(lineage="start", message=LinkedMessage(**heading, created_at=0, distance=0)))
    replies = [MessageLink(from_id=str(n), to_id="start", relation="reply") for n in range(MAX_MESSAGES + 5)]
    assert len(walk.follow(replies)) == MAX_MESSAGES - 1
    assert walk.graph([]).cut


def test_no_peer_hears_of_a_private_end(node, peer, room):
    secret = Room(node, visibility="private").post("secret")
    near, far = room.post("near"), Room(peer).post("far")
    made = [link(node, *pair) for pair in ((secret, far), (far, secret), (near, secret))]

    assert [each["one_sided"] for each in made] == [True, True, False]
    assert len(edges(node, secret)) == 3
    assert edges(peer, near, depth=5) == edges(peer, far, depth=5) == []
    assert not any(secret.encode() in path.read_bytes() for path in peer.data_dir.glob("*.db*"))
    for each in made:
        assert peer.refusal("unlink_messages", link_id=each["link_id"]).code == "not_found"
        node.call("unlink_messages", link_id=each["link_id"])
    assert edges(node, secret) == []


@pytest.mark.slow
def test_what_an_absent_node_holds_is_named_and_can_be_finished_later(nodes):
    here, there = nodes.mesh("alder", "birch")
    near, far = Room(here).post("near"), Room(there).post("far")
    link_id = link(here, near, far)["link_id"]
    there.stop()
    here.wait_to_see(there, state="left")

    reply = here.say("get_links", message_id=near)
    assert far in reply.text
    assert "birch" in reply.warnings[0]
    assert "birch" in here.say("unlink_messages", link_id=link_id).warnings[0]
    assert "node birch, which is away" in here.say("delete_messages", message_ids=[near], purge=True).text

    there.start()
    here.wait_to_see(there)
    here.call("unlink_messages", link_id=link_id)
    assert edges(there, far) == []
