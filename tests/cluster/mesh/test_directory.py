from council_cluster.mesh.directory.machine import Directory
from council_cluster.mesh.directory.owner_listings import JOURNAL_LENGTH
from council_cluster.mesh.directory.wire import decode_updates, encode_updates
from tests.cluster.loopback import room


def directory(node_id, *rooms, generation=1):
    made = Directory(node_id)
    made.begin_generation(generation)
    made.publish({listing.uid: listing for listing in rooms})
    return made


def tell(teller, listener):
    updates = decode_updates(encode_updates(teller.updates_for(listener.digest())))
    listener.merge(teller.digest(), updates)
    return updates


def test_what_changes_nothing_is_not_published():
    a = directory("a", room("design"))
    assert a.publish({"uid-design": room("design"), "never-public": None}) is None


def test_a_delta_holds_only_what_changed_and_no_private_name():
    a, b = directory("a", room("old"), room("secret", "1")), directory("b")
    tell(a, b)
    a.publish({"2": room("briefly-public", "2"), "uid-new": room("new")})
    a.publish({"1": None, "2": None})
    [delta] = tell(a, b)
    assert (delta.listed, delta.unlisted) == ((room("new"),), ("1", "2"))
    assert "secret" not in repr(vars(b._by_owner["a"]))


def test_a_delta_that_skips_a_step_is_ignored():
    a, b = directory("a"), directory("b")
    tell(a, b)
    a.publish({"uid-first": room("first")})
    b.merge({}, [a.publish({"uid-second": room("second")})])
    assert b.owner_of("second") is None
    tell(a, b)
    assert (b.owner_of("first"), b.owner_of("second")) == ("a", "a")


def test_a_peer_far_behind_gets_a_snapshot():
    a, b = directory("a", room("gone")), directory("b")
    tell(a, b)
    a.publish({"uid-gone": None})
    for number in range(JOURNAL_LENGTH):
        a.publish({"1": room(f"name-{number}", "1")})
    [snapshot] = tell(a, b)
    assert (snapshot.since, b.owner_of("gone"), b.owner_of(f"name-{number}")) == (None, None, "a")


def test_an_owner_restored_to_an_earlier_generation_outbids_its_past():
    b = directory("b")
    tell(directory("a", room("lost"), generation=9), b)
    restored = directory("a", room("kept"), generation=2)
    tell(b, restored)
    tell(restored, b)
    assert (b.owner_of("lost"), b.owner_of("kept")) == (None, "a")


def test_the_older_room_keeps_a_contested_name():
    c = directory("c")
    tell(directory("a", room("design", "1", created_at=20)), c)
    tell(directory("b", room("design", "2", created_at=10)), c)
    assert c.owner_of("design") == "b"


def test_a_room_that_moved_belongs_to_its_highest_epoch():
    c = directory("c")
    tell(directory("b", room("design", "1", epoch=1), room("old-name", "2", epoch=1)), c)
    tell(directory("a", room("design", "1", epoch=2), room("new-name", "2", epoch=2)), c)
    assert [c.owner_of(name) for name in ("design", "old-name", "new-name")] == ["a", None, "a"]
