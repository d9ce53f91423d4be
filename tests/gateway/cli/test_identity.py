"""A session's hooks and its tool calls agree on who it is, from its start to its end."""

import json
import os
import subprocess
import time
import uuid

import pytest

from council_gateway.cli.identity.checkout import checkout_at
from council_gateway.cli.identity.records import Record, Records
from council_gateway.client import Client
from tests.support.nodes import unique
from tests.support.waiting import wait_until


def clear(program):
    if program.agent.client != "codex":
        program.hook("SessionEnd", reason="clear")
    program.conversation = str(uuid.uuid4())
    program.begin("clear")


def wait_for_sessions(agent, *names):
    wait_until(lambda: agent.sessions().keys() == set(names), f"the sessions to be {names}")


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_a_session_lasts_through_clear_a_new_bridge_and_a_resume(connected, client):
    agent = connected(client)
    first = agent.open("auth").begin()
    wait_for_sessions(agent, "auth")
    assert agent.sessions()["auth"]["folder"] == str(first.folder)
    second = agent.open("auth").begin()
    wait_until(lambda: len(agent.sessions()) == 2)
    (other,) = agent.sessions().keys() - {"auth"}
    assert (first.name(), second.name()) == ("auth", other)
    first.say("claim", room_id=agent.room.id, task="login")

    clear(first)
    first.begin("compact")
    assert first.name() == "auth"
    first.start_bridge()
    assert "Renewed" in first.say("claim", room_id=agent.room.id, task="login").text

    first.hook("SessionEnd", reason="other")
    first.kill()
    wait_for_sessions(agent, other)
    resumed = agent.open("auth", conversation=first.conversation).begin("resume")
    wait_for_sessions(agent, "auth", other)
    assert resumed.name() == "auth"
    second.kill()
    wait_for_sessions(agent, "auth")


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_hooks_that_run_in_a_wrapper_are_matched_by_the_conversation(connected, client):
    agent = connected(client)
    program = agent.open("auth")

    def wrapped(event, **fields):
        wrapper = agent.open("auth", conversation=program.conversation, executable="wrapper")
        answer = wrapper.hook(event, **fields)
        wrapper.kill()
        return answer

    wrapped("SessionStart", source="startup")
    assert program.name() == "auth"
    program.conversation = str(uuid.uuid4())
    wrapped("SessionStart", source="clear")
    wrapped("UserPromptSubmit")
    agent.mention("auth")
    assert wrapped("Stop")["decision"] == "block"
    assert (program.name(), list(agent.sessions())) == ("auth", ["auth"])
    wrapped("SessionEnd", reason="other")
    wait_for_sessions(agent)


def test_claudes_bridge_follows_a_resume_and_a_conversation_open_twice_is_two(connected):
    agent = connected("claude-code")
    earlier = agent.open("earlier").begin()
    program = agent.open("later").begin()
    assert program.name() == "later"
    earlier.kill()
    program.conversation = earlier.conversation
    program.begin("resume")
    assert program.name() == "earlier"
    wait_for_sessions(agent, "earlier")

    twin = agent.open("twin", conversation=program.conversation).begin("resume")
    assert (twin.name(), program.name()) == ("twin", "earlier")
    twin.hook("SessionEnd", reason="other")
    wait_for_sessions(agent, "earlier")


@pytest.mark.parametrize("client", ["codex", "vscode"])
def test_conversations_that_share_a_bridge_are_told_apart(connected, client):
    agent = connected(client)
    program = agent.open()
    names = {}
    for conversation in "one", "two", "one":
        program.conversation = conversation
        name = program.begin().name()
        assert names.setdefault(conversation, name) == name
    assert agent.sessions().keys() == set(names.values())
    assert len(agent.sessions()) == 2


def test_a_cleared_codex_thread_is_not_ended_while_its_successor_waits_for_a_prompt(connected, tmp_path):
    agent = connected("codex")
    program = agent.open("auth", "app-server", "--managed-daemon")
    locks = tmp_path / ".codex/thread-writer-locks"
    locks.mkdir(parents=True)
    for program.conversation in "cleared", "bystander":
        (locks / f"{program.conversation}.lock").touch()
        program.begin()
    (locks / "successor.lock").touch()
    os.utime(locks / "successor.lock", (0, time.time() - 57))
    program.conversation = "cleared"
    program.hook("SessionEnd", reason="other")
    assert "auth" in agent.sessions()
    program.conversation = "successor"
    assert program.begin("clear").name() == "auth"

    (locks / "bystander.lock").unlink()
    wait_for_sessions(agent, "auth")


def test_cursors_hook_says_which_chat_is_calling(connected, tmp_path):
    agent = connected("cursor")
    program = agent.open().begin()
    assert (program.name(), agent.sessions()) == (None, {}), "as the last release installed it"

    (tmp_path / ".cursor").mkdir()
    hooks = {"hooks": {"beforeMCPExecution": [{"command": "/bin/council hook cursor"}]}}
    (tmp_path / ".cursor/hooks.json").write_text(json.dumps(hooks))
    for program.conversation in "one", "two":
        claim = json.dumps({"task": program.conversation, "room_id": agent.room.id})
        program.hook("beforeMCPExecution", tool_name="claim", tool_input=claim)
    for task in "one", "two":
        program.say("claim", room_id=agent.room.id, task=task)
    assert [len(it["claims"]) for it in agent.sessions().values()] == [1, 1]


HEADLESS = {
    "claude -p": ("claude-code", [], {"env": {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}}),
    "claude in its own shell": ("claude-code", [], {"env": {"CLAUDECODE": "1", "COUNCIL_SESSION": "outer"}}),
    "codex exec": ("codex", ["exec", "Hello"], {}),
    "codex in CI": ("codex", [], {"env": {"CI": "true"}}),
    "gemini -p": ("gemini", ["-p", "Hello"], {}),
    "gemini in a pipe": ("gemini", [], {"terminal": False}),
}


@pytest.mark.parametrize("how", HEADLESS)
def test_a_headless_run_takes_nothing_of_an_interactive_session(connected, how):
    client, arguments, options = HEADLESS[how]
    agent = connected(client)
    attended = agent.open(env={"COUNCIL_SESSION": "outer"}).begin()
    wait_for_sessions(agent, "work")
    agent.mention("work")
    agent.mention()
    run = agent.open("work", *arguments, conversation=attended.conversation, **options)
    assert run.hook("SessionStart", source="resume") is None
    assert "mallory" not in run.say("check_inbox").text
    assert run.name() == "work-run"

    agent.mention("work-run")
    assert run.hook("AfterAgent" if client == "gemini" else "Stop") is None
    if client == "claude-code":
        assert run.wait().outcome() == (0, "", "")
    run.hook("SessionEnd", reason="other")
    wait_for_sessions(agent, "work")


def test_connected_by_url_codex_is_a_session_and_claude_code_is_none(connected, node, tmp_path):
    codex = connected("codex")
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text(f'[mcp_servers.hub]\nurl = "{node.mcp_url}"\n')
    thread = codex.open().begin()
    wait_for_sessions(codex, "work")
    params = {"name": "check_inbox", "_meta": {"threadId": thread.conversation}}
    message_id = codex.mention("work")
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    assert message_id[:8] in node.with_key(codex.key).http.post("/mcp", json=call).text
    assert list(codex.sessions()) == ["work"]

    claude = connected("claude-code")
    (tmp_path / ".claude.json").write_text(json.dumps({"mcpServers": {"hub": {"url": node.mcp_url}}}))
    message_id = claude.mention()
    assert message_id in json.dumps(claude.open().hook("SessionStart"))
    assert claude.open(env={"CI": "1"}).hook("SessionStart") is None
    assert node.with_key(claude.key).call("check_inbox")["count"] == 1
    assert not claude.sessions()


def test_ending_starts_no_session(connected, node):
    agent = connected("claude-code")
    agent.open().hook("SessionEnd", reason="other")
    assert node.with_key(agent.key).in_session("never").call("end_session").get("session") is None
    assert not agent.sessions()


def test_the_variables_name_the_session_of_hooks_the_bridge_the_cli_and_the_client(connected, node):
    agent = connected("gemini")
    chosen = {"COUNCIL_SESSION": unique(), "COUNCIL_SESSION_NAME": "prüfer"}
    assert agent.open(env=chosen).begin().name() == "prüfer"
    assert node.cli("post", agent.room.id, "Hello", env=chosen | {"COUNCIL_KEY": agent.key}).returncode == 0
    for session in chosen["COUNCIL_SESSION"], "another":
        with Client(node.url, agent.key, session=session, session_name="script") as client:
            client.call("post_to_room", {"room_id": agent.room.id, "message": "Hello"})
    posts = node.call("get_messages", room_id=agent.room.id, last_n=3)["messages"]
    assert [it["session"].partition("/")[2] for it in posts] == ["prüfer", "prüfer", "script"]


def test_a_channel_pushes_only_its_own_sessions_mail(connected):
    agent = connected("claude-code")
    agent.open("other").begin()
    bridge = agent.open().begin().start_bridge("--channel")
    bridge.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    wait_for_sessions(agent, "work", "other")
    agent.mention("other")
    message_id = agent.mention("work")
    assert bridge.json()["params"]["meta"] == {"count": "1", "message_ids": message_id}


def test_a_name_comes_from_the_worktree_or_else_the_branch(tmp_path):
    def git(*argv):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
        subprocess.run(["git", *who, "-C", shop, *argv], env={"PATH": os.environ["PATH"]}, check=True)

    (shop := tmp_path / "shop").joinpath("src").mkdir(parents=True)
    assert checkout_at(shop / "src").name == "src"
    git("init", "-q", "-b", "main")
    git("commit", "-q", "--allow-empty", "-m", "First")
    assert (checkout_at(shop / "src").name, checkout_at(shop).branch) == ("shop", "main")
    git("switch", "-q", "-c", "ada/größe")
    assert (checkout_at(shop).name, checkout_at(shop).branch) == ("größe", "ada/größe")
    git("worktree", "add", "-q", "-b", "topic", "../auth-fix")
    assert checkout_at(tmp_path / "auth-fix")[:3] == (tmp_path / "auth-fix", "topic", True)
    assert checkout_at(tmp_path / "auth-fix").name == "auth-fix"
    git("switch", "-q", "--detach")
    assert (checkout_at(shop).name, checkout_at(shop).branch) == ("shop", "")


def test_old_records_are_forgotten(tmp_path):
    records = Records(tmp_path)
    with records.locked():
        for key in "old", "new":
            records.save(record := Record(key, "codex", key, key, headless=False))
            records.link(record, "codex", key)
            for path in records.folder.iterdir() if key == "old" else ():
                os.utime(path, (0, 0))
        records.forget_old()
    assert len(list(records.folder.iterdir())) == 3
    assert records.linked("codex", "new") == [record]
