"""With `debates` taken out of the node's list, a real process serves all the rest."""

import sys

import pytest

from council_node.app import catalog
from tests.support.debates import Debate
from tests.support.rooms import Room

WITHOUT_DEBATES = """
from council_gateway.cli import main
from council_node import app

app.FEATURES.remove("debates")
main()
"""
DEBATE_TOOLS = {
    "start_debate",
    "next_turn",
    "submit_turn",
    "debate_status",
    "control_debate",
    "follow_up_debate",
}
PAGES = "/ /sidebar /search /graph /notebook /skills /archives /matters /status /settings /health /metrics"


@pytest.fixture(scope="module")
def reduced(module_nodes):
    """A node that held a debate before the feature was taken out."""
    node = module_nodes.start()
    node.old_debate = Debate(node).id
    node.stop()
    node.command = [sys.executable, "-c", WITHOUT_DEBATES]
    yield node.start()
    assert "Traceback" not in node.log


def test_mcp_and_openapi_list_all_other_tools(reduced):
    others = catalog().tools.keys() - DEBATE_TOOLS
    listing = reduced.http.post("/mcp?tools=all", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    assert {tool["name"] for tool in listing.json()["result"]["tools"]} == others
    paths = reduced.http.get("/api/v1/openapi.json").json()["paths"]
    assert {path.removeprefix("/api/v1/") for path in paths} == {*others, "events"}


@pytest.mark.parametrize("tool", sorted(DEBATE_TOOLS))
def test_its_tools_are_unknown(reduced, tool):
    assert "There is no tool" in reduced.say(tool).text
    assert "There is no tool" in str(reduced.refusal(tool))


def test_a_room_can_be_written_changed_and_backed_up(reduced, tmp_path):
    room = Room(reduced)
    draft, secret = room.post("A draft"), room.post("A secret")
    assert not room.say("post_to_room", author="codex", message="Over MCP").is_error
    reduced.call("update_message", message_id=draft, content="The final text", author="claude")
    reduced.call("delete_messages", message_ids=[secret], purge=True)
    assert sorted(room.texts()) == ["Over MCP", "The final text"]
    assert room.found("final") == ["The final text"]
    room.call("signal_status", status="resolved")
    assert room.details()["status"] == "resolved"
    assert "The final text" in reduced.http.get(f"/rooms/{room.id}").text

    backup = reduced.cli("backup", str(tmp_path / "backup.db"))
    assert backup.returncode == 0, backup.stderr
    assert (tmp_path / "backup.db").stat().st_size > 0


@pytest.mark.parametrize("path", PAGES.split())
def test_the_other_pages_are_served(reduced, path):
    assert reduced.http.get(path).status_code == 200


def test_an_earlier_debate_is_shown_as_a_plain_room(reduced):
    page = reduced.http.get(f"/rooms/{reduced.old_debate}")
    assert page.status_code == 200
    assert "Which queue?" in page.text
    assert ">Rounds<" not in page.text
