from council_node.rooms.operations.concept_map import MAX_ROOMS
from tests.support.nodes import unique
from tests.support.rooms import Room


def depths(asked, root, **arguments):
    rooms = asked.call("get_concept_map", room_id=root.id, **arguments)["rooms"]
    return [(room["id"], room["depth"]) for room in rooms]


def test_it_crosses_nodes_to_the_depth_asked(cluster, node):
    chain = [Room(node)]
    for step in range(1, 5):
        chain.append(Room(cluster[step % 3], related_rooms=[chain[-1].id]))
    whole = [(room.id, depth) for depth, room in enumerate(chain)]

    assert depths(node, chain[0]) == whole[:4]
    assert depths(node, chain[0], max_depth=0) == whole[:1]
    assert depths(node, chain[0], max_depth=99) == whole


def test_it_infers_from_tags_but_not_from_flags_or_a_peers_private_rooms(node, peer):
    tag = unique("tag")
    root, kin = Room(node, tags=[tag, "stale"]), Room(peer, tags=[tag.upper()])
    Room(peer, tags=[tag], visibility="private")
    Room(node, tags=["stale"])

    assert depths(node, root, infer_from="project,tags") == [(root.id, 0), (kin.id, 1)]
    assert f"shares tag {tag} with {root.id}" in root.say("get_concept_map", infer_from="tags").text


def test_it_is_bounded_and_says_so(node):
    root = Room(node, related_rooms=[unique() for _ in range(MAX_ROOMS + 1)])
    answer = root.call("get_concept_map")
    assert (len(answer["missing"]), answer["truncated"]) == (MAX_ROOMS, True)
