from tests.support.rooms import Room


def archived(node, room):
    return [message["content"] for message in node.call("read_archive", room_id=room.id)["messages"]]


def test_a_message_that_only_an_archive_has_can_be_purged_by_its_owner(room, node, peer):
    secret, _ = room.post("a leaked password"), room.post("kept")
    room.call("archive_room", delete=True)

    assert (
        f"is on node {node.name}" in peer.refusal("delete_messages", message_ids=secret, purge=True).message
    )
    assert node.call("delete_messages", message_ids=secret[:8], purge=True)["count"] == 1
    assert archived(peer, room) == ["kept"]
    assert b"leaked password" not in b"".join(path.read_bytes() for path in node.data_dir.glob("*.db*"))


def test_a_message_that_moves_into_a_private_room_leaves_public_archives(room, node, peer):
    secret, _ = room.post("misplaced"), room.post("kept")
    room.call("archive_room")
    node.call("move_messages", message_ids=secret, target_room_id=Room(node, visibility="private").id)

    assert archived(peer, room) == ["kept"]


def test_each_node_reads_its_own_of_two_archives_of_one_name(node, peer):
    name = None
    for owner in (node, peer):
        room = Room(owner, id=name)
        name = room.id
        room.post(owner.name)
        room.call("archive_room", delete=True)

    assert (archived(node, room), archived(peer, room)) == ([node.name], [peer.name])
