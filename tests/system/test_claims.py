from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.support.nodes import unique
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until


def held_in(room):
    return [claim for agent in room.call("who_is_here")["agents"] for claim in agent["claims"]]


def test_eight_agents_on_three_nodes_race_for_one_claim(cluster, room):
    start = Barrier(8, timeout=60)

    def race(runner, lap):
        wanted = (
            {"task": f"Lap {lap}"} if lap % 2 else {"paths": [f"src/{lap}/{'*' * (runner % 3) or 'a.py'}"]}
        )
        start.wait()
        try:
            return True, cluster[runner % 3].call("claim", room_id=room.id, author=f"r{runner}", **wanted)[
                "holder"
            ]
        except Refused as lost:
            return False, lost.error["holder"]

    with ThreadPoolExecutor(8) as pool:
        for lap in range(100):
            outcomes = list(pool.map(race, range(8), [lap] * 8))
            [winner] = [holder for won, holder in outcomes if won]
            assert {holder for _, holder in outcomes} == {winner}


def test_a_loser_is_told_the_holder_and_the_expiry(room, peer):
    won = room.say("claim", author="ada", task="Fix login", paths=["src/**"]).footer

    for wanted in {"paths": ["./src/a.py"]}, {"task": "fix  LOGIN"}:
        lost = peer.refusal("claim", room_id=room.id, author="bo", **wanted)
        assert (lost.code, lost.error["expires_at"]) == ("conflict", won["expires_at"])
        assert "'ada'" in lost.message
        assert won["expires_at"][11:19] in lost.message
    assert room.call("claim", author="bo", paths=["docs"])["holder"] == "bo"
    assert Room(peer).call("claim", author="bo", paths=["src"])["holder"] == "bo"


def test_claiming_again_renews(room):
    first = room.call("claim", author="ada", task="login", paths=["src"], note="Half done", ttl_seconds=60)

    for same in {"task": "LOGIN"}, {"paths": ["./src/"]}:
        again = room.call("claim", author="Ada", **same)
        assert (again["claim_id"], again["renewed"]) == (first["claim_id"], True)
        assert again["expires_at"] > first["expires_at"]
    assert [(it["task"], it["paths"], it["note"]) for it in held_in(room)] == [
        ("login", ["src"], "Half done")
    ]


def test_a_release_through_any_node_posts_its_outcome_once(room, peer):
    ending = {"claim_id": room.call("claim", author="ada", task="login")["claim_id"], "outcome": "Merged."}

    assert peer.refusal("release_claim", author="bo", **ending).code == "forbidden"
    released = peer.call("release_claim", author="ada", request_id="1", **ending)

    assert released["was"] == "held"
    assert peer.call("release_claim", author="ada", request_id="1", **ending) == released
    assert "already released" in peer.say("release_claim", author="ada", **ending).text
    assert room.texts() == ["Merged."]
    assert not room.call("claim", author="bo", task="login")["renewed"]


def test_a_holder_whose_claim_ran_out_is_told(room):
    old = room.call("claim", author="ada", paths=["src"], ttl_seconds=1)
    new = wait_until(lambda: room.call("claim", author="bo", paths=["src/a.py"]), ignoring=Refused)

    reply = room.node.say("release_claim", claim_id=old["claim_id"], author="ada")

    assert reply.footer["was"] == "expired"
    assert "ran out" in reply.text
    assert "bo took it over" in reply.text
    assert [it["claim_id"] for it in held_in(room)] == [new["claim_id"]]


def test_a_private_rooms_claim_exists_on_its_node_only(node, peer):
    task = unique("task")
    ending = {
        "author": "ada",
        "claim_id": Room(node, visibility="private").call("claim", author="ada", task=task)["claim_id"],
    }

    assert task in node.say("who_is_here").text
    assert task not in peer.say("who_is_here").text
    assert peer.refusal("release_claim", **ending).code == "not_found"
    assert node.call("release_claim", **ending)["was"] == "held"


def test_nobody_claims_or_releases_in_anothers_name(node, room):
    name = unique("keyed")
    keyed = node.with_key(node.call("add_key", name=name)["key"])
    own = keyed.call("claim", room_id=room.id, task="login")

    assert keyed.refusal("claim", room_id=room.id, author="ada", task="x").code == "forbidden"
    assert node.refusal("claim", room_id=room.id, author=name, task="x").code == "forbidden"
    assert node.refusal("release_claim", claim_id=own["claim_id"], author=name).code == "forbidden"
    assert keyed.call("release_claim", claim_id=own["claim_id"])["was"] == "held"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "task, paths or both"),
        ({"paths": ["a", "/b"]}, "absolute"),
        ({"task": "x", "ttl_seconds": -1}, "86,400"),
    ],
)
def test_bad_claims_name_their_fault(room, given, cause):
    assert cause in room.node.refusal("claim", room_id=room.id, author="ada", **given).message
    assert held_in(room) == []


def test_without_its_owner_nothing_is_decided_and_a_restart_forgets_nothing(nodes):
    owner, other = nodes.mesh("alder", "birch")
    room, elsewhere = Room(owner), Room(other)
    room.post("Starting.", author="ada")
    held = room.call("claim", author="ada", task="login")

    with owner.frozen():
        posted = elsewhere.call("post_to_room", author="bo", message="@ada?")
    assert [agent["state"] for agent in posted["mentioned"]] == ["unknown"]
    assert "alder did not answer" in posted["warnings"][0]

    owner.stop()
    assert other.refusal("claim", room_id=room.id, author="bo", task="other").code == "owner_unreachable"
    assert "alder" in other.refusal("release_claim", claim_id=held["claim_id"], author="ada").message

    owner.start()
    assert owner.refusal("claim", room_id=room.id, author="bo", task="login").error["holder"] == "ada"
    assert room.call("post_to_room", author="bo", message="@ada?")["mentioned"][0]["state"] == "away"
