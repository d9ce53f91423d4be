"""What the release's `council connect` wrote keeps working, can be upgraded, and can be removed."""

import json
import shutil
import subprocess

import pytest

from council_gateway.cli.connect import jsonc
from council_gateway.cli.connect.proof import round_trip
from tests.support.released import as_released, upgrade

pytestmark = [pytest.mark.slow, pytest.mark.timeout(240)]

SETTINGS = {
    ".codex/config.toml": 'model = "o"  # mine\n',
    ".gemini/GEMINI.md": "Be brief.\n",
    ".gemini/settings.json": '{\n  // mine\n  "context": {"fileName": "AGENTS.md"},\n  "mcp": {"allowed": ["x"]}\n}',
}
OWN_HOOK = {"hooks": [{"type": "command", "command": "beep"}]}


class User:
    def __init__(self, node, home):
        self.node, self.home = node, home

    def council(self, *argv):
        done = self.node.cli(*argv, env={"HOME": str(self.home), "PATH": ""})
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def doctor(self):
        findings = json.loads(self.council("doctor", "--json").stdout)["findings"]
        return {it["what"].split(":")[0]: it for it in findings if it["check"] == "programs" and it["fix"]}

    def files(self):
        return {str(it.relative_to(self.home)): it.read_text() for it in self.home.rglob("*") if it.is_file()}

    def read(self, path):
        return jsonc.loads((self.home / path).read_text())


@pytest.fixture(scope="module")
def released(module_nodes, tmp_path_factory):
    """A home that the release connected, with today's node. Also a copy of both folders as they were then."""
    folder = tmp_path_factory.mktemp("connected")
    user = User(as_released(module_nodes.new("laptop")).start(), folder / "home")
    for path, text in SETTINGS.items():
        (user.home / path).parent.mkdir(parents=True, exist_ok=True)
        (user.home / path).write_text(text)
    user.council("connect", "codex", "gemini", "cursor", "vscode")
    user.council("connect", "claude-code", "--tools", "team", "--no-rules")
    upgrade(user.node)
    saved = {
        it: shutil.copytree(it, folder / f"saved-{it.name}")
        for it in (user.home, user.node.data_dir / "clients")
    }
    return user, saved


@pytest.fixture
def user(released):
    user, saved = released
    for folder, copy in saved.items():
        shutil.rmtree(folder)
        shutil.copytree(copy, folder)
    return user


def test_its_server_and_hooks_keep_working(user):
    entry = user.read(".gemini/settings.json")["mcpServers"]["council"]
    assert round_trip([entry["command"], *entry["args"]]) > 30

    user.node.call("create_room", id="work")
    for name, path in ("codex", ".codex/hooks.json"), ("claude-code", ".claude/settings.json"):
        user.node.call("post_to_room", room_id="work", author="ada", message=f"@{name} look")
        hook = user.read(path)["hooks"]["Stop"][0]["hooks"][0]["command"]
        event = '{"hook_event_name": "Stop", "session_id": "one"}'
        assert "1 message" in subprocess.check_output(
            hook, shell=True, input=event, text=True, env={}, timeout=30
        )


def test_doctor_says_what_connecting_again_mends(user):
    hooks = user.read(".codex/hooks.json")
    hooks["hooks"]["Stop"].append(OWN_HOOK)
    (user.home / ".codex/hooks.json").write_text(json.dumps(hooks))
    (user.home / ".cursor/hooks.json").unlink()

    found = user.doctor()
    assert "old tool sets (core,debate,context)" in found["Codex"]["what"]
    assert "mcp.allowed leaves council out" in found["Gemini CLI"]["what"]
    assert "GEMINI.md are misplaced" in found["Gemini CLI"]["what"]
    assert "prompts/council.instructions.md are misplaced" in found["VS Code"]["what"]
    assert "connect cursor --no-hooks`" in found["Cursor"]["fix"]
    assert "connect vscode`" in found["VS Code"]["fix"], "the release gave it no hooks, which was no choice"
    assert "connect claude-code --tools team --no-rules`" in found["Claude Code"]["fix"]
    assert "PreToolUse, PostToolUse, SessionEnd are missing" in found["Claude Code"]["what"]
    assert "tool sets" not in found["Claude Code"]["what"]

    for finding in found.values():
        user.council(*finding["fix"].split("`")[1].split()[1:])
    assert user.doctor() == {}
    assert user.read(".codex/hooks.json")["hooks"]["Stop"][1] == OWN_HOOK
    assert {path for path, text in user.files().items() if "## Council" in text} == {
        ".codex/AGENTS.md",
        ".copilot/instructions/council.instructions.md",
        ".gemini/AGENTS.md",
    }

    user.council("connect", "--uninstall")
    assert user.read(".codex/hooks.json") == {"hooks": {"Stop": [{"hooks": []}, OWN_HOOK]}}
    (user.home / ".codex/hooks.json").unlink()
    assert user.files() == SETTINGS


def test_it_is_removed_whole(user):
    user.council("connect", "--uninstall")

    assert user.files() == SETTINGS
    assert {it.name for it in user.home.iterdir()} == {".codex", ".gemini"}
    assert [it.name for it in (user.node.data_dir / "clients").iterdir()] == ["backups"]
    assert user.doctor() == {}
