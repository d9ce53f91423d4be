import asyncio
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_gateway.adapters.agents import open_agent
from council_gateway.adapters.agents.command import shortened
from council_gateway.adapters.agents.config import AgentError, CommandSpec, VendorSpec
from tests.support.waiting import wait_until

ECHO = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--resume")
parser.add_argument("prompt")
given = parser.parse_args()
if given.resume == "lost":
    sys.exit("no such session")
print(json.dumps(vars(given)))
print("[session_id: lost]" if given.resume else "\\x1b[2m[session_id: s-1]\\x1b[0m")
"""
# Only on Linux can a process that has left the group be found.
FAMILY = """
signal.signal(signal.SIGTERM, signal.SIG_IGN)
children = [subprocess.Popen(["sleep", "200"], start_new_session=it) for it in (False, sys.platform == "linux")]
with open(sys.argv[-1] + ".new", "w") as file:
    json.dump([os.getpid(), *(it.pid for it in children)], file)
os.rename(file.name, sys.argv[-1])
"""
HANG = "time.sleep(200)"


def python(script):
    return [sys.executable, "-IS", "-c", f"import json, os, signal, subprocess, sys, time\n{script}"]


@pytest.fixture
def agent(tmp_path):
    return lambda script, **spec: open_agent("mine", CommandSpec(command=python(script), **spec), tmp_path)


def survivors(file):
    def is_alive(pid):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        return True

    return list(filter(is_alive, json.loads(file.read_text())))


async def test_a_session_is_resumed_and_a_lost_one_replaced(agent):
    turns = [json.loads(await agent(ECHO).answer("Hello")) for _ in range(4)]
    assert [it["resume"] for it in turns] == [None, "s-1", None, "s-1"]


@pytest.mark.parametrize(
    "marking",
    [
        "print('[session_id: own]'); print('> [session_id: quoted]')",
        "print('[session_id: own]', file=sys.stderr)",
        "print('So. [session_id:own]', end='\\r\\n')",
    ],
)
async def test_the_marker_is_found_and_removed(agent, marking):
    marked = agent(f"{marking}; print(*sys.argv[1:])")
    assert "session_id" not in await marked.answer("Hello")
    assert (await marked.answer("Hello")).endswith("--resume own Hello")


@pytest.mark.parametrize(
    ("prompt", "received"),
    [("--help", " --help"), ("a\0b\ud800", "a\ufffdb\ufffd"), ("$(echo x); `y` 'é'", "$(echo x); `y` 'é'")],
    ids=["option", "unencodable", "shell"],
)
async def test_a_prompt_stays_text(agent, prompt, received):
    assert json.loads(await agent(ECHO).answer(prompt))["prompt"] == received


async def test_a_prompt_too_long_for_an_argument_keeps_both_ends(agent):
    received = json.loads(await agent(ECHO).answer(f"Question {'語' * 500_000} Rules"))["prompt"]
    assert received.startswith("Question 語")
    assert received.endswith("語 Rules")
    assert "was shortened" in received


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.text(min_size=1), st.integers(1, 300), st.integers(200, 900))
def test_a_shortened_prompt_fits(text, times, limit):
    prompt = text * times
    result = shortened(prompt, limit)
    assert len(result.encode()) <= limit
    assert (result == prompt) == (len(prompt.encode()) <= limit)


async def test_our_secrets_are_not_passed_on(agent, monkeypatch):
    for name in "COUNCIL_KEY", "COUNCIL_COOKIE", "council_operator_key", "CLAUDECODE":
        monkeypatch.setenv(name, "ours-alone")
    monkeypatch.setenv("MODEL_KEY", "theirs")
    env = json.loads(await agent("print(json.dumps(dict(os.environ)))").answer("Hello"))
    assert "ours-alone" not in env.values()
    assert (env["MODEL_KEY"], env["COUNCIL_NO_HOOKS"]) == ("theirs", "1")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("sys.stderr.write('x' * 10**6); sys.exit('not signed in')", "exit status 1: x.{,400}not signed in"),
        ("print('[session_id: 1]')", "answer was empty"),
        ("os.kill(os.getpid(), 9)", "exit status 137"),
        ("while True: print('x' * 10**5)", "more than 8 MiB"),
    ],
)
async def test_a_failure_names_its_cause(agent, script, cause):
    with pytest.raises(AgentError, match=f"mine failed: .*{cause}"):
        await agent(script).answer("Hello")


async def test_a_program_that_cannot_start_is_named(tmp_path):
    program = tmp_path / "program"
    agent = open_agent("mine", CommandSpec(command=[str(program)]), tmp_path)
    with pytest.raises(AgentError, match="program is not installed"):
        await agent.answer("Hello")
    program.write_text("echo no shell may run this")
    program.chmod(0o755)
    with pytest.raises(AgentError, match="#! line"):
        await agent.answer("Hello")


@pytest.mark.parametrize(("timeout", "seconds"), [(0.2, 100), (100, 0.2)])
async def test_the_shorter_time_limit_holds(agent, timeout, seconds):
    with pytest.raises(AgentError, match=r"no answer within 0\.2 s"):
        await agent(HANG, timeout=timeout).answer("Hello", seconds)


async def test_nothing_outlives_an_answer(agent, tmp_path):
    pids = tmp_path / "pids"
    assert await agent(FAMILY + "print('Done.')").answer(str(pids)) == "Done."
    assert survivors(pids) == []


async def test_nothing_outlives_a_cancelled_turn(agent, tmp_path):
    pids = tmp_path / "pids"
    turn = asyncio.create_task(agent(FAMILY + HANG).answer(str(pids)))
    await asyncio.to_thread(wait_until, pids.exists)
    assert len(survivors(pids)) == 3
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    await asyncio.to_thread(wait_until, lambda: not survivors(pids))


def test_nothing_outlives_a_killed_caller(tmp_path):
    pids = tmp_path / "pids"
    script = "import asyncio, sys, council_gateway.adapters.agents.process as it; asyncio.run(it.run(sys.argv[1:]))"
    with subprocess.Popen([sys.executable, "-c", script, *python(FAMILY + HANG), pids]) as caller:
        try:
            wait_until(pids.exists, timeout=90)
        finally:
            caller.kill()
    wait_until(lambda: not survivors(pids))


@pytest.mark.parametrize(
    ("kind", "printed"),
    [
        ("claude", {"type": "result", "subtype": "success", "is_error": True, "result": "Out of credit"}),
        ("codex", {"type": "turn.failed", "error": {"message": "Out of credit"}}),
        ("gemini", {"error": {"type": "Error", "message": "Out of credit"}}),
    ],
)
async def test_a_vendors_error_is_no_answer(tmp_path, kind, printed):
    command = python(f"print('[notice] An update is out'); print(json.dumps({printed!r}))")
    with pytest.raises(AgentError, match=r"failed: Out of credit\.$"):
        await open_agent(kind, VendorSpec(kind=kind, command=command), tmp_path).answer("x" * 200_000)
