"""Claims as the real programs meet them: through the bridge, and before an edit."""

import json
import subprocess

import pytest

from tests.clients.test_programs import ONE_TURN
from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.clients, pytest.mark.timeout(240)]

MAY_EDIT = {
    "claude-code": ["-p", "--permission-mode=acceptEdits", "--allowedTools=mcp__council"],
    "codex": [*ONE_TURN["codex"][:-1], "--sandbox=danger-full-access", "--model=gpt-5.5", "-"],
    "gemini": ONE_TURN["gemini"],
}


def own(tool, arguments):
    return {"own": tool, "arguments": arguments}


def edits(name, new, old):
    """Steps that create one file, and change "before" to "after" in another."""
    if name == "codex":
        patches = f"Add File: {new.name}\n+after", f"Update File: {old}\n@@\n-before\n+after"
        return [own("apply_patch", f"*** Begin Patch\n*** {it}\n*** End Patch\n") for it in patches]
    change = {"file_path": str(old), "old_string": "before", "new_string": "after"}
    write = {"file_path": str(new), "content": "after\n"}
    if name == "gemini":
        return own("write_file", write), own("replace", change | {"instruction": "Change the word."})
    return own("Write", write), own("Edit", change)


@pytest.mark.parametrize("name", MAY_EDIT)
def test_an_edit_under_anothers_claim_is_stopped_once(connected, name):
    program = connected(name)
    node, project = program.node, program.machine.project
    for argv in ["init"], ["remote", "add", "origin", "git@example.org:acme/api.git"]:
        subprocess.run(["git", "-C", project, *argv], env=node.env, check=True, capture_output=True)
    new, old, mine = (project / it for it in ("new.txt", "old.txt", "mine.txt"))
    old.write_text("before\n")
    theirs = Room(node)
    held = [
        theirs.call("claim", author="ada", paths=[it.name], repo="https://example.org/acme/api")["handle"]
        for it in (new, old)
    ]
    create, change = edits(name, new, old)
    script = program.model.script(
        *(
            {"tool": "claim", "arguments": {"room_id": Room(node).id, "paths": [str(it)]}}
            for it in (old, mine)
        ),
        edits(name, mine, old)[0],
        *[own("Read", {"file_path": str(old)})] * (name == "claude-code"),
        create,
        change,
        change,
    )

    program.run(*MAY_EDIT[name], input=script)

    last = [it for it in program.requests() if json.loads(it).get("tools")][-1]
    assert f"holds 'old.txt' in room '{theirs.id}'" in last
    assert [f"(claim {it})" in last for it in held] == [True, True], last[-4000:]
    assert (mine.read_text(), new.exists(), old.read_text()) == ("after\n", False, "after\n")


def test_a_session_that_only_runs_commands_keeps_its_claim(connected):
    program = connected("claude-code")
    room = Room(program.node)
    done = program.machine.project / "done"
    script = program.model.script(
        {"tool": "claim", "arguments": {"room_id": room.id, "task": "login"}},
        *[{"shell": f"test -e {done} || sleep 10"}] * 15,
    )
    process = program.start(
        "-p", "--permission-mode=default", "--allowedTools=mcp__council,Bash", "--", script
    )
    process.stdin.close()

    def expiries():
        return [it["expires_at"] for agent in room.call("who_is_here")["agents"] for it in agent["claims"]]

    first = wait_until(expiries, "the claim", timeout=60)
    wait_until(lambda: expiries() > first, "its renewal", timeout=140)
    done.touch()
    assert process.wait(60) == 0


def test_a_patch_from_codexs_code_mode_is_stopped_too(connected):
    program = connected("codex")
    node, project = program.node, program.machine.project
    subprocess.run(["git", "init", project], env=node.env, check=True, capture_output=True)
    held = Room(node).call("claim", author="ada", paths=["new.txt"], repo=str(project.resolve()))
    patch = edits("codex", project / "new.txt", "")[0]["arguments"]
    script = program.model.script({"code": f"text(await tools.apply_patch({json.dumps(patch)}))"})

    program.run(
        *ONE_TURN["codex"][:-1],
        "--sandbox=danger-full-access",
        "--enable=code_mode",
        "--model=gpt-5.5",
        "-",
        input=script,
    )

    assert f"(claim {held['handle']})" in program.requests()[-1]
    assert not (project / "new.txt").exists()
