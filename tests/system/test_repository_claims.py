"""Claims across rooms and nodes, waiting for them, and ending another's. Faults are in `tests/cluster`."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.support.nodes import stored_bytes, unique
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until


@pytest.fixture
def repo():
    return f"example.org/acme/{unique('repo')}"


@pytest.fixture
def far(peer):
    return Room(peer)


def held_in(room):
    return [claim["claim_id"] for agent in room.call("who_is_here")["agents"] for claim in agent["claims"]]


def refusal(room, **arguments):
    return room.node.refusal("claim", room_id=room.id, **arguments)


def test_clones_agree_across_rooms_and_nodes(room, far, repo):
    password = unique("password")
    won = room.call("claim", author="ada", paths=["src"], repo=f"https://ada:{password}@{repo}.git")
    over_ssh = "git@" + repo.replace("/", ":", 1)

    lost = refusal(far, author="bo", paths=["src/a.py"], repo=over_ssh)

    assert (won["repo"], won["warnings"]) == (repo, [])
    assert (lost.error["claim_id"], lost.error["room_id"]) == (won["claim_id"], room.id)
    assert held_in(far) == []
    assert password.encode() not in stored_bytes(room.node)
    far.call("claim", author="bo", paths=["src/a.py"], repo=f"{repo}-other")
    far.call("claim", author="bo", paths=["src/b.py"])
    far.node.call("release_claim", claim_id=won["handle"], author="ada")
    assert far.call("claim", author="bo", paths=["src/c.py"], repo=repo)["warnings"] == []


def test_six_rooms_race_for_a_new_repository(cluster, repo):
    rooms, start = [Room(it) for it in cluster * 2], Barrier(6, timeout=60)

    def race(runner, lap):
        start.wait()
        try:
            won = rooms[runner].call("claim", author=f"r{runner}", paths=["a.py"], repo=f"{repo}-{lap}")
        except Refused as lost:
            return False, lost.error["holder"]
        assert won["warnings"] == []
        return True, won["holder"]

    with ThreadPoolExecutor(6) as pool:
        for lap in range(3):
            outcomes = list(pool.map(race, range(6), [lap] * 6))
            [winner] = [holder for won, holder in outcomes if won]
            assert {holder for _, holder in outcomes} == {winner}


def test_a_refused_renewal_keeps_the_claim_and_a_retry_repeats_only_a_grant(room, far, repo):
    other = room.call("claim", author="ada", paths=["src"], repo=repo)
    own = far.call("claim", author="bo", task="docs", paths=["docs"], repo=repo)
    wider = {"author": "bo", "task": "docs", "paths": ["docs", "src"], "repo": repo, "request_id": "1"}

    assert refusal(far, **wider).error["holder"] == refusal(far, **wider).error["holder"] == "ada"
    assert refusal(room, author="cy", paths=["docs"], repo=repo).error["claim_id"] == own["claim_id"]
    room.node.call("release_claim", claim_id=other["claim_id"], author="ada")
    renewed = far.call("claim", **wider)

    assert (renewed["claim_id"], renewed["paths"]) == (own["claim_id"], ["docs", "src"])
    assert far.call("claim", **wider) == renewed
    assert refusal(room, author="ada", paths=["src"], repo=repo).error["holder"] == "bo"


def test_a_loser_waits_for_an_expiry_on_another_node(cluster, room, far, repo):
    held = room.call("claim", author="ada", paths=["src"], repo=repo, ttl_seconds=1)
    wanted = {"room_id": far.id, "author": "bo", "paths": ["src"], "repo": repo}

    # Shorter than the time after which a waiter looks again by itself.
    won = cluster[2].call("claim", wait_seconds=4, ttl_seconds=1, **wanted)

    assert won["expires_at"] > held["expires_at"]
    room.call("claim", author="ada", task="docs")
    assert refusal(room, author="bo", task="docs", wait_seconds=0.05).error["holder"] == "ada"


def test_a_limited_key_takes_part_and_learns_nothing(node, room, far, repo):
    limited = far.node.with_key(node.call("add_key", name=unique("ci"), rooms=[far.id])["key"])
    held = room.call("claim", author="ada", paths=["src/secret*"], repo=repo)

    lost = limited.refusal("claim", room_id=far.id, paths=["src"], repo=repo)

    assert lost.code == "conflict"
    assert not any(it in json.dumps(lost.error) for it in ("ada", "secret", room.id, held["handle"]))
    assert limited.call("check_paths", repo=repo, paths=["src/secret.py"])["claim_ids"] == []
    own = limited.call("claim", room_id=far.id, paths=["docs"], repo=repo)
    assert refusal(room, author="ada", paths=["docs"], repo=repo).error["claim_id"] == own["claim_id"]


def test_a_private_rooms_claim_is_judged_on_its_node_alone(node, peer, room, far, repo):
    private = Room(node, visibility="private")
    private.call("claim", author="ada", paths=["src"], repo=repo)
    wanted = {"author": "bo", "repo": repo}

    assert refusal(room, paths=["src/a.py"], **wanted).error["room_id"] == private.id
    assert repo.encode() not in stored_bytes(peer)
    far.call("claim", paths=["src/b.py"], **wanted)
    peer.call("claim", room_id=room.id, paths=["src/c.py"], **wanted)
    assert peer.call("check_paths", repo=repo, paths=["src/d.py"])["claim_ids"] == []


@pytest.mark.parametrize("goes", ["private", "deleted"])
def test_a_room_that_goes_out_of_sight_frees_its_paths(room, far, repo, goes):
    far.call("claim", author="bo", paths=["docs"], repo=repo)
    room.call("claim", author="ada", paths=["src"], repo=repo)

    if goes == "private":
        room.node.call("bulk_visibility", room_ids=[room.id], visibility="private")
    else:
        room.call("delete_room")

    assert far.call("claim", author="bo", paths=["src"], repo=repo)["warnings"] == []


def test_an_operator_releases_a_claim_and_only_its_session_is_told(node, peer, room):
    agent = unique("codex")
    keyed = peer.with_key(node.call("add_key", name=agent)["key"])
    holder, sibling = keyed.in_session("fix"), keyed.in_session("docs")
    held = holder.call("claim", room_id=room.id, task="login")
    sibling.call("claim", room_id=room.id, task="docs")

    assert sibling.refusal("release_claim", claim_id=held["handle"], force=True).code == "forbidden"
    assert f"{held['handle']}  {agent}/fix" in peer.cli("claims", room.id).stdout
    assert "who has been told" in peer.cli("release", held["handle"], "--force").stdout

    [told] = holder.call("check_inbox")["items"]
    assert f"released your claim {held['handle']}" in told["text"]
    assert sibling.call("check_inbox")["items"] == []
    assert "An operator had already" in holder.say("release_claim", claim_id=held["handle"]).text


def test_revoking_a_key_frees_its_claims_and_rotating_does_not(node, far):
    names = [unique("rotated"), unique("revoked")]
    kept, _ = (
        node.with_key(node.call("add_key", name=it)["key"]).call("claim", room_id=far.id, task=it)
        for it in names
    )

    node.call("rotate_key", name=names[0])
    node.call("revoke_key", name=names[1])
    wait_until(lambda: held_in(far) == [kept["claim_id"]])

    node.call("revoke_key", name=names[0])
    wait_until(lambda: held_in(far) == [])


def test_a_hook_learns_of_other_sessions_claims_on_a_file(cluster, room, repo):
    agent = unique("codex")
    holder, other = cluster[1].in_session("fix"), cluster[2].in_session("docs")
    held = holder.call("claim", room_id=room.id, author=agent, paths=["**/*.py", "app/[id]"], repo=repo)
    other.call("claim", room_id=room.id, author=agent, paths=["README.md"], repo=repo)

    def claims_on(path, session=other):
        return session.call("check_paths", repo=f"https://{repo}.git", paths=[path], author=agent)[
            "claim_ids"
        ]

    assert claims_on("src/a.py") == claims_on("app/[id]/page.tsx") == [held["handle"]]
    assert claims_on("Makefile") == claims_on("README.md") == claims_on("src/a.py", holder) == []
