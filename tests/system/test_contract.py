"""A peer's room behaves like a local one. A tool joins this suite through its declared examples."""

import re

import pytest

from council_gateway.api.schemas import input_schema
from council_node.app import catalog
from tests.support.world import HUDDLE, World, examples, names_a_sample

DIFFERS_ON_PURPOSE = {
    "check_inbox": "It spans all rooms, and its cursor is made of their uids: see test_inbox.py.",
    "delete_room": "Through a peer it needs an operator's key.",
    "create_room": "It makes the room on the node that is asked.",
    "link_context": "Links stay on the matter's node.",
    "register_memory_source": "It reads a file on the node that is asked.",
}
NAMES_A_ROOM = {"room_id", "room_ids", "message_id", "message_ids"}
NAMES_A_NEW_ROOM = {"start_debate"}
# The key in a footer, or a footer that holds nothing else.
OWNER_NODE = re.compile(r', "owner_node": "\w+"|\n+```json\n\{"owner_node": "\w+"\}\n```\Z')

# The shared nodes have no embedder: see test_meaning.py.
NEEDS_AN_EMBEDDER = {"regenerate_embeddings"}
# These would change the mesh that all tests share: see test_linking.py and test_outliving.py.
NEEDS_ITS_OWN_MESH = {"join_mesh", "withdraw_invitation", "forget_node", "adopt_node", "rotate_cookie"}
# The shared nodes have no Slack and notify nobody: see test_slack.py and test_notifications.py.
NEEDS_A_SERVICE = {"link_slack", "try_notifications"}
# A key's name can be used once: see test_keys.py.
NAMES_A_KEY = {"add_key", "allow_key", "rotate_key", "revoke_key"}
# Every world of a node shares one conversation: see test_permissions.py.
USES_UP_THE_ARCHIVE = {"purge_conversation"}
# Only a person may, and only for an item that is open: see test_needs.py.
NEEDS_AN_ITEM = {"dismiss_needs"}
# It is refused without a key, and over MCP: see test_questions.py.
NEEDS_A_PERSON = {"answer_question"}

CASES = [
    pytest.param(operation.name, example, id=id)
    for id, operation, example in examples()
    if operation.name
    not in NEEDS_A_SERVICE
    | NEEDS_AN_EMBEDDER
    | NEEDS_ITS_OWN_MESH
    | NAMES_A_KEY
    | USES_UP_THE_ARCHIVE
    | NEEDS_A_PERSON
    | NEEDS_AN_ITEM
]
ROOM_CASES = [
    case for case in CASES if names_a_sample(case.values[1]) and case.values[0] not in DIFFERS_ON_PURPOSE
]


def over_rest(node, tool, arguments):
    answer = node.call(tool, **arguments)
    assert not answer.get("failures")
    assert not answer.get("warnings")
    return {key: value for key, value in answer.items() if key != "owner_node"}


def over_mcp(node, tool, arguments):
    reply = node.say(tool, **arguments)
    assert not reply.is_error, reply.text
    return OWNER_NODE.sub("", reply.text)


@pytest.mark.parametrize("ask", [over_rest, over_mcp])
@pytest.mark.parametrize(("tool", "example"), ROOM_CASES)
def test_a_peer_answers_as_the_owner_does(node, peer, ask, tool, example):
    local, remote = World(node), World(node)

    at_owner = ask(node, tool, local.substitute(example))
    through_peer = ask(peer, tool, remote.substitute(example))

    assert remote.normalise(through_peer) == local.normalise(at_owner)
    assert remote.normalise(remote.state()) == local.normalise(local.state())


@pytest.mark.parametrize("ask", [over_rest, over_mcp])
@pytest.mark.parametrize(("tool", "example"), [case for case in CASES if case not in ROOM_CASES])
def test_every_other_example_works(node, ask, tool, example):
    assert ask(node, tool, World(node).substitute(example))


@pytest.mark.parametrize("operation", catalog().tools.values(), ids=catalog().tools)
def test_no_room_tool_is_left_out(operation):
    assert operation.tool.examples
    names_a_room = NAMES_A_ROOM & input_schema(operation)["properties"].keys()
    if operation.place or (names_a_room and operation.name not in NAMES_A_NEW_ROOM):
        assert any(names_a_sample(it) or HUDDLE in it.values() for it in operation.tool.examples), (
            "See tests/support/world.py"
        )


def test_normalising_keeps_real_differences(node):
    one, other = World(node), World(node)
    assert one.normalise(one.state()) == other.normalise(other.state())

    for world, parent in ((one, "5f3a9c1e"), (other, "8b27d4f0")):
        reply = {"room_id": "api-auth-redesign", "author": "gemini", "message": "Yes.", "reply_to": parent}
        node.call("post_to_room", **world.substitute(reply))

    assert one.normalise(one.state()) != other.normalise(other.state())
