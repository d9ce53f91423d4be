"""To other nodes a private room does not exist, and to a node with another cookie nothing does."""

import json
import secrets

import pytest

from tests.support.nodes import stored_bytes, unique
from tests.support.waiting import wait_until
from tests.support.world import World, examples, names_a_sample

CANARY = "zebrafinch"


def stored_by(node):
    """Every byte of a node's data folder and log."""
    return stored_bytes(node) + node.log.encode()


@pytest.fixture
def secret(node):
    return World(node, visibility="private", canary=CANARY)


@pytest.fixture(scope="module")
def loner(module_nodes, node):
    """A namesake of `node` outside the cluster, for rooms that the cluster really lacks."""
    return module_nodes.start(node.name)


@pytest.mark.parametrize(
    ("tool", "example"),
    [pytest.param(op.name, example, id=id) for id, op, example in examples() if names_a_sample(example)],
)
def test_a_peer_answers_as_if_the_room_did_not_exist(node, peer, secret, loner, tool, example):
    absent = World(loner)
    if "notebook_id" in example and example.get("action") != "create":
        node.call("edit_notebook", action="create", notebook_id=absent.notebook)  # Notebooks are not private.
    arguments = secret.substitute(example)
    before = secret.state()

    about_secret = peer.say(tool, **arguments)
    about_absent = peer.say(tool, **absent.substitute(example))

    assert CANARY not in about_secret.text
    assert about_secret.is_error == about_absent.is_error
    if tool not in (
        "create_room",
        "get_or_create_room",
    ):  # Their advice names similar rooms, made by the other.
        assert secret.normalise(about_secret.text) == absent.normalise(about_absent.text)
    assert secret.state() == before
    at_owner = node.say(tool, **secret.substitute(example))
    assert not at_owner.is_error or any(it in at_owner.text for it in ("has no Slack", "Only a person"))


def test_a_person_at_a_peer_cannot_answer_its_question(node, peer):
    room = unique()
    node.call("create_room", id=room, visibility="private")
    asked = node.call("ask_person", room_id=room, author=unique("agent"), question="Ship it?")
    answer = {"question_id": asked["question_id"], "answer": "Yes"}

    assert peer.with_key(peer.operator_key).refusal("answer_question", **answer).status == 404
    node.with_key(node.operator_key).call("answer_question", **answer)


def test_lists_and_searches_show_it_on_its_own_node_only(cluster, node, secret):
    for asked in cluster:
        listed = asked.call("list_rooms", project=secret.project, cluster_wide=True)
        found = asked.call("search_messages", query=CANARY, project=secret.project, cluster_wide=True)

        assert (listed["total"], len(found["hits"])) == ((2, 5) if asked is node else (0, 0))


def test_a_link_from_a_public_room_does_not_name_it(node, peer):
    public, private = unique(), unique()
    node.call("create_room", id=public)
    node.call("create_room", id=private, visibility="private", related_rooms=[public])

    assert private in json.dumps(node.call("read_room", room_id=public))
    assert private not in json.dumps(peer.call("read_room", room_id=public, include_related_summaries=True))


def test_peers_neither_store_nor_count_it(nodes):
    owner, other = nodes.mesh("alder", "birch")
    secret = World(owner, visibility="private", canary=CANARY)
    public = World(owner)
    assert secret.matter
    owner.call("cluster_status")

    def counted_by_peer():
        [health] = [
            seen["health"] for seen in other.call("cluster_status")["nodes"] if seen["node"] == owner.name
        ]
        return health and health["messages"] >= 5 and (health["rooms"], health["messages"])

    assert wait_until(counted_by_peer, "the owner's counts") == (2, 5)
    wait_until(lambda: public.room.encode() in stored_by(other), "the public room to reach the directory")
    stored = stored_by(other)
    for private in (
        CANARY,
        secret.room,
        secret.second_room,
        secret.matter,
        secret.archived.canary,
        *secret.message_ids,
    ):
        assert private.encode() not in stored


def test_an_unknown_visibility_is_an_error(node):
    room = unique()

    assert "visibility" in node.refusal("create_room", id=room, visibility="secret").message
    assert node.refusal("read_room", room_id=room).code == "room_not_found"


def test_a_node_with_another_cookie_learns_nothing_and_logs_why(cluster, node, nodes):
    world = World(node, canary=CANARY)
    stranger = nodes.start("stranger", cookie=secrets.token_urlsafe(24), seeds=node.mesh_port.address)

    wait_until(lambda: "wrong cookie" in stranger.log, "the reason in the log")

    assert stranger.states() == {"stranger": "alive"}
    assert stranger.call("list_rooms", cluster_wide=True)["rooms"] == []
    assert stranger.call("search_messages", query=CANARY, cluster_wide=True)["hits"] == []
    assert world.room.encode() not in stored_by(stranger)
    assert stranger.refusal("read_room", room_id=world.room).code == "room_not_found"
    for member in cluster:
        assert "stranger" not in member.states()
        assert member.env["COUNCIL_COOKIE"] not in member.log
    assert stranger.env["COUNCIL_COOKIE"] not in stranger.log
