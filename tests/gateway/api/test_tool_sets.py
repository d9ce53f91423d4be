"""What an agent is shown, and that it is pointed at nothing else."""

import json
import re

import pytest

from council_gateway.api.mcp.listing import instructions, listed_tools
from council_gateway.api.mcp.selection import SETS
from council_gateway.render.advice import explained, writing_for
from council_gateway.render.reader import Reader, Reminders
from council_node.app import catalog
from council_node.core.caller import OPERATOR, Caller
from council_node.features.guides.operations import GUIDES
from tests.support.nodes import unique
from tests.support.world import World
from tests.system.test_contract import CASES

# The characters that `daily` keeps free for a tool until it is a member.
KEPT_FREE = {
    "attach_file": 600,
    "read_attachment": 450,
}


def reader(*selection, caller=OPERATOR):
    return Reader(caller, frozenset(selection), Reminders())


def tools_in(text):
    """Outside the lines that quote a message. A tool whose name is also a word counts where it is called."""
    own = "\n".join(line for line in text.splitlines() if not line.startswith("> "))
    words = re.findall(r"\w+_\w+|\w+(?=\()", own) + re.findall(r"(?:with|[Uu]se) (\w+)", own)
    return set(words) & catalog().tools.keys()


def test_daily_stays_within_its_budget(node):
    tools = node.at("?tools=daily").ask("tools/list")["tools"]
    to_come = {name: size for name, size in KEPT_FREE.items() if name not in {it["name"] for it in tools}}
    assert len(tools) + len(to_come) <= 30
    assert len(json.dumps(tools, separators=(",", ":"))) + sum(to_come.values()) <= 16_000


@pytest.mark.parametrize("caller", [OPERATOR, Caller(role="agent", name="ci", read_only=True)])
def test_instructions_and_descriptions_name_only_listed_tools(caller):
    for selection in [(), *((name,) for name in (*SETS, *catalog().tools))]:
        who = reader(*selection, caller=caller)
        tools = listed_tools(who, cluster_wide=True)
        said = instructions(who, cluster_wide=True) + "".join(tool.model_dump_json() for tool in tools)
        assert tools_in(said) <= {tool.name for tool in tools}, selection


def test_each_client_gets_its_own_instructions(node):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    daily = node.at("?tools=daily").ask("initialize", hello)["instructions"]
    usual = node.ask("initialize", hello)["instructions"]
    teamwork = {"brief", "claim", "release_claim", "add_task", "take_task", "update_task", "ask_person"}
    assert tools_in(daily) - tools_in(usual) == teamwork
    assert tools_in(usual) - tools_in(daily) == {"load_resources"}
    assert "cover every node" in daily
    assert "cover this node" in usual


@pytest.fixture(scope="module")
def unchanged_world(node):
    return World(node)


# The audit log's entries are the names of tools.
@pytest.mark.parametrize(("tool", "example"), [case for case in CASES if case.values[0] != "audit_log"])
def test_a_reply_names_only_listed_tools(node, unchanged_world, tool, example):
    """Alone, and then in each of its sets. A write that is repeated often gives an error, which counts too."""
    operation = catalog().tools[tool]
    arguments = (World(node) if operation.writes else unchanged_world).substitute(example)
    for selection in (tool, *operation.tool.sets):
        listed = {name for name, it in catalog().tools.items() if reader(selection).has(it)}
        reply = node.at(f"?tools={selection}").say(tool, **arguments)
        assert tools_in(reply.text) <= listed, reply.text


@pytest.mark.parametrize("uri", GUIDES)
def test_a_guide_keeps_what_the_reader_can_follow(node, uri):
    def read(selection):
        return node.at(f"?tools={selection}").ask("resources/read", {"uri": uri})["contents"][0]["text"]

    daily = {name for name, it in catalog().tools.items() if reader("daily").has(it)}
    assert read("all") == node.call("load_resources", uri=uri)["text"].strip()
    assert set() < tools_in(read("daily")) <= daily


def test_an_error_keeps_its_cause_and_what_can_be_done(node):
    missing = unique()

    def error(selection):
        return node.at(f"?tools={selection}").say("read_room", room_id=missing).text.partition("found.")[2]

    assert error("daily") == " Check the id with list_rooms, or use get_or_create_room."
    assert error("read_room,get_or_create_room") == " Use get_or_create_room."
    assert error("read_room,list_rooms") == " Check the id with list_rooms."
    assert error("read_room") == ""


@pytest.mark.parametrize(
    "text", ["read_notes", "Done. Use read_notes, or use next_turn.", "It's \"x\". See read_notes. 'y"]
)
def test_what_users_wrote_is_never_touched(node, text):
    room, agent = unique(), node.at("?tools=daily")
    agent.say("get_or_create_room", id=room, topic=text)
    agent.say("post_to_room", room_id=room, author="ada", message=text)
    agent.say("claim", room_id=room, author="ada", task=text)

    assert agent.say("read_room", room_id=room).text.count(text) >= 2
    assert repr(text) in agent.say("claim", room_id=room, author="bob", task=text).text
    assert repr(text) in agent.say("read_room", room_id=text).text


def test_a_quotation_that_was_clipped_is_kept():
    message = "It failed. It takes a number, not 'Yes. Use read_notes. And..."
    with writing_for(reader("daily")):
        assert explained(message) == message
