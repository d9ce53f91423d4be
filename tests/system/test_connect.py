"""`council connect` as a user runs it, in a home of its own."""

import json
import subprocess
import sys
import tomllib

import pytest

from council_gateway.cli.connect.keys import ClientKey
from council_gateway.client import Client
from tests.support.nodes import unique
from tests.support.replies import Refused
from tests.support.waiting import wait_until

DESKTOP = "Library/Application Support" if sys.platform == "darwin" else ".config"
SERVERS = {
    "claude-code": (".claude.json", "mcpServers"),
    "claude-desktop": (f"{DESKTOP}/Claude/claude_desktop_config.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (f"{DESKTOP}/Code/User/mcp.json", "servers"),
    "zcode": (".zcode/cli/config.json", "mcp", "servers"),
}


@pytest.fixture(scope="module")
def hub(module_nodes):
    """Not a shared node: the keys that are made here reserve common names."""
    return module_nodes.start("laptop")


@pytest.fixture
def connect(hub, tmp_path):
    def run(*argv, status=0, **variables):
        done = hub.cli("connect", *argv, env={"HOME": str(tmp_path), "PATH": "", **variables})
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def entry_of(home, client):
    name, *section = SERVERS[client]
    data = (tomllib if name.endswith("toml") else json).loads((home / name).read_text())
    for step in section:
        data = data[step]
    return data["council"]


def key_names(node):
    return {key["name"] for key in node.call("list_keys")["keys"]}


def test_connect_twice_and_uninstall(hub, connect, tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text('model = "o"  # mine')
    before = contents(tmp_path)

    assert "+[mcp_servers.council]" in connect("--dry-run").stdout
    assert contents(tmp_path) == before
    assert "codex" not in key_names(hub)

    assert "round trip works" in connect().stdout
    key_file = hub.data_dir / "clients/codex.key"
    agent = hub.with_key(key := key_file.read_text().strip())
    hub.call("create_room", id="own", visibility="private")
    agent.call("post_to_room", room_id="own", message="here")
    assert key_file.stat().st_mode & 0o777 == 0o600
    assert entry_of(tmp_path, "codex")["args"][:3] == ["stdio", "--client", "codex"]
    assert not any(key.encode() in (data or b"") for data in contents(tmp_path).values())

    hub.call("post_to_room", room_id="own", author="ada", message="@codex look")
    hook = json.loads((tmp_path / ".codex/hooks.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    event = '{"hook_event_name": "Stop"}'
    assert "1 message" in subprocess.check_output(
        hook, shell=True, input=event, text=True, env={}, timeout=30
    )

    connected = contents(tmp_path), contents(key_file.parent)
    assert connect("codex").stderr == ""
    assert (contents(tmp_path), contents(key_file.parent)) == connected

    connect("--uninstall")
    assert contents(tmp_path) == before
    assert not key_file.exists()
    with pytest.raises(Refused):
        agent.call("list_rooms")


@pytest.mark.slow
def test_all_seven(hub, connect, tmp_path):
    told = json.loads(connect(*SERVERS, "--json", "--tools", "team").stdout)

    assert all(client["tools"] for client in told["clients"])
    assert set(SERVERS) <= key_names(hub)
    for client in SERVERS:
        assert entry_of(tmp_path, client)["args"][:5] == ["stdio", "--client", client, "--tools", "team"]

    assert "`--tools team` before" in connect("codex", "--dry-run").stderr

    connect("--uninstall")
    assert contents(tmp_path) == {}
    assert not set(SERVERS) & key_names(hub)


def test_each_client_is_set_up_where_its_variables_say(connect, tmp_path):
    moved = {name: str(tmp_path / name) for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME")}
    told = json.loads(connect(*SERVERS, "--dry-run", "--no-rules", "--json", **moved).stdout)

    assert {
        file["path"].removeprefix(f"{tmp_path}/") for one in told["clients"] for file in one["files"]
    } == {
        "CLAUDE_CONFIG_DIR/.claude.json",
        "CLAUDE_CONFIG_DIR/settings.json",
        "CODEX_HOME/config.toml",
        "CODEX_HOME/hooks.json",
        "GEMINI_CLI_HOME/.gemini/settings.json",
        ".cursor/hooks.json",
        ".copilot/hooks/council.json",
        *(SERVERS[client][0] for client in ("claude-desktop", "cursor", "vscode", "zcode")),
    }


def test_a_broken_file_is_left_alone_with_the_snippet(connect, tmp_path):
    (path := tmp_path / ".zcode/cli/config.json").parent.mkdir(parents=True)
    path.write_text('{"mcp": oops}')

    done = connect("zcode", status=1)

    assert path.read_text() == '{"mcp": oops}'
    assert "line 1 column 9" in done.stderr
    assert '"timeoutMs": 90000' in done.stdout
    connect("zcode", "--uninstall", status=1)


def test_two_machines_get_two_names_and_a_dead_key_revokes_nobody(node, peer, tmp_path):
    client = unique("client")
    here, there = (ClientKey(client, tmp_path / name) for name in ("here", "there"))
    for key in here, there:
        key.file.parent.mkdir(parents=True)
    with Client(node.url, node.operator_key) as first, Client(peer.url, peer.operator_key) as second:
        assert here.ensure(first) == (client, True)
        wait_until(lambda: client in key_names(peer))
        assert there.ensure(second) == (f"{client}-birch", True)
        assert there.ensure(second) == (f"{client}-birch", False)

        assert "issued no active key" in str(node.refusal("revoke_key", name=client, issued_by="birch"))
        node.call("rotate_key", name=client)
        assert here.revoke(first) is None
        assert client in key_names(node)
