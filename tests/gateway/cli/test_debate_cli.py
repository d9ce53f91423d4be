"""`council debate` and `council connector`, as processes with stand-in agents."""

import contextlib
import json
import os
import shlex
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from council_gateway.adapters.agents.config import CommandSpec
from council_gateway.cli.debating.panel import Lineup, plan_panel
from council_gateway.cli.debating.seat import fitted
from council_gateway.cli.terminal import Failed
from council_node.base import limits
from council_node.store.folder import DATABASE_FILE
from tests.support import debater
from tests.support.debates import Debate
from tests.support.nodes import COUNCIL, unique
from tests.support.openai import OpenAI
from tests.support.replies import Refused
from tests.support.waiting import wait_until

SPECS = {name: CommandSpec(command=["/bin/true"]) for name in ("ash", "oak")}
EXAMPLE = Path(__file__).parents[3] / "examples" / "connector.py"


@pytest.fixture(scope="module")
def hub(module_nodes):
    return module_nodes.start()


class User:
    """Someone with a data folder of their own, who calls the hub by its address."""

    def __init__(self, folder, hub, process_group):
        self.data_dir = folder / "data"
        self.env = {"PATH": os.defpath, "HOME": str(folder), "COUNCIL_DATA_DIR": str(self.data_dir)}
        self.env |= {"LANG": "C.UTF-8", "COUNCIL_URL": hub.url}
        self._options = {"text": True, "cwd": folder, "process_group": process_group}

    def has(self, **agents):
        debater.write_agents(self.data_dir, **agents)

    def run(self, *argv, input="", **env):
        return subprocess.run(
            [*COUNCIL, *argv],
            input=input,
            env=self.env | env,
            capture_output=True,
            timeout=120,
            **self._options,
        )

    def start(self, *argv):
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*COUNCIL, *argv], stdin=subprocess.DEVNULL, env=self.env, **pipes, **self._options
        )


@pytest.fixture
def user(tmp_path, hub, module_nodes):
    return User(tmp_path, hub, module_nodes.process_group)


def held(path):
    """Make an agent with `--hold path` wait. The function returned gives its process id, once it does."""
    path.touch()
    return lambda: int(wait_until(path.read_text, "the agent to be asked", timeout=90))


def test_only_the_synthesis_is_piped_and_no_text_controls_the_terminal(user, hub):
    room = unique()
    hub.call("add_key", name="codex")
    user.has(codex=debater.command("Use NATS."), broken=debater.command("Out of credit.", "--fail"))
    user.env["COUNCIL_AGENTS"] = "codex:for,broken"
    host = user.start("debate", "Which?", "-r", "2", "-v", "--room", room, "--seat", "eve", "--chair", "eve")
    wait_until(lambda: hub.call("debate_status", room_id=room), "the debate", timeout=90, ignoring=Refused)
    while not (turn := hub.call("next_turn", author="eve", room_id=room, wait_seconds=30))["ended"]:
        if turn["turn_id"]:
            hub.call(
                "submit_turn", turn_id=turn["turn_id"], author="eve", message="\x1b[2J\x9b1A\rA\nRound 9"
            )
    printed, told = host.communicate(timeout=60)
    assert (host.returncode, printed) == (0, "\\x1b[2J\\x9b1A\\rA\nRound 9\n"), told
    assert "eve, round 1:\n    \\x1b[2J\\x9b1A\\rA\n    Round 9\n" in told
    assert "codex sits as codex-2" in told
    assert told.count("codex-2, round 2:\n    Use NATS. (resumed talk-1)\n") == 1
    assert told.count("broken failed: ") == told.count("Out of credit.") == 2
    assert "credit" not in json.dumps(hub.call("debate_status", room_id=room))


def test_a_prompt_that_loses_its_middle_is_reported(user):
    user.has(ash=debater.command("Kafka. " * 8000))
    done = user.run("debate", "Safe?", "-a", "ash", "-r", "1", "--stdin", input="+ a line\n" * 9000)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Round 1: ash was not given the middle of its prompt") == 1


def test_without_a_synthesis_it_says_why_and_fails(user, tmp_path):
    user.has(broken=debater.command("Out of credit.", "--fail"))
    (tmp_path / "question").write_text("Which café?\r\n", encoding="utf-8-sig")
    done = user.run("debate", "-a", "broken", "--json", PROMPT_FILE="question")
    status = json.loads(done.stdout)
    assert (done.returncode, status["outcome"], status["question"]) == (1, "empty_round", "Which café?")
    assert done.stderr.endswith(f"Error: {status['outcome_text']}\n")


def test_ctrl_c_ends_the_agents_and_resume_carries_on(user, hub, tmp_path):
    room, agent_id = unique(), held(tmp_path / "hold")
    user.has(ash=debater.command("Kafka.", "--hold", tmp_path / "hold"))
    process = user.start("debate", "Which queue?", "-a", "ash", "--room", room)
    child = agent_id()
    process.send_signal(signal.SIGINT)
    printed, told = process.communicate(timeout=60)
    assert (process.returncode, printed) == (130, "")
    assert f"council debate --resume {room}" in told
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)

    (tmp_path / "hold").unlink()
    assert user.run("debate", "--resume", room).stdout == "In sum: Kafka.\n"


@pytest.mark.slow
def test_the_invitation_works_as_printed(user):
    user.has(claude=debater.command("NATS."))
    host = user.start("debate", "Which queue?", "-a", "none", "--invite", unique("ada"), "--public")
    invitation = next(line for line in host.stderr if "council connector" in line)
    friend = user.run(*shlex.split(invitation)[1:])
    assert friend.returncode == 0, friend.stderr
    assert host.communicate(timeout=60)[0] == "In sum: NATS.\n"


def test_a_diff_and_a_follow_up_reach_the_agents_and_the_record(user):
    room = unique()
    with OpenAI(lambda prompt: "Safe.\nVERDICT: done" if "VERDICT:" in prompt else "It is.") as model:
        user.has(local={"kind": "openai", "base_url": model.url, "model": "small"})
        first = user.run("debate", "Is this safe?", "-a", "local", "--room", room, input="-old\n+new\n")
        again = user.run("debate", "--resume", room, "And at ten times the load?")
    assert (first.stdout, again.stdout) == ("Safe.\n", "Safe.\n"), first.stderr + again.stderr
    prompts = [request.body["messages"][-1]["content"] for request in model.requests]
    assert ["> -old\n> +new" in prompt for prompt in prompts] == [True] * 4
    assert ["ten times" in prompt for prompt in prompts] == [False, False, True, True]
    assert "Round 1" not in again.stderr
    assert "## Round 2\n\n### Answer by local\n\n> It is." in user.run("debate", "--record", room).stdout


@pytest.mark.slow
def test_resume_asks_again_what_nobody_came_for(user, hub):
    room = unique()
    user.has(ash=debater.command("Kafka."))
    user.run("debate", "Which?", "-a", "ash", "--room", room)
    with contextlib.closing(sqlite3.connect(hub.data_dir / DATABASE_FILE, timeout=30)) as db:

        def allow_each_stage(microseconds):
            with db:
                db.execute(
                    """UPDATE debates SET terms = json_set(terms, '$.allowance', ?)
                       WHERE room_uid = (SELECT uid FROM rooms WHERE id = ?)""",
                    (microseconds, room),
                )

        allow_each_stage(1)
        hub.call("follow_up_debate", room_id=room, author="dana", question="And then?")
        wait_until(lambda: hub.call("debate_status", room_id=room)["outcome"], "the deadline")
        allow_each_stage(10**9)
    assert f"council debate --resume {room}" in hub.http.get(f"/rooms/{room}").text
    status = json.loads(user.run("debate", "--resume", room, "--json").stdout)
    assert (status["outcome"], status["rounds"][-1]["follow_up"]["content"]) == ("done", "And then?")


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--invite", "--seat"])
def test_a_friend_sits_again_with_the_same_key(user, hub, option):
    ada, room = unique("ada"), unique()
    key = hub.call("add_key", name=ada, rooms=["earlier"])["key"]
    user.has(claude=debater.command("NATS."))
    host = user.start("debate", "Which queue?", "-a", "none", option, ada, "--room", room)
    invitation = next(line for line in host.stderr if "council connector" in line)
    friend = user.run(*shlex.split(invitation.replace("THEIR_KEY", key))[1:])
    assert friend.returncode == 0, friend.stderr
    assert host.communicate(timeout=60)[0] == "In sum: NATS.\n"

    hub.call("revoke_key", name=ada)
    assert "its key is revoked" in user.run("debate", "Again?", "-a", "none", "--seat", ada).stderr


@pytest.mark.slow
def test_a_seat_with_no_key_is_refused_where_keys_are_needed(nodes):
    done = nodes.start(auth="keys").cli("debate", "Why?", "-a", "none", "--seat", "eve", input="")
    assert (done.returncode, "--invite eve" in done.stderr) == (1, True), done.stderr


def test_a_connector_whose_agent_is_missing_leaves_its_turn_open(user, hub):
    debate = Debate(hub, seats=1)
    user.has(claude=["no-such-program"], ash=debater.command("Kafka."))
    done = user.run("connector", "--room", debate.id, "--name", debate.seats[0], "--agent", "claude")
    assert done.returncode == 1
    assert "no-such-program is not installed" in done.stderr
    assert "ash" in done.stderr.partition("These can: ")[2]
    assert debate.status()["awaited"] == debate.seats


@pytest.mark.parametrize(
    ("scheme", "program", "cause"),
    [("", "cat", "must begin with http://"), ("http://", "no-such-program", "is not installed")],
)
def test_the_example_names_a_mistake_and_leaves_its_turn_open(hub, scheme, program, cause):
    debate = Debate(hub, seats=1)
    key = hub.call("add_key", name=debate.seats[0], rooms=[debate.id])["key"]
    done = subprocess.run(
        [sys.executable, "-I", "-S", EXAMPLE, scheme + hub.url.removeprefix("http://"), debate.id, program],
        env={"PATH": os.defpath, "COUNCIL_KEY": key},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 1
    assert cause in done.stderr
    assert debate.status()["awaited"] == debate.seats


@pytest.mark.slow
def test_a_debate_stays_paused_while_its_chair_cannot_run(user, hub, tmp_path):
    room, agent_id = unique(), held(tmp_path / "hold")
    user.has(ash=debater.command("Kafka.", "--hold", tmp_path / "hold"))
    process = user.start("debate", "Which queue?", "-a", "ash", "--room", room)
    agent_id()
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    user.has(ash=["no-such-program"])
    assert "The chair ash cannot run" in user.run("debate", "--resume", room).stderr
    assert hub.call("debate_status", room_id=room)["state"] == "paused"


@pytest.mark.slow
def test_the_operator_pauses_and_stops_from_another_terminal(user, hub, tmp_path):
    room, agent_id = unique(), held(tmp_path / "hold")
    user.has(ash=debater.command("Kafka.", "--hold", tmp_path / "hold"))
    process = user.start("debate", "Which queue?", "-a", "ash", "--room", room)
    child = agent_id()
    assert json.loads(user.run("debate", "--pause", room, "--json").stdout)["state"] == "paused"
    assert user.run("debate", "--stop", room).returncode == 0
    printed, told = process.communicate(timeout=60)
    assert (process.returncode, printed) == (1, "")
    assert hub.call("debate_status", room_id=room)["outcome_text"] in told
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


@pytest.mark.slow
def test_an_answer_given_during_a_pause_is_kept(user, hub, tmp_path):
    room, agent_id = unique(), held(tmp_path / "hold")
    user.has(ash=debater.command("Kafka.", "--hold", tmp_path / "hold"), oak=debater.command("NATS."))
    process = user.start("debate", "Which queue?", "-a", "ash,oak", "--room", room, "--ranking", "--json")
    child = agent_id()
    hub.call("control_debate", room_id=room, action="pause")
    (tmp_path / "hold").unlink()
    wait_until(lambda: not Path(f"/proc/{child}").exists(), "the agent to answer")
    assert user.run("debate", "--resume", room).stdout == "In sum: Kafka.\n"
    (first,) = json.loads(process.communicate(timeout=60)[0])["rounds"]
    assert sorted(answer["content"] for answer in first["answers"]) == ["Kafka.", "NATS."]


@pytest.mark.slow
def test_it_starts_the_local_node(nodes):
    node = nodes.new()
    debater.write_agents(node.data_dir, ash=debater.command("Kafka."))
    try:
        done = node.cli("debate", "-a", "ash", "--style", "salon", "--round-seconds", "2d", input="Which?")
    finally:
        os.kill(json.loads((node.data_dir / "node.json").read_text())["pid"], signal.SIGKILL)
    assert done.stdout == "In sum: Kafka.\n", done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["debate"], "There is no question"),
        (["debate", "Why?", "-a", "nobody"], "no agent named 'nobody'"),
        (["debate", "Why?", "-a", "none"], "nobody to debate"),
        (["debate", "Why?", "--round-seconds", "soon"], "such as 90, 30m"),
        (["debate", "Why?", "--pause", "old"], "takes only the room"),
        (["debate", "Why?", "--resume", "old", "-a", "ash"], "keeps the debate's seats"),
        (["debate", "--resume", "no-such-room"], "not found"),
        (["connector", "--agent", "claude"], "Say which seat"),
        (["connector", "--agent", "ash", "--key", "cmk_wrong"], "key"),
    ],
)
def test_mistakes_are_named(user, argv, cause):
    user.has(ash=debater.command("Kafka."))
    done = user.run(*argv)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr.partition("Error: ")[2]


def test_seats_keep_clear_of_keys_and_of_each_other():
    lineup = Lineup(["ash:for, ash:AGAINST"], invited=["Ada"], seated=["ash-3"], chair="oak")
    panel = plan_panel(lineup, SPECS, ["ASH", "ada", "ash-3"])
    assert panel.participants == ["ash-2:for", "ash-4:against", "Ada-2", "ash-3"]
    assert panel.own == {"ash-2": "ash", "ash-4": "ash", "oak": "oak"}
    assert (panel.chair, panel.invited) == ("oak", ["Ada-2"])


def test_a_chair_must_be_able_to_run_and_a_participant_need_not():
    specs = SPECS | {"elm": CommandSpec(command=["no-such-program"])}
    for lineup in Lineup(["elm,ash"]), Lineup(["ash"], chair="elm"):
        with pytest.raises(Failed, match="The chair elm cannot run"):
            plan_panel(lineup, specs, [])
    assert plan_panel(Lineup(["ash,elm"]), specs, []).participants == ["ash", "elm"]
    assert plan_panel(Lineup(["ash"], invited=["elm"], chair="elm"), specs, []).invited == ["elm"]


@pytest.mark.parametrize("entry", ["ash:maybe", ":for"])
def test_a_malformed_seat_is_refused(entry):
    with pytest.raises(Failed, match="is not a seat"):
        plan_panel(Lineup([entry]), SPECS, [])


def test_an_overlong_answer_keeps_its_verdict():
    answer = fitted("é" * limits.BODY_BYTES + "\nVERDICT: done")
    assert len(answer.encode()) <= limits.BODY_BYTES
    assert "[Shortened here" in answer
    assert answer.endswith("é\nVERDICT: done")
