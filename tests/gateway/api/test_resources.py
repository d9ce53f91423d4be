import re
from typing import get_args
from urllib.parse import quote

import pytest

from council_node.app import catalog
from council_node.features.guides.operations import GUIDES
from council_node.features.linter.flags import FLAGS
from council_node.rooms.messages.model import MessageType
from council_node.rooms.templates import TEMPLATES
from tests.support.nodes import unique
from tests.support.paging import CONTINUATION
from tests.support.rooms import Room


def ask(node, method, **params):
    return node.http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json()


def read(node, uri):
    [content] = ask(node, "resources/read", uri=uri)["result"]["contents"]
    assert (content["uri"], content["mimeType"]) == (uri, "text/markdown")
    assert len(content["text"]) <= 24_000
    return content["text"]


def test_the_guides_and_templates_are_listed(node):
    uris = [resource["uri"] for resource in ask(node, "resources/list")["result"]["resources"]]
    templates = ask(node, "resources/templates/list")["result"]["resourceTemplates"]

    assert uris == [f"council://{name}" for name in ("guide", "message-types", "workflows", "janitor")]
    assert re.findall(r"council://[\w-]+", node.say("load_resources").text) == uris
    assert [template["uriTemplate"] for template in templates] == [
        "council://room/{room_id}/transcript",
        "council://message/{message_id}",
    ]


@pytest.mark.parametrize("uri", GUIDES)
def test_a_guide_names_only_tools_and_parameters_that_exist(node, uri):
    text = read(node, uri)
    calls = re.findall(r"`(\w+)\((.*?)\)`", text)

    assert text == node.say("load_resources", uri=uri).text
    assert calls
    for tool, arguments in calls:
        assert (
            set(re.findall(r"(?:^|, )(\w+)", arguments))
            <= catalog().tools[tool].arguments.model_fields.keys()
        )


@pytest.mark.parametrize(
    ("guide", "names"),
    [("message-types", get_args(MessageType)), ("workflows", TEMPLATES), ("janitor", FLAGS)],
)
def test_a_guide_has_a_row_for_everything(node, guide, names):
    assert re.findall(r"^\| `([\w-]+)`", read(node, f"council://{guide}"), re.MULTILINE) == list(names)


def test_an_unknown_uri_is_an_error(node):
    assert ask(node, "resources/read", uri="council://nothing")["error"]["data"] == {
        "uri": "council://nothing"
    }
    reply = node.say("load_resources", uri="council://nothing")
    assert reply.is_error
    assert "council://janitor" in reply.text


def test_a_peers_room_and_message_read_like_the_tools(node, peer):
    room = Room(node, id=unique("50% of a/b?#é"))
    question = room.post("Why?")
    answer = room.post("Because.", reply_to=question)

    assert (
        read(peer, f"council://room/{quote(room.id, safe='')}/transcript") == room.say("read_transcript").text
    )
    text = read(peer, f"council://message/{question}")
    assert "> Why?" in text
    assert answer in text


def test_a_long_resource_says_how_to_continue(node, room):
    for _ in range(4):
        room.post("word " * 1500)
    message = room.post("word " * 19_000)

    for uri in (f"council://room/{room.id}/transcript", f"council://message/{message}"):
        text = read(node, uri)
        assert CONTINUATION.search(text)
        assert text.endswith("\n```")


def test_what_is_hidden_or_missing_is_an_error_text(node, peer):
    room = Room(node, visibility="private")
    message = room.post("zebrafinch")

    for uri in (f"council://room/{room.id}/transcript", f"council://message/{message}"):
        assert "zebrafinch" in read(node, uri)
        assert re.match(r"Error: .* not found", read(peer, uri))

    node.call("delete_messages", message_ids=[message])
    assert "zebrafinch" not in read(node, f"council://message/{message}")
