"""The real programs accept what `council connect` wrote."""

import json

import pytest

from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.clients, pytest.mark.timeout(240)]

ONE_TURN = {
    "claude-code": ["-p"],
    # A person would trust the new hooks in /hooks.
    "codex": ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-"],
    "gemini": [],
}


@pytest.mark.parametrize("name", ONE_TURN)
def test_the_model_is_given_our_tools_and_told_of_a_mention(connected, name):
    program = connected(name)
    message_id = Room(program.node).post(f"@{name} the-secret-words", author="ada")

    assert "Done." in program.run(*ONE_TURN[name], input="Hello")

    turns = [it for it in program.requests() if json.loads(it).get("tools")]
    tools = json.dumps(json.loads(turns[-1])["tools"])
    for tool in "check_inbox", "post_to_room", "who_is_here", "release_claim":
        assert tool in tools
    assert message_id in turns[0]
    assert len(turns) == 2, "the end of the turn is held back once, and only once"
    assert turns[1].count(message_id) > turns[0].count(message_id)
    assert "the-secret-words" not in "".join(program.requests())


def test_an_idle_claude_code_is_woken(connected):
    program = connected("claude-code")
    session = program.start("-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json")
    prompt = {"type": "user", "message": {"role": "user", "content": "Hello"}}
    print(json.dumps(prompt), file=session.stdin, flush=True)
    assert any('"type":"result"' in line for line in session.stdout)

    message_id = Room(program.node).post("@claude-code wake up", author="ada")

    wait_until(lambda: message_id in program.requests()[-1], "a turn that nobody typed")
