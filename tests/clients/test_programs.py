"""Headless runs of the real programs, with what `council connect` wrote."""

import json

import pytest

from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.clients, pytest.mark.timeout(240)]

ONE_TURN = {
    "claude-code": ["-p", "--permission-mode=default", "--allowedTools=mcp__council"],
    # A person would trust the new hooks in /hooks. Unless a server is required, no turn waits for it.
    "codex": [
        "exec",
        "--skip-git-repo-check",
        "--dangerously-bypass-hook-trust",
        "--config=mcp_servers.council.required=true",
        "--config=mcp_servers.council.default_tools_approval_mode=approve",
        "-",
    ],
    # Headless, it hides every tool that would need approval.
    "gemini": ["--approval-mode=yolo"],
}
# Claude Code lists names first, and loads a tool's schema on demand.
LISTED_AS = {"claude-code": "mcp__council__{}", "codex": '"name": "{}"', "gemini": '"name": "mcp_council_{}"'}


@pytest.mark.parametrize("name", ONE_TURN)
def test_a_headless_run_is_given_our_tools_and_none_of_its_agents_mail(connected, name):
    program = connected(name)
    room = Room(program.node)
    message_id = room.post(f"@{name} the-secret-words", author="ada")
    script = program.model.script(
        {"tool": "claim", "arguments": {"room_id": room.id, "task": "the-release"}},
        {"tool": "post_to_room", "arguments": {"room_id": room.id, "message": "Working."}},
        {"tool": "check_inbox", "arguments": {}},
    )

    assert "Done." in program.run(*ONE_TURN[name], input=script)

    turns = [it for it in program.requests() if json.loads(it).get("tools")]
    for tool in "check_inbox", "post_to_room", "who_is_here", "release_claim":
        assert LISTED_AS[name].format(tool) in turns[-1]
    assert len(turns) == 4, "it is not kept going"
    assert message_id not in turns[-1]
    assert "the-secret-words" not in turns[-1]
    posted = program.node.call("get_messages", room_id=room.id, last_n=1)["messages"][0]
    assert posted["session"] == f"{name}/project-run"
    rival = {"room_id": room.id, "task": "the-release", "author": "ada"}
    wait_until(lambda: program.node.call("claim", **rival), "its claim to be freed", ignoring=Refused)
