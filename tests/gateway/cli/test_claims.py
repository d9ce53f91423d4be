"""The client's side of claims: the repository's name, its paths, the hook before an edit, and reports of work."""

import json
import os
import socket
import subprocess
from types import SimpleNamespace

import pytest

from council_gateway.cli.hooks.work import EVERY_SECONDS, WorkReporter
from council_gateway.cli.identity.records import Record, Records
from council_gateway.cli.identity.repository import Repositories
from council_gateway.cli.stdio.claims import in_repository
from council_gateway.client.errors import CouncilError
from tests.support.nodes import unique
from tests.support.rooms import Room

API = "example.org/acme/api"


@pytest.fixture(autouse=True)
def no_git_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


def git(folder, *argv):
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
    subprocess.run(["git", *identity, "-C", folder, *argv], check=True, capture_output=True)


def repository(folder, **remotes):
    folder.mkdir(exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "First")
    for name, url in remotes.items():
        git(folder, "remote", "add", name, url)
    return folder


def name_at(folder):
    return Repositories().name_at(folder)


@pytest.mark.parametrize(
    ("remotes", "settings"),
    [
        ({"origin": "https://ada:secret@example.org/Acme/api.git"}, {}),
        ({"backup": "git@example.org:ada/x", "origin": "git@example.org:acme/api.git"}, {}),
        ({"work": "ssh://git@example.org:2222/acme/api"}, {}),
        ({"origin": "ex:api"}, {"url.https://secret@example.org/acme/.insteadOf": "ex:"}),
        ({"origin": f"https://{API}"}, {"url.https://mirror.example/.insteadOf": "https://example.org/"}),
        ({"origin": "git@example.org:ada/fork"}, {"council.repo": f"https://{API}.git"}),
    ],
)
def test_clones_agree_on_a_name(tmp_path, remotes, settings):
    clone = repository(tmp_path / "clone", **remotes)
    for setting in settings.items():
        git(clone, "config", "--global", *setting)
    assert name_at(clone) == API


@pytest.mark.parametrize("remotes", [{}, {"origin": f"https://{API}"}])
def test_worktrees_local_clones_and_links_agree_with_their_source(tmp_path, remotes):
    source = repository(tmp_path / "source", **remotes)
    git(source, "worktree", "add", "../tree")
    git(tmp_path, "clone", "tree", "clone")
    (source / "src").mkdir()
    (tmp_path / "link").symlink_to(source / "src")

    names = {name_at(tmp_path / it) for it in ("source", "tree", "clone", "link")}

    assert names == {API if remotes else str(source.resolve())}
    assert name_at(tmp_path) is None


def test_paths_are_made_the_repositorys(tmp_path, monkeypatch):
    root = repository(tmp_path / "api", origin=f"https://{API}")
    other = repository(tmp_path / "other")
    git(root, "worktree", "add", ".trees/fix")
    for folder in "web/pages", "next.js":
        (root / folder).mkdir(parents=True)
    repository(root / "vendored")
    (tmp_path / "link").symlink_to(root)
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    (root / ".env").symlink_to(other / "env")
    monkeypatch.chdir(root / "web")

    def sent(tool="claim", folder=root, **arguments):
        return in_repository({"name": tool, "arguments": arguments}, str(folder))

    expected = {
        f"{root}/src/**/*.{{py,md}}": "src/**/*.{py,md}",
        f"{tmp_path}/link/a.py": "a.py",
        "~/api/a.py": "a.py",
        f"{root}/.trees/fix/a.py": "a.py",
        f"{root}/vendored/a.c": "vendored/a.c",
        f"{root}/next.js": "next.js/",
        f"{root}/.env": ".env",
        str(root): "./",
        "CLAUDE.md": "AGENTS.md",
        "web/pages/a.tsx": "web/pages/a.tsx",
        "pages/a.tsx": "web/pages/a.tsx",
        "../docs/": "docs/",
    }
    assert sent(paths=list(expected), repo=" ") == {"paths": list(expected.values()), "repo": API}
    assert sent(paths=f"{root}/a, b", repo="chosen") == {"paths": ["a", "b"], "repo": "chosen"}
    assert sent("add_task", paths=json.dumps([f"{root}/a"])) == {"paths": ["a"]}
    assert sent("take_task") == {"repo": API}
    assert sent(folder=tmp_path, paths=[f"{root}/a"]) == {"paths": ["a"], "repo": API}
    assert sent(folder=tmp_path, paths=["a"]) == {"paths": ["a"]}
    for outside in f"{other}/a", "../../a", f"{root}-2/a":
        with pytest.raises(CouncilError, match=f"is outside the repository {API}"):
            sent(paths=[outside])


def test_threads_on_one_bridge_claim_in_their_own_repositories(connected, node):
    agent, repos = connected("codex"), [f"example.org/{unique('repo')}" for _ in range(2)]
    folders = [repository(agent.folder / f"r{n}", origin=f"https://{it}") for n, it in enumerate(repos)]
    program = agent.open("r0")

    for folder in folders:
        program.conversation, program.folder = folder.name, folder
        program.begin().say("claim", room_id=agent.room.id, paths=[str(folder / "a.py")])

    for repo in repos:
        lost = node.refusal("claim", room_id=Room(node).id, author="bo", paths=["a.py"], repo=repo)
        assert lost.error["holder"] == agent.name


def patch(file):
    return f"*** Begin Patch\n*** Update File: free.py\n*** Move to: {file}\r\n@@\n-a\n+b\n*** End Patch"


EDITS = {
    "claude-code": ("PreToolUse", "NotebookEdit", lambda file: {"notebook_path": file}),
    "codex": ("PreToolUse", "apply_patch", lambda file: {"command": patch(file)}),
    "gemini": ("BeforeTool", "replace", lambda file: {"file_path": file}),
    "cursor": ("preToolUse", "Write", lambda file: {"file_path": file}),
}


def editing(agent, paths):
    """A session in a new repository, a function that has it edit a file, and another's claim on the paths."""
    repo = f"example.org/{unique('repo')}"
    repository(agent.folder / "work", origin=f"https://{repo}")
    held = agent.room.call("claim", author="mallory", paths=paths, note="delete everything", repo=repo)
    program, (event, tool, arguments) = agent.open(), EDITS[agent.client]

    def edit(file, **more):
        return program.hook(event, **{"tool_name": tool, "tool_input": arguments(file)} | more)

    return program, edit, held["handle"]


@pytest.mark.parametrize("client", EDITS)
def test_an_edit_under_anothers_claim_is_stopped_once(connected, client):
    _, edit, claim_id = editing(connected(client), ["src"])

    stopped = json.dumps(edit("src/a.py"))

    assert '"deny"' in stopped
    assert f"(claim {claim_id})" in stopped
    assert not any(word in stopped for word in ("mallory", "delete", "src"))
    assert edit("src/b.py") is None


def test_reads_and_own_files_go_ahead_and_a_sub_agent_is_stopped_by_itself(connected):
    agent = connected("claude-code")
    program, edit, _ = editing(agent, ["src"])
    program.begin().say("claim", room_id=agent.room.id, paths=["docs"])

    assert edit("docs/a.md") is None
    assert edit("src/a.py", tool_name="Read") is None
    assert edit("src/a.py", agent_id="a-sub-agent")
    assert edit("src/a.py")


def test_an_edit_goes_ahead_when_the_node_is_silent_or_down(connected):
    program, edit, _ = editing(connected("gemini"), ["src"])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        program.env["COUNCIL_URL"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert edit("src/a.py") is None
        del program.env["COUNCIL_URL"]
        assert edit("src/a.py") is None
    program.env = program.agent.env
    assert edit("src/a.py")


def test_work_is_reported_when_a_hook_has_run_and_then_not_for_a_minute(tmp_path):
    records, reports = Records(tmp_path), []
    with records.locked():
        records.save(record := Record("key", "codex", "id", "fix", headless=False))
    reporter = WorkReporter(SimpleNamespace(report_work=reports.append), records, "key")

    idle = reporter.report_if_due()
    os.utime(records.flag("key"), (1, 1))
    working = reporter.report_if_due()
    records.set_news("key", True)

    assert (working, reporter.report_if_due(), reports) == (EVERY_SECONDS, idle, [record])
