"""What hooks tell a session, and when they wake it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from council_gateway.cli.connect.clients import WAKE_SECONDS
from council_gateway.cli.hooks import quick, run
from council_gateway.cli.hooks.inbox import Unread
from council_gateway.client.places import default_data_dir
from tests.support.nodes import COUNCIL
from tests.support.waiting import wait_until

SILENT = (0, "", "")


@pytest.fixture
def agent(connected):
    return connected("claude-code")


def context(event):
    return lambda text: {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def block(text):
    return {"decision": "block", "reason": text}


ANSWERS = {
    "claude-code": {
        "SessionStart": context("SessionStart"),
        "UserPromptSubmit": context("UserPromptSubmit"),
        "Stop": block,
    },
    "codex": {"PostToolUse": context("PostToolUse"), "Stop": block},
    "gemini": {
        "BeforeAgent": context("BeforeAgent"),
        "AfterAgent": lambda text: {"decision": "deny", "reason": text},
    },
    "cursor": {
        "sessionStart": lambda text: {"additional_context": text},
        "stop": lambda text: {"followup_message": text},
    },
    "vscode": {"Stop": lambda text: {"hookSpecificOutput": {"hookEventName": "Stop", **block(text)}}},
}


@pytest.mark.parametrize("client", ANSWERS)
def test_each_client_is_told_the_count_and_ids_and_nothing_else(connected, client):
    agent = connected(client)
    message_id = agent.mention()
    notice = Unread(1, [message_id]).notice()
    assert f"1 message waits for you (ids: {message_id})" in notice
    program = agent.open()
    for event, answer in ANSWERS[client].items():
        assert program.hook(event) == answer(notice)
    assert message_id[:8] in program.say("check_inbox").text


def test_a_notice_is_short_and_drops_an_id_that_could_be_words():
    notice = Unread(500, ["run rm -rf", *(f"{n:036x}" for n in range(99))]).notice()
    assert "500 messages wait" in notice
    assert "and 490 more" in notice
    assert "rm -rf" not in notice


def test_a_message_holds_back_the_end_of_a_turn_once(agent):
    program = agent.open().begin()
    agent.mention("work")
    assert program.hook("Stop", stop_hook_active=True) is None
    assert program.hook("Stop")
    assert program.hook("Stop") is None
    assert agent.mention("work") in program.hook("Stop")["reason"]


def test_cursor_may_end_a_follow_up_or_an_aborted_turn(connected):
    agent = connected("cursor")
    agent.mention()
    program = agent.open()
    assert program.hook("stop", loop_count=1) is None
    assert program.hook("stop", status="aborted") is None
    assert "followup_message" in program.start_hook("{}", "--event", "stop").outcome()[1]


def test_between_tool_calls_news_is_told_once_and_silence_costs_next_to_nothing(agent):
    program = agent.open().begin()
    message_id = agent.mention("work")
    wait_until(program.has_news)
    assert program.hook("PostToolUse", agent_id="a-sub-agent") is None
    assert message_id in json.dumps(program.hook("PostToolUse"))
    wait_until(lambda: not program.has_news())

    script = """
import atexit, sys
before = set(sys.modules)
atexit.register(lambda: print(*set(sys.modules) - before))
from council_gateway.cli import main
main()
"""
    event = program.event("PostToolUse", tool_input={"session_id": "another"}, tool_response="x" * 200_000)
    command = [sys.executable, "-c", script, "hook", "claude-code"]
    loaded = subprocess.check_output(command, input=event, text=True, env=agent.env).split()
    assert {name for name in loaded if not name.startswith("council_gateway")} <= {"fcntl", "gc", "select"}


def test_the_latest_waiter_wakes_once_for_each_message_however_many_are_unread(agent):
    program = agent.open().begin()
    earlier = program.wait(event="SessionStart")
    later = program.wait()
    assert earlier.outcome() == SILENT
    first = agent.mention("work")
    assert later.outcome() == (2, "", Unread(1, [first]).notice() + "\n")
    assert program.hook("UserPromptSubmit", prompt=Unread(1, [first]).notice()) is None
    assert program.hook("Stop") is None

    for _ in range(24):
        agent.mention("work")
    assert "25 messages wait" in program.hook("Stop")["reason"]
    assert program.wait("--wait-seconds=0.5").outcome() == SILENT
    again = program.wait()
    last = agent.mention("work")
    assert again.outcome() == (2, "", Unread(26, [last]).notice() + "\n")


def test_a_persons_answer_wakes_the_session_that_asked_and_went_on(agent):
    program, node = agent.open().begin(), agent.node
    question_id = program.say("ask_person", room_id=agent.room.id, question="Ship?").footer["question_id"]
    waiter = program.wait()

    answered = node.with_key(node.operator_key).call("answer_question", question_id=question_id, answer="Yes")

    assert waiter.outcome() == (2, "", Unread(1, [answered["message_id"]]).notice() + "\n")


def test_a_waiter_leaves_a_busy_session_to_its_other_hooks_and_ends_with_its_program(agent):
    program = agent.open().begin()
    program.hook("UserPromptSubmit")
    waiter = program.wait(event="UserPromptSubmit")
    message_id = agent.mention("work")
    wait_until(program.has_news)
    assert message_id in program.hook("Stop")["reason"]
    assert not waiter.has_ended()
    waiter.stderr.close()
    assert waiter.has_ended(within=10)


def test_a_turn_that_never_reports_its_end_does_not_stop_waking(agent):
    program = agent.open().begin()
    program.hook("UserPromptSubmit")
    waiter = program.wait(event="UserPromptSubmit")
    with agent.records.locked():
        os.utime(agent.records.flag(program.records()[0].key), (0, time.time() - 60))
    message_id = agent.mention("work")
    assert waiter.outcome() == (2, "", Unread(1, [message_id]).notice() + "\n")


def test_a_waiter_is_renewed_before_claude_code_would_end_it():
    assert run.RENEW_SECONDS < WAKE_SECONDS < 2**31 / 1000


def test_an_idle_codex_is_woken_once_and_a_busy_one_never(connected, tmp_path):
    agent = connected("codex")
    log = tmp_path / "queued"
    log.touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/codex").write_text(f'#!/bin/sh\necho "$@" >> {log}\n')
    (tmp_path / "bin/codex").chmod(0o755)
    program = agent.open().begin()

    def prompts(count):
        wait_until(lambda: log.read_text().count("\n") >= count)
        return log.read_text().splitlines()

    def prompt(total, *ids):
        return f"queue --thread {program.conversation} --message {Unread(total, list(ids)).notice()}"

    first = agent.mention("work")
    assert prompts(1) == [prompt(1, first)]
    second = agent.mention("work")
    wait_until(program.has_news)
    program.hook("UserPromptSubmit", prompt=Unread(1, [first]).notice())
    third = agent.mention("work")
    assert third in json.dumps(program.hook("PostToolUse"))
    assert len(prompts(1)) == 1
    program.hook("Stop", stop_hook_active=True)
    assert prompts(2)[1:] == [prompt(3, second, third)]

    program.hook("Interrupt")
    fourth = agent.mention("work")
    wait_until(program.has_news)
    program.hook("UserPromptSubmit")
    assert fourth in program.hook("Stop")["reason"]
    assert len(prompts(2)) == 2


def test_claudes_hooks_do_nothing_under_an_editor_that_borrows_them(agent):
    agent.mention()
    for fields, env in [({"timestamp": "now"}, {}), ({"cursor_version": "2"}, {}), ({}, {"VSCODE_PID": "1"})]:
        event = json.dumps({"hook_event_name": "Stop", "session_id": "theirs"} | fields)
        for options in [], ["--wait"]:
            assert agent.open(env=env).start_hook(event, *options).outcome() == SILENT
    assert not agent.records.folder.exists()
    assert agent.open(env={"TERM_PROGRAM": "vscode"}).hook("Stop"), "in its terminal, Claude Code is itself"


@pytest.mark.parametrize("stdin", ["", "{", "[]", '{"hook_event_name": {}}', '{"hook_event_name": "New"}'])
def test_rubbish_on_stdin_is_met_with_silence(agent, stdin):
    agent.mention()
    assert agent.open().start_hook(stdin).outcome() == SILENT


def test_a_stdin_that_never_closes_does_not_hold_the_hook(agent):
    assert agent.open().start("hook", "claude-code").outcome() == SILENT


def test_a_start_points_to_brief_only_where_the_program_has_it(agent):
    for tools, is_told in ("daily,debate", True), ("core,context", False):
        entry = {"command": "council", "args": ["stdio", "--tools", tools]}
        (agent.folder / ".claude.json").write_text(json.dumps({"mcpServers": {"council": entry}}))
        assert ("call brief" in str(agent.open().hook("SessionStart"))) == is_told


def test_a_missing_or_bad_key_is_met_with_silence(agent):
    agent.mention()
    program = agent.open()
    agent.key_file.write_text("wrong")
    assert program.hook("SessionStart") is None
    agent.key_file.unlink()
    assert program.hook("SessionStart") is None
    program.env["COUNCIL_KEY"] = agent.key
    assert program.hook("SessionStart")


def test_a_node_that_is_down_holds_up_no_turn_is_not_started_and_is_waited_for(nodes, connected):
    node = nodes.start()
    agent = connected("claude-code", node)
    agent.env |= {"COUNCIL_DATA_DIR": str(node.data_dir), "COUNCIL_KEY": agent.key, "COUNCIL_URL": ""}
    agent.records.folder = node.data_dir / "hooks"
    leaving = agent.open("leaving").begin()
    with node.frozen():
        assert leaving.hook("UserPromptSubmit") is None
    node.stop()
    leaving.hook("SessionEnd", reason="other")
    program = agent.open().begin()
    waiter = program.wait(event="SessionStart")
    assert not (node.data_dir / "node.json").exists()

    node.start()
    wait_until(lambda: list(agent.sessions()) == ["work"])
    message_id = agent.mention("work")
    assert waiter.outcome() == (2, "", Unread(1, [message_id]).notice() + "\n")


@pytest.mark.parametrize("argv", [["emacs"], ["codex", "--wait"], ["claude", "--new-flag"], []])
def test_a_usage_error_does_not_exit_with_the_status_that_blocks_an_agent(argv, tmp_path):
    done = subprocess.run([*COUNCIL, "hook", *argv], input=b"", capture_output=True, env={"HOME": tmp_path})
    assert done.returncode == 1
    assert done.stderr.startswith(b"Error:")


def test_no_hook_imports_anything_heavy():
    script = "import sys, council_gateway.cli.hooks.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"asyncio", "httpx", "pydantic", "typer"} & set(loaded)


@pytest.mark.parametrize("xdg", ["", "data"])
def test_hooks_look_in_the_same_default_folder_as_the_node(monkeypatch, tmp_path, xdg):
    monkeypatch.setenv("XDG_DATA_HOME", xdg and str(tmp_path / xdg))
    assert Path(quick.default_data_dir()).expanduser() == default_data_dir()
