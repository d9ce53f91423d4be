import sys

import pytest

from council_gateway.adapters.agents.config import AgentError, installed, load_agents

FILE = """\
# Our café's panel
[agents.local]
kind = "openai"
base_url = "http://127.0.0.1:1/v1"
model = "qwen"

[agents.claude]
model = "opus"
timeout = 30

[agents.mine]
kind = "command"
command = ["./bin/mine", "a/b"]
"""


def load(folder, text):
    (folder / "agents.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_agents(folder)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_adds_to_the_built_in_agents_however_it_was_saved(tmp_path, encoding, newline):
    specs = load(tmp_path, FILE.replace("\n", newline).encode(encoding))

    assert list(specs) == ["claude", "codex", "gemini", "local", "mine"]
    assert (specs["claude"].command, specs["claude"].model, specs["claude"].timeout) == (
        ["claude"],
        "opus",
        30,
    )
    assert specs["local"].model == "qwen"
    assert specs["mine"].command == [str(tmp_path / "bin" / "mine"), "a/b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE.encode("cp1252"), "not UTF-8, at line 1"),
        ("[agents.a]\nkind = “codex”", "line 2.*straight quotes"),
        ("[agents.a]\nkind =\xa0'codex'", "line 2.*no-break spaces"),
        ("[agent.a]", r"'agent' is out of place.*\[agents.NAME\]"),
        ("[[agents]]", "'agents' is out of place"),
        ("[agents]\nkind = 'codex'", "'kind' is out of place"),
        ("[agents.a]", "kind is missing. Use one of claude"),
        ("[agents.llama3.2]\nkind = 'openai'", 'needs quotes: .agents."llama3.2"'),
        ("[agents.'a:b']\nkind = 'codex'", "a comma or a colon"),
        ("[agents.a]\nkind = 'open-ai'", "Did you mean openai"),
        ("[agents.a]\nkind = 'openai'", "base_url is missing; model is missing"),
        (FILE.replace("base_url", "baseurl"), "agents.local.*Did you mean base_url"),
        (FILE.replace("http://", ""), "base_url must be an address"),
        (FILE.replace('"qwen"', '"qwen"\napi_key_env = "sk-secret"'), "not the key itself"),
        ("[agents.a]\nkind = 'command'\ncommand = 'run me'", "command must be a list"),
        ("[agents.a]\nkind = 'command'\ncommand = []", "command must be a list"),
        ("[agents.codex]\ntimeout = '5m'", "timeout must be a number of seconds"),
        ("[agents.codex]\ntimeout = 0", "timeout must be a number of seconds"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(AgentError, match=f"agents.toml.*{cause}") as raised:
        load(tmp_path, text)
    assert "sk-secret" not in str(raised.value)


def test_the_default_panel_is_those_that_can_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("PAID_KEY", raising=False)
    assert installed(load_agents(tmp_path)) == []

    (tmp_path / "gemini").symlink_to(sys.executable)
    paid = "[agents.paid]\nkind='openai'\nbase_url='http://127.0.0.1:1'\nmodel='m'\napi_key_env='PAID_KEY'"
    specs = load(tmp_path, FILE + paid)
    assert installed(specs) == ["gemini", "local"]
    monkeypatch.setenv("PAID_KEY", "k")
    assert installed(specs) == ["gemini", "local", "paid"]
