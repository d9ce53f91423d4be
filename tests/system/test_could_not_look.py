"""With a node down, no reply says that there is nothing. A tool joins this suite through its examples."""

import re

import pytest

from council_gateway.render.reach import NOT_KNOWN
from council_node.app import catalog
from tests.support.world import examples

CLAIMS_NOTHING = re.compile(
    r"(^|[.\"] ?)(No|Nothing|Nobody|None)\b|\b0 of 0\b|\(0\)|\b(has|to) no\b", re.MULTILINE
)
MORE = [
    ("check_inbox", {"author": "claude", "wait_seconds": 0.1}),
    ("get_digest", {"project": "shop"}),
    ("update_room", {"where_project": "shop", "topic": "Any"}),
]
CALLS = [
    ("who_is_here", {}),  # Before the other calls make their authors present.
    *((tool.name, example) for _, tool, example in examples() if not tool.writes),
    *MORE,
]


@pytest.fixture(scope="module")
def asked(module_nodes):
    """An empty node, whose peer has the sample rooms and is down."""
    owner, asked = module_nodes.mesh("alder", "birch", cluster_wide=1)
    for room in ("api-auth-redesign", "billing-retries"):
        owner.call("create_room", id=room, project="shop")
    owner.stop()
    asked.wait_to_see(owner, state="left")
    return asked


def test_no_tool_says_so(asked):
    claims, admitted = {}, set()
    for tool, example in CALLS:
        reply = asked.say(tool, **example | ({"wait_seconds": 0.1} if "wait_seconds" in example else {}))
        if NOT_KNOWN in reply.text:
            admitted.add(tool)
        said = "\n".join(line for line in reply.text.splitlines() if "Error:" not in line)
        if "alder" in reply.text and CLAIMS_NOTHING.search(said):
            claims[tool] = reply.text
    assert not claims
    assert admitted >= {
        *("check_inbox", "get_mentions", "search_messages", "list_rooms", "list_archives", "list_matters"),
        *("who_is_here", "next_turn", "get_news", "continue_matter", "update_room"),
    }
    assert {tool for tool, _ in CALLS} >= {name for name, tool in catalog().tools.items() if not tool.writes}


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read_archive", {"room_id": "old"}),
        ("read_notes", {"matter": "Old"}),
        ("read_notebook", {"project": "old"}),
        ("read_record", {"record": "r_7d793037a0760186"}),
        ("read_room", {"room_id": "old"}),
    ],
)
def test_what_is_not_found_may_be_on_the_node_that_is_down(asked, tool, arguments):
    message = asked.refusal(tool, **arguments).message
    assert message.startswith("No node that answered has")
    assert "alder" in message


@pytest.mark.parametrize("command", [["rooms"], ["search", "tokens"], ["context", "tokens"]])
def test_no_command_says_so(asked, command):
    assert NOT_KNOWN in asked.cli(*command).stderr


@pytest.mark.parametrize("path", ["/search?q=tokens", "/archives", "/matters", "/graph", "/notebook"])
def test_no_page_says_so(asked, path):
    assert NOT_KNOWN in asked.http.get(path).text


def test_with_every_node_up_it_is_said(node):
    assert node.say("check_inbox", author="nobody-at-all").text.startswith("Nothing is waiting.")
