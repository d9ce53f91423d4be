import pytest

from council_cluster.directory.catalogue import JOURNAL_LENGTH
from council_cluster.directory.machine import Directory
from council_cluster.directory.wire import decode_updates, encode_updates
from tests.cluster.loopback import room
from tests.cluster.simulation import Simulation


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
    assert "secret" not in repr(vars(b._catalogues["a"]))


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


@pytest.mark.parametrize("seed", range(30))
def test_views_and_directories_converge_after_any_faults(seed):
    sim = Simulation(5, seed, loss=0.1, delay=0.3)
    sim.run_until(sim.views_agree, 60)
    rng, names = sim.rng, list(sim.nodes)
    faults = [
        sim.kill,
        sim.leave,
        sim.boot,
        lambda name: sim.pause(name, rng.uniform(0, 10)),
        lambda name: sim.cuts.add((name, rng.choice(names))),
    ]
    for _ in range(20):
        rng.choice(faults)(rng.choice(names))
        for owner in sim.up():
            uid = f"{owner}-{rng.randrange(4)}"
            sim.nodes[owner].directory.publish({uid: rng.choice([None, room(f"{uid}-{rng.random()}", uid)])})
        sim.run(rng.uniform(0, 3))

    sim.cuts.clear()
    for name in sorted(set(names) - set(sim.up())):
        sim.boot(name)

    def rooms_known_to(name):
        return {listing for update in sim.nodes[name].directory.updates_for({}) for listing in update.listed}

    truth = {listing for node in sim.nodes.values() for listing in node.directory.own.rooms.values()}
    sim.run_until(lambda: sim.views_agree() and all(rooms_known_to(name) == truth for name in names), 60)
