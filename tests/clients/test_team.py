"""Interactive sessions of the real programs, in worktrees, as teammates."""

import os
import shlex
import statistics
import time

import pytest

from tests.clients.programs import Program
from tests.clients.terminal import Terminal
from tests.support.nodes import wait_for_mesh
from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.clients, pytest.mark.timeout(900)]

WAKINGS = 3


def connect(name, machine):
    program = Program(name, machine)
    if name == "codex":
        config = machine.node.home / ".codex/config.toml"
        entry = "[mcp_servers.council]\n"
        approved = 'default_tools_approval_mode = "approve"\nrequired = true\n'
        config.write_text(config.read_text().replace(entry, entry + approved))
    return program


def open_terminals(program, *names):
    folders = [program.machine.worktree(name) for name in names]
    first = Terminal(program, folders[0])
    if program.name == "codex":
        first.trust_hooks()
        first.wait_ready()
    return [first, *(Terminal(program, folder) for folder in folders[1:])]


def call(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def sessions(node):
    return {it["session"]: it for it in node.call("who_is_here")["agents"] if it.get("session")}


def holders(node):
    return [name for name, session in sessions(node).items() if session["claims"]]


def wake(terminal, room):
    """Mention it, and return the seconds until its model hears of that."""
    posted = time.time()
    message_id = room.post(f"@{terminal.name} the-secret-words", author="ada", by_person=True)
    heard = terminal.request_with(message_id)["received_at"]
    terminal.wait_idle()
    return heard - posted


def test_five_sessions_on_two_nodes_are_five_teammates(nodes, machines, tmp_path, capsys):
    desk = machines("desk", cookie=nodes.cookie)
    laptop = machines("laptop", cookie=nodes.cookie, seeds=desk.node.mesh_port.address)
    wait_for_mesh(desk.node, laptop.node)
    claudes = open_terminals(connect("claude-code", desk), "auth-fix", "billing")
    (gemini,) = open_terminals(connect("gemini", desk), "manual")
    codexes = open_terminals(connect("codex", laptop), "search", "export")
    team = [*claudes, *codexes, gemini]
    room = Room(desk.node)
    for terminal in team:
        terminal.wait_ready()
    # Codex runs no hook before its first prompt.
    listed = {it.name for it in (*claudes, gemini)}
    wait_until(lambda: sessions(laptop.node).keys() == listed, "sessions to be listed before any prompt")
    seconds = {claudes[0].program.name: [wake(claudes[0], room)]}

    go = tmp_path / "go"
    race = call("claim", room_id=room.id, task="login", paths=["src/auth/**"]) | {"after": str(go)}
    scripts = [it.begin(race, call("post_to_room", room_id=room.id, message="Here.")) for it in team]
    go.touch()
    for terminal, script in zip(team, scripts, strict=True):
        terminal.finish(script, 2)
    posts = desk.node.call("get_messages", room_id=room.id, last_n=50)["messages"]
    assert sorted(it["session"] for it in posts if it["content"] == "Here.") == sorted(it.name for it in team)
    assert {name: it["branch"] for name, it in sessions(desk.node).items()} == {
        it.name: it.folder.name for it in team
    }
    assert len(holders(desk.node)) == 1

    for addressee in [*claudes, *codexes] * WAKINGS:
        before = [len(it.requests()) for it in team]
        seconds.setdefault(addressee.program.name, []).append(wake(addressee, room))
        turns = [len(it.requests()) - earlier for it, earlier in zip(team, before, strict=True)]
        assert turns == [int(it is addressee) for it in team]
    before, posted = len(gemini.requests()), time.time()
    message_id = room.post(f"@{gemini.name} the-secret-words", author="ada", by_person=True)
    gemini.wait(gemini.has_news, "have its flag raised")
    seconds["gemini, until its next step would hear"] = [time.time() - posted]
    assert len(gemini.requests()) == before
    assert message_id in gemini.turn()
    assert "the-secret-words" not in "".join(desk.model.requests())

    # Siblings mention each other, and a busy session hears between two tool calls.
    for speaker, listener in (claudes[0], claudes[1]), (codexes[0], codexes[1]), (codexes[1], gemini):
        go = tmp_path / f"go-{listener.folder.name}"
        script = listener.begin(call("list_rooms") | {"after": str(go)}, call("check_inbox"))
        speaker.turn(call("post_to_room", room_id=room.id, message=f"@{listener.name} over-to-you"))
        message_id = desk.node.call("get_messages", room_id=room.id, last_n=1)["messages"][0]["id"]
        listener.wait(listener.has_news, "have its flag raised")
        go.touch()
        assert "over-to-you" in listener.finish(script, 2)
        assert message_id in [it for it in listener.requests() if script in it][1]

    with capsys.disabled():
        print(f"\nFrom post to turn, at a load average of {os.getloadavg()[0]:.1f}:")
        for name, samples in seconds.items():
            spread = f"{min(samples):.2f} to {max(samples):.2f}"
            print(f"  {name}: {statistics.median(samples):.2f} s ({spread}, {len(samples)} samples)")


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini"])
def test_a_session_outlasts_clear_and_a_restart_of_its_node_ends_and_is_resumed(machines, name):
    machine = machines()
    node, room = machine.node, Room(machine.node)
    (terminal,) = open_terminals(connect(name, machine), "auth-fix")
    terminal.wait_ready()
    claim = call("claim", room_id=room.id, task="login")
    terminal.turn(call("who_is_here", session_name="renamed"), claim)
    terminal.name = f"{name}/renamed"

    before = terminal.record().conversation
    terminal.enter("/clear")
    if (
        name == "codex"
    ):  # It ends the old thread after a minute, and tells of the new one at its first prompt.
        terminal.wait(lambda: terminal.record().successors, "leave the cleared thread")
    else:
        terminal.wait(lambda: terminal.record().conversation != before, "start a new conversation")
    assert "Renewed" in terminal.turn(claim)
    assert terminal.record().conversation != before
    assert (list(sessions(node)), holders(node)) == ([terminal.name], [terminal.name])

    node.restart()
    if name != "gemini":
        wake(terminal, room)

    terminal.quit()
    turns = len(terminal.requests())
    message_id = room.post(f"@{terminal.name} too late", author="ada")
    terminal.wait(lambda: not sessions(node), "end")
    assert len(terminal.requests()) == turns
    node.call("claim", room_id=room.id, task="login", author="ada")

    resumed = terminal.resume()
    resumed.wait_ready()
    assert message_id in resumed.turn(call("post_to_room", room_id=room.id, message="Back."))
    assert node.call("get_messages", room_id=room.id, last_n=1)["messages"][0]["session"] == terminal.name
    assert list(sessions(node)) == [terminal.name]


def test_a_program_started_from_a_sessions_shell_is_another_session(machines):
    machine = machines()
    program, room = connect("claude-code", machine), Room(machine.node)
    program.env |= {"COUNCIL_SESSION": "outer", "COUNCIL_SESSION_NAME": "lead"}
    (terminal,) = open_terminals(program, "auth-fix")
    terminal.wait_ready()
    script = machine.model.script(call("post_to_room", room_id=room.id, message="Inside."))
    (prompt := machine.node.home / "prompt").write_text(script)
    inner = [*map(str, program.command), "-p", "--permission-mode=default", "--allowedTools=mcp__council"]

    terminal.turn({"shell": f"{shlex.join(inner)} < {prompt}"}, call("claim", room_id=room.id, task="login"))

    posted = machine.node.call("get_messages", room_id=room.id, last_n=9)["messages"]
    assert [it["session"] for it in posted if it["content"] == "Inside."] == ["claude-code/auth-fix-run"]
    assert list(sessions(machine.node)) == holders(machine.node) == ["claude-code/lead"]
