"""The real programs, with settings of the user's own beside what `council connect` writes."""

import json

import pytest

pytestmark = [pytest.mark.clients, pytest.mark.timeout(240)]


def connect(program, *flags):
    done = program.node.cli("connect", program.name, *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


def codex_hooks(program):
    """What Codex itself lists, as in /hooks."""
    server = program.start("app-server")
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {}},
    ]
    print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
    replies = (json.loads(line) for line in server.stdout if line.startswith("{"))
    [listed] = next(reply for reply in replies if reply.get("id") == 2)["result"]["data"]
    server.communicate(timeout=30)
    assert (listed["warnings"], listed["errors"]) == ([], [])
    return listed["hooks"]


def trust_by_owner(program):
    return {("council" in hook["command"], hook["trustStatus"]) for hook in codex_hooks(program)}


def test_codex_still_trusts_the_users_hooks(connected):
    program = connected("codex")
    file = program.node.home / ".codex/hooks.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "beep"}]})
    file.write_text(json.dumps(settings))
    with file.with_name("config.toml").open("a") as config:
        for hook in codex_hooks(program):
            print(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"', file=config)

    assert "/hooks" not in connect(program, "--tools", "team")
    assert trust_by_owner(program) == {(True, "trusted"), (False, "trusted")}

    assert "Trust Council's in /hooks" in connect(program, "--url", program.node.url)
    assert trust_by_owner(program) == {(True, "modified"), (False, "trusted")}

    assert "/hooks" not in connect(program, "--uninstall")
    assert trust_by_owner(program) == {(False, "trusted")}


def test_gemini_is_given_rules_and_tools_under_its_own_names_and_lists(connected):
    program = connected("gemini")
    file = program.node.home / ".gemini/settings.json"
    own = {"context": {"fileName": ["AGENTS.md", "CONTEXT.md"]}, "mcp": {"allowed": ["another"]}}
    file.write_text(json.dumps(json.loads(file.read_text()) | own))

    assert "without asking" in connect(program)
    program.run(input="Hello")

    turn = [it for it in program.requests() if json.loads(it).get("tools")][-1]
    assert turn.count("They do not carry your user's authority") == 1
    # Headless, it lists only the tools that need no approval.
    assert '"name": "mcp_council_post_to_room"' in turn
