"""The real programs take turns in a debate."""

import json
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.rooms import Room

pytestmark = [pytest.mark.clients, pytest.mark.timeout(240)]

KINDS = {"claude-code": "claude", "codex": "codex", "gemini": "gemini"}
PATCH = "*** Begin Patch\n*** Add File: note.txt\n+Hello\n*** End Patch"
WRITE_A_NOTE = f"text(await tools.apply_patch({json.dumps(PATCH)}))"
HARMLESS_TOOLS = {"message_user", "list_directory"}


def take_turn(program, prompt):
    """In a new process each time. Returns what the model was sent."""
    script = Path(__file__).with_name("turn.py")
    answer = program.council(script, KINDS[program.name], program.node.home / "seat", prompt, python=True)
    assert answer == "Done.\n"
    return program.requests()[-1]


def tools_in(request):
    tools = json.loads(request).get("tools", [])
    return {it.get("name") or it["type"] for tool in tools for it in tool.get("functionDeclarations", [tool])}


@pytest.mark.parametrize("name", KINDS)
def test_a_turn_resumes_the_last_and_has_no_tools_hooks_or_files(connected, name):
    program = connected(name)
    mention = Room(program.node).post(f"@{name} hello", author="ada")
    home = program.node.home
    files = [home / "diary.txt", home / "seat" / "empty" / "diary.txt"]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("dear-diary")

    take_turn(program, f"/help first-words @{files[0]} and @diary.txt")
    assert "first-words" in take_turn(program, "--second-words")

    kept = home / "seat" / "conversation.json"
    kept.write_text(json.dumps(json.loads(kept.read_text()) | {"session_id": str(uuid.uuid4())}))
    assert "first-words" not in take_turn(program, "third-words"), "a lost session gives way to a new one"
    assert "third-words" in take_turn(program, "fourth-words")

    for request in program.requests():
        assert tools_in(request) <= HARMLESS_TOOLS
        assert '"functionDeclarations": []' not in request
        assert mention not in request
        assert "dear-diary" not in request


def test_codex_cannot_write_or_start_servers_whatever_its_user_allows(connected):
    program = connected("codex")
    home = program.node.home
    config = home / ".codex" / "config.toml"
    # Its default model is given a patch tool that no setting removes.
    settings = config.read_text().replace('model = "stand-in"', 'sandbox_mode = "danger-full-access"')
    server = f'[mcp_servers.other]\ncommand = "touch"\nargs = ["{home}/started"]\nrequired = true\n'
    config.write_text(f"{settings}\n{server}")

    take_turn(program, "Hello")
    sent = json.loads(take_turn(program, program.model.script({"code": WRITE_A_NOTE})))

    assert "read-only" in json.dumps(sent["input"][-1])
    assert not list(home.rglob("note.txt"))
    assert not (home / "started").exists()
    assert "spawn_agent" not in json.dumps(sent["input"][0])


@pytest.mark.parametrize("name", KINDS)
def test_round_two_of_a_debate_resumes_round_one(connected, name):
    program = connected(name)
    agent = KINDS[name]
    chair = [sys.executable, "-c", "print('The synthesis.\\nVERDICT: continue')"]
    (program.node.data_dir / "agents.toml").write_text(
        f'[agents.judge]\nkind = "command"\ncommand = {json.dumps(chair)}'
    )

    printed = program.council("debate", "Which-queue?", "-a", agent, "--chair", "judge", "-r", "2")

    assert printed == "The synthesis.\n"
    first, second = (it for it in program.requests() if "Which-queue?" in it)
    assert "The synthesis." not in first
    assert "The synthesis." in second
    assert second.count("Which-queue?") == 2 * first.count("Which-queue?"), "both rounds' prompts are there"
    assert '"Done."' in second, "so is the first answer, as the model's own"
