"""Defaults that depend on who calls, and on how models fill what they have no use for."""

import json

import pytest

from council_gateway.hub.coercion import parse_arguments
from council_gateway.hub.parameters import parameters_of
from council_node.app import catalog
from council_node.core.arguments import Survey
from tests.support.nodes import unique
from tests.support.rooms import Room

# Where 0 differs from the default. The others with a `wait_seconds` do not wait unless they are asked to.
ZERO_MEANS = {
    ("update_room", "wake_limit"): "no loop guard",
    ("get_concept_map", "max_depth"): "the room alone",
    ("debate_status", "after"): "any version is news",
    ("refresh_context", "wait_seconds"): "do not wait",
    ("import_council_hub", "wait_seconds"): "do not wait",
}


@pytest.mark.parametrize("zero", [0, "0", 0.0])
def test_zero_in_every_optional_number_is_the_default(zero):
    differing = set()
    for name, operation in catalog().tools.items():
        parameters = parameters_of(operation.arguments).values()
        zeros = {
            it.name: zero for it in parameters if it.shape.kind in ("integer", "number") and not it.required
        }
        given = {key: value for key, value in operation.tool.examples[0].items() if key not in zeros}
        plain, filled = (
            parse_arguments(operation.arguments, it, strict=True) for it in (given, given | zeros)
        )
        differing |= {(name, field) for field, value in filled if value != getattr(plain, field)}
    assert differing == set(ZERO_MEANS)


def test_a_zero_that_counts_is_reported(room):
    ids = [room.post(str(number)) for number in range(3)]

    def scrolled(**given):
        return [entry["message"]["id"] for entry in room.call("scroll_room", **given)["entries"]]

    assert scrolled(before=0, after=0, limit=1) == ids[-1:]
    assert scrolled(after=0, limit=1) == ids[:1]
    assert "From the first message" in room.say("scroll_room", after=0).text
    assert "the room alone" in room.say("get_concept_map", max_depth=0).text
    assert "turns the loop guard off" in room.say("update_room", wake_limit=0).text


@pytest.fixture(scope="module")
def surveys(peer):
    """Calls whose answer lies on the peer, and the word that shows that they found it."""
    word = unique()
    Room(peer, project=word).post(word, message_type="decision")
    calls = {"list_rooms": {}, "search_messages": {"query": word}, "get_digest": {}, "read_notebook": {}}
    return {tool: given | {"project": word} for tool, given in calls.items()}


@pytest.mark.parametrize("tool", ["list_rooms", "search_messages", "get_digest", "read_notebook"])
def test_a_connected_agent_covers_the_cluster_and_any_other_is_told(node, peer, surveys, tool):
    given = surveys[tool]
    for query in ("?tools=daily", "?tools=core&cluster_wide=true"):
        assert peer.name in node.at(query).say(tool, **given).text
    for reply in (
        node.at("?tools=daily").say(tool, **given, cluster_wide=False),
        node.at("?tools=daily&cluster_wide=false").say(tool, **given),
        node.say(tool, **given),
    ):
        assert peer.name not in reply.text
        assert "cluster_wide=true" in reply.text
    assert node.call(tool, **given, cluster_wide=True)["only_node"] is None


def test_an_answer_for_one_node_of_several_says_so(peer, surveys):
    calls = surveys | {"search_context": {"query": "anything"}, "list_conversations": {}, "audit_log": {}}
    assert {name for name, it in catalog().tools.items() if issubclass(it.arguments, Survey)} <= set(calls)
    for tool, given in calls.items():
        assert peer.call(tool, **given)["only_node"] == peer.name
        assert f"covers only node {peer.name}" in peer.say(tool, **given).text
    assert json.loads(peer.say("get_digest").text)["only_node"] == peer.name
    assert "only those of" in peer.say("search_context", query="anything", cluster_wide=True).text
    assert peer.call("search_messages", room_id=Room(peer).id)["only_node"] is None


def test_the_schema_states_the_callers_default(node):
    def flag(query):
        [tool] = node.at(query).ask("tools/list")["tools"]
        return tool["inputSchema"]["properties"]["cluster_wide"]

    assert flag("?tools=list_rooms") == {"type": "boolean"}
    assert flag("?tools=list_rooms&cluster_wide=true")["default"] is True
