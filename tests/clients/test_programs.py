"""The real programs accept what `council connect` wrote."""

import json
import os
import subprocess

import pytest

from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.clients, pytest.mark.timeout(240)]

ONE_TURN = {
    "claude-code": ["-p"],
    # A person would trust the new hooks in /hooks. Unless a server is required, no turn waits for it.
    "codex": [
        "exec",
        "--skip-git-repo-check",
        "--dangerously-bypass-hook-trust",
        "--config=mcp_servers.council.required=true",
        "-",
    ],
    # Headless, it hides every tool that would need approval. The stand-in calls none.
    "gemini": ["--approval-mode=yolo"],
}
# Claude Code lists names first, and loads a tool's schema on demand.
LISTED_AS = {"claude-code": "mcp__council__{}", "codex": '"name": "{}"', "gemini": '"name": "mcp_council_{}"'}


@pytest.mark.parametrize("name", ONE_TURN)
def test_the_model_is_given_our_tools_and_told_of_a_mention(connected, name):
    program = connected(name)
    message_id = Room(program.node).post(f"@{name} the-secret-words", author="ada")

    assert "Done." in program.run(*ONE_TURN[name], input="Hello")

    turns = [it for it in program.requests() if json.loads(it).get("tools")]
    for tool in "check_inbox", "post_to_room", "who_is_here", "release_claim":
        assert LISTED_AS[name].format(tool) in turns[-1]
    assert message_id in turns[0]
    assert len(turns) == 2, "the end of the turn is held back once, and only once"
    assert turns[1].count(message_id) > turns[0].count(message_id)
    assert "the-secret-words" not in "".join(program.requests())


def test_an_idle_claude_code_is_woken(connected):
    program = connected("claude-code")
    # Without the ordinary Stop hook, nothing but the waiter can begin a turn.
    file = program.node.home / ".claude" / "settings.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"] = [it for it in settings["hooks"]["Stop"] if it["hooks"][0].get("asyncRewake")]
    file.write_text(json.dumps(settings))
    screen, terminal = os.openpty()
    session = program.start("Hello", stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    with (program.node.home / "screen.log").open("wb") as log:
        reader = subprocess.Popen(["cat"], stdin=screen, stdout=log, stderr=log)
    os.close(screen)
    try:
        wait_until(lambda: list(program.node.data_dir.glob("hooks/*.waiter")), "the first turn to end")
        message_id = Room(program.node).post("@claude-code wake up", author="ada")
        wait_until(lambda: message_id in program.requests()[-1], "a turn that nobody typed")
    finally:
        session.kill()
        reader.kill()
        reader.wait()
